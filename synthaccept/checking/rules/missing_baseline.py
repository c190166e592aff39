"""Without a baseline at real acceptance, the cost of forcing itself stays hidden."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedKey
from synthaccept.formats.inferencex.master import TWIN_SUFFIX

RULE = Rule(
    number=9,
    name="missing-baseline",
    severity="warning",
    summary="A forced key with no -nosynthetic twin",
)


@RULE.on(CheckedKey)
def has_no_twin(checked: CheckedKey) -> RuleOutput:
    # InferenceX's policy forbids a real agentic job, so an agentic key has its baseline only in a sweep.
    may_have_a_twin = not any(cell.agentic for cell in checked.cells if cell.opted_in)
    if checked.is_forced and may_have_a_twin and checked.key + TWIN_SUFFIX not in checked.tree.data:
        yield Hit(checked.place, f"this key is forced, but has no {TWIN_SUFFIX} twin; make one with `synthaccept pair`")
