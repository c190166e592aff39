repos:
  - repo: local
    hooks:
      - id: synthaccept
        name: synthaccept check
        entry: .venv/bin/synthaccept check
        language: system
        files: ^(configs|reference)/.*\.yaml$
        require_serial: true
