"""Nothing in a file that cannot be parsed has been checked. inspection.py reports this rule as it reads each file."""

from __future__ import annotations

from synthaccept.checking.rule import Rule

RULE = Rule(
    number=16,
    name="invalid-yaml",
    severity="error",
    summary="A file that cannot be read as YAML",
)
