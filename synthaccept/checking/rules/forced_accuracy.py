"""A forced server accepts wrong drafts, so its answers are invalid and their accuracy means nothing."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, ForcedWorker
from synthaccept.formats.inferencex.master import EVAL_RECIPE
from synthaccept.model import RUN_EVAL

RULE = Rule(
    number=6,
    name="forced-accuracy",
    severity="error",
    summary="A switch on an accuracy benchmark or an evaluation recipe",
)

INVALID = "a forced server's answers are invalid"


@RULE.on(ForcedWorker)
def accuracy_benchmark(forced: ForcedWorker) -> RuleOutput:
    checked = forced.checked
    accuracy = checked.variant.accuracy
    if not accuracy:
        return

    place = forced.place
    if checked.switch and not forced.cell:
        place = checked.document.place_of_setting(checked.variant, checked.worker, checked.switch.keys[0])
    yield Hit(place, f"{accuracy.text} ({accuracy.place}), and {INVALID}; run it real")


@RULE.on(CheckedCell)
def forced_evaluation_recipe(checked: CheckedCell) -> RuleOutput:
    if checked.evaluation and not checked.launcher_forces:  # such a launcher strips an evaluation's recipe
        named_at = checked.cell.place(EVAL_RECIPE)
        for place in checked.evaluation.switch_places():
            yield Hit(place, f"{named_at} evaluates with this recipe, and {INVALID}; strip it")


@RULE.on(CheckedCell)
def evaluation_on_the_same_server(checked: CheckedCell) -> RuleOutput:
    cell = checked.cell
    if not cell.is_on(RUN_EVAL):
        return
    has_a_switch = cell.engine_switches or (checked.launched and checked.launched.switch_places())
    if checked.forces_at_launch or (has_a_switch and not checked.launcher_forces):
        yield Hit(cell.place(RUN_EVAL), f"the evaluation would use the same server, and {INVALID}; run it apart")
