"""A switch that belongs to no worker cannot be judged or stripped. inspection.py reports this rule for each file."""

from __future__ import annotations

from synthaccept.checking.rule import Rule
from synthaccept.formats.accounting import RULE_NAME

RULE = Rule(
    number=18,
    name=RULE_NAME,
    severity="warning",
    summary="A switch that belongs to no worker that was read",
)
