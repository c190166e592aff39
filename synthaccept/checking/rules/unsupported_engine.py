"""Some releases and settings of an engine run at another AL than the one asked for. Its injector knows which."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import ForcedWorker

RULE = Rule(
    number=7,
    name="unsupported-engine",
    severity="error",
    summary="A release, method or adaptive mode that ignores or alters the switch",
)


@RULE.on(ForcedWorker)
def engine_limits(forced: ForcedWorker) -> RuleOutput:
    for limit in forced.limits():
        if limit.effect != "unknown":  # such a limit is no fault, and is counted under "cannot tell"
            place = forced.checked.worker.locate(limit.key)
            yield Hit(place, limit.message, mild=limit.inferred or limit.effect == "warn")
