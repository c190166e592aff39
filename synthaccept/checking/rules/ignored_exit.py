"""If an injector fails and its launcher goes on, the job runs real under a forced label."""

from __future__ import annotations

from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedScript
from synthaccept.errors import Place, Refusal

RULE = Rule(
    number=20,
    name="ignored-exit",
    severity="warning",
    summary="A call to an injector whose failure would not stop the launcher",
)


@RULE.on(CheckedScript)
def injector_call(checked: CheckedScript) -> RuleOutput:
    if checked.cell:
        return
    try:
        for place in checked.script.ignored_exits():
            yield Hit(place, "if this injector fails, the launcher goes on and the job runs real; add `|| exit 1`")
    except Refusal as refusal:  # what follows the failure is past a limit
        yield CannotTell(refusal.place or Place(checked.script.file), refusal.cause)
