"""A config that its own program would reject, or would not read as it was meant.

Besides the checks here, each inspection reports under this rule the refusals that it meets in resolving a file.
"""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, ForcedWorker
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import verifying_workers
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex import recipes
from synthaccept.formats.inferencex.launch import DRAFT_LENGTH, FRAMEWORK
from synthaccept.formats.inferencex.master import EVAL_RECIPE, RECIPE, RECIPE_DIR, RECIPE_FIELDS
from synthaccept.model import EVAL_ONLY, RUN_EVAL
from synthaccept.values import whole

RULE = Rule(
    number=17,
    name="invalid-config",
    severity="error",
    summary="A recipe, manifest, master config, curve or plan that cannot be resolved",
)

WINDOW = "speculative-num-draft-tokens"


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
def rejected_in_the_current_layout(checked: CheckedCell) -> RuleOutput:
    """InferenceX's validation or its launcher rejects these."""
    cell = checked.cell
    if not cell.has_recipe_field:
        return

    for kind, launched in ((RECIPE, checked.launched), (EVAL_RECIPE, checked.evaluation)):
        setting = cell.setting(kind)
        if setting:
            yield Hit(cell.tree.locate(setting.path), f"{RECIPE_FIELDS[kind]} takes the place of {kind}; remove this")
        if launched is None and cell.recipe_name(kind) and recipes.has_folder_for(cell):
            folder = f"{recipes.folder_of(cell)}/{cell.entry.get(RECIPE_DIR) or ''}"
            yield Hit(cell.place(kind), f"{folder} has no {cell.recipe_name(kind)}; mend the name, or check it in")

    # A single-node cell's variants were chosen to agree with its label.
    if cell.multi_node and checked.launched:
        variant = checked.launched.variants[0]
        speculates = bool(verifying_workers(variant))
        if cell.speculative and not speculates and not variant.doubts:
            yield Hit(cell.place(RECIPE), "the cell has spec-decoding, but no generating worker speculates; mend one")
        if speculates and not cell.speculative:
            yield Hit(cell.place(RECIPE), "the cell has no spec-decoding, but its recipe speculates; mend one")


@RULE.on(ForcedWorker)
def verification_window(forced: ForcedWorker) -> RuleOutput:
    """The current launcher refuses a forced Qwen3.5 job that does not spell out SGLang's window as its steps + 1."""
    worker = forced.checked.worker
    steps = whole(worker.arg("speculative-num-steps"))
    is_qwen = forced.cell is not None and forced.cell.launch.model == "qwen3.5"
    is_stepwise = str(worker.arg("speculative-algorithm", "speculative-algo")).lower() in ("eagle", "nextn", "mtp")
    if forced.by_launcher and is_qwen and is_stepwise and steps and worker.arg(WINDOW) != steps + 1:
        message = f"the launcher refuses this job unless {WINDOW} is the number {steps + 1}; set that"
        yield Hit(worker.locate(worker.key(WINDOW)), message)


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
