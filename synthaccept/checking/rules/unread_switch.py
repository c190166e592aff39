"""A switch that belongs to no worker cannot be judged or stripped. Each inspection reports this rule."""

from __future__ import annotations

from synthaccept.checking.rule import Rule
from synthaccept.formats.accounting import RULE_NAME

RULE = Rule(
    number=18,
    name=RULE_NAME,
    severity="warning",
    summary="A switch that belongs to no worker that was read",
)
