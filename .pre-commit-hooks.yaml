- id: synthaccept
  name: synthaccept check
  description: Find wrong synthetic acceptance settings in recipes, manifests and master configs.
  entry: synthaccept check
  language: python
  types: [yaml]
  require_serial: true
