"""InferenceX's policy is that a speculative agentic job runs forced. A real one does not compare with the others."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, CheckedScript
from synthaccept.engine_api.registry import injector_of, switch_of, verifying_workers
from synthaccept.formats.inferencex.launch import LENGTH
from synthaccept.formats.inferencex.master import TWIN_SUFFIX
from synthaccept.model import EVAL_ONLY
from synthaccept.workspace.repository import CellRecipe

RULE = Rule(
    number=19,
    name="agentic-not-forced",
    severity="warning",
    summary="An agentic cell or script that speculates, and would run at real acceptance",
)


@RULE.on(CheckedCell)
def runs_real(checked: CheckedCell) -> RuleOutput:
    cell = checked.cell
    is_meant_to_be_real = cell.key.endswith(TWIN_SUFFIX) or cell.is_on(EVAL_ONLY)
    if not cell.agentic or is_meant_to_be_real or checked.launched is None or checked.forces_at_launch:
        return

    if checked.launcher_forces:  # it strips every switch, unless the cell is labelled as speculating
        if _has_worker_to_force(checked.launched, switches_count=False):
            yield Hit(cell.place(), "this agentic cell speculates, but has no spec-decoding, so it runs real; add that")
    elif not cell.engine_switches and _has_worker_to_force(checked.launched, switches_count=True):
        way_out = "opt it in with `synthaccept pair --no-twin`, or set `policy: agentic` if the launcher forces it"
        yield Hit(cell.place(LENGTH), f"this agentic cell speculates, but runs real; {way_out}")


@RULE.on(CheckedScript)
def script_runs_real(checked: CheckedScript) -> RuleOutput:
    script, variants, cell = checked
    is_agentic = script.is_agentic
    if cell:
        is_agentic = cell.agentic and not cell.key.endswith(TWIN_SUFFIX)
    if not is_agentic or not script.runs_real(variants):
        return

    for variant in variants:
        for worker, speculation in verifying_workers(variant):
            if not variant.accuracy and not injector_of(worker).must_stay_real(worker):
                message = "this agentic script speculates, but runs real; force it with `synthaccept inject`"
                yield Hit(script.place_of_setting(variant, worker, speculation.key), message)


def _has_worker_to_force(launched: CellRecipe, switches_count: bool) -> bool:
    for variant in launched.variants:
        for worker, _speculation in verifying_workers(variant):
            is_forced = switches_count and switch_of(worker)
            if not is_forced and not injector_of(worker).must_stay_real(worker):
                return True
    return False
