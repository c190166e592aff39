"""A job that is labelled as forced, but verifies no drafts, has a false label."""

from __future__ import annotations

from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, CheckedVariant
from synthaccept.curves import loading, selection
from synthaccept.engine_api.registry import verifying_workers
from synthaccept.formats.inferencex.launch import OPT_IN

RULE = Rule(
    number=4,
    name="nothing-to-force",
    severity="error",
    summary="An opt-in or switch where no worker speculates",
)


@RULE.on(CheckedVariant)
def idle_switch(checked_variant: CheckedVariant) -> RuleOutput:
    variant, workers = checked_variant
    # An override, or something that could not be resolved, may be what turns speculation on.
    if variant.is_base or variant.doubts or any(checked.verifies_drafts for checked in workers):
        return

    name = variant.name or "this file"
    for checked in workers:
        if not checked.switch:
            continue
        # A model that has a curve is an ordinary checkpoint, which speculates only when it is told to.
        unseen = checked.injector.unseen_speculation(checked.worker)
        if unseen and not checked.speculation and not selection.listed_names(loading.bundled(), variant.models):
            yield CannotTell(checked.place, unseen)
        else:
            yield Hit(checked.place, f"no generating worker of {name} speculates; turn that on, or remove the switch")


@RULE.on(CheckedCell)
def idle_opt_in(checked: CheckedCell) -> RuleOutput:
    cell = checked.cell
    if not cell.opted_in or checked.launcher_forces:
        return

    if checked.launched is None:
        if not cell.speculative:
            yield Hit(cell.place(OPT_IN), "the cell has no spec-decoding; set that, or remove the opt-in")
    elif not any(verifying_workers(variant) or variant.doubts for variant in checked.launched.variants):
        yield Hit(cell.place(OPT_IN), f"no worker speculates in {checked.launched.recipe.tree.file}; remove the opt-in")
