"""The bundled reference curves, one YAML file each."""
