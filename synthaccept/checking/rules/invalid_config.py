"""A config that its own program would reject, or would not read as it was meant.

Besides the checks here, inspection.py reports under this rule each refusal that it meets in resolving a file.
"""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, ForcedWorker
from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.launch import DRAFT_LENGTH, FRAMEWORK
from synthaccept.formats.inferencex.master import RECIPE
from synthaccept.model import EVAL_ONLY, RUN_EVAL
from synthaccept.values import whole

RULE = Rule(
    number=17,
    name="invalid-config",
    severity="error",
    summary="A recipe, manifest, master config, curve or plan that cannot be resolved",
)


@RULE.on(CheckedCell)
def unread_settings(checked: CheckedCell) -> RuleOutput:
    cell = checked.cell
    for fault in cell.faults():
        yield Hit.from_refusal(fault, cell.place())

    if checked.launched and checked.launched.ignored_selector:
        selector = checked.launched.ignored_selector
        message = f"the recipe has no variants, so srtctl ignores :{selector}; leave the selector out"
        yield Hit(cell.place(RECIPE), message, mild=True)


@RULE.on(CheckedCell)
def unreadable_evaluation_flag(checked: CheckedCell) -> RuleOutput:
    """The hook refuses these at launch."""
    cell = checked.cell
    if not cell.opted_in:
        return
    for name in (EVAL_ONLY, RUN_EVAL):
        try:
            cell.launch.flag(name)
        except Refusal as refusal:
            yield Hit.from_refusal(refusal, cell.place(name))


@RULE.on(ForcedWorker)
def cell_contradicts_its_recipe(forced: ForcedWorker) -> RuleOutput:
    """The hook refuses these at launch."""
    cell = forced.cell
    if cell is None:
        return

    recipe_k = forced.checked.draft_length
    cell_k = cell.launch.text(DRAFT_LENGTH)
    if cell_k and recipe_k and whole(cell_k) != recipe_k:
        yield Hit(cell.place(DRAFT_LENGTH), f"{DRAFT_LENGTH} is {cell_k}, but the recipe drafts {recipe_k}")

    framework = cell.launch.framework
    injector = forced.checked.injector
    if framework and registry.find(framework) is not injector:
        setting = cell.setting(FRAMEWORK)
        place = cell.tree.locate(setting.path if setting else (cell.key, "framework"))
        yield Hit(place, f"the framework is {framework}, but the cell's recipe runs {injector.title}")
