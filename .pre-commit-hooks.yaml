- id: synthaccept
  name: synthaccept check
  description: Find wrong synthetic acceptance settings in recipes, manifests, Compose files and scripts.
  entry: synthaccept check
  language: python
  files: '(?i)(\.(ya?ml|sh|bash|slurm|slrm|sbatch|srun|pbs|sub|toml|env)|(^|/)(Dockerfile|Containerfile|\.env)([._-][^/]*)?)$'
  exclude: '(?i)\.(md|rst|txt|log|py|json)$'
  require_serial: true
