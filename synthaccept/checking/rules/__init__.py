"""The rules of `check`, one to a module. To add one, copy baked_in.py; docs/architecture.md has the steps."""
