"""srtctl passes a mapping on as Python text, which an engine that expects JSON cannot read."""

from __future__ import annotations

import json

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.fixes import WorkerFix
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedWorker
from synthaccept.engine_api.registry import SpeculatingWorker
from synthaccept.forcing.decision import mangled_mapping
from synthaccept.model import Change

RULE = Rule(
    number=12,
    name="mapping-not-json",
    severity="warning",
    summary="A mapping that reaches the engine as something other than JSON",
)


@RULE.on(CheckedWorker)
def mangled_speculation(checked: CheckedWorker) -> RuleOutput:
    if checked.speculation is None:
        return
    problem = mangled_mapping(SpeculatingWorker(checked.worker, checked.speculation))
    if problem is None:
        return

    _section, name, *_ = checked.speculation.key
    as_json = Change(("args", name), json.dumps(checked.worker.args[name], default=str))
    yield Hit(checked.worker.locate(as_json.key), problem.text, fixes=(WorkerFix(checked.label, [as_json]),))
