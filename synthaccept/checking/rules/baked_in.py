"""A switch that is written into a file stays on when nothing is injected, so the file can never be a baseline."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedWorker

RULE = Rule(
    number=15,
    name="baked-in",
    severity="off",
    summary="Any switch in a committed recipe",
)


@RULE.on(CheckedWorker)
def has_a_switch(checked: CheckedWorker) -> RuleOutput:
    if checked.switch:
        yield Hit(checked.place, "a switch is written into the file; strip it, and inject at launch")
