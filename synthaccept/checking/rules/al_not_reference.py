"""A run at any other AL than the reference value does not compare with others."""

from __future__ import annotations

from synthaccept.checking.cannot_tell import NO_REFERENCE_VALUE
from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import ForcedWorker
from synthaccept.checking.wrong_length import range_problem, wrong_length
from synthaccept.curves import selection
from synthaccept.curves.curve import may_be_a_model
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.launch import LENGTH
from synthaccept.values import plain
from synthaccept.workspace.settings import SETTINGS_FILE

RULE = Rule(
    number=2,
    name="al-not-reference",
    severity="error",
    summary="An acceptance length that is not the curve's cell",
)


@RULE.on(ForcedWorker)
def written_length(forced: ForcedWorker) -> RuleOutput:
    if forced.length is None or range_problem(forced.length, forced.draft_length):
        return
    try:
        references = forced.reference_values()
    except Refusal as refusal:
        if not forced.checked.variant.is_base:  # a `base` may leave the draft length to its overrides
            yield NO_REFERENCE_VALUE.at(forced.place, refusal.cause)
        return

    if not any(reference.length == forced.length for reference in references):
        yield wrong_length(forced, f"acceptance length {plain(forced.length)} is not the reference value", references)
        return

    try:
        curve = selection.choose(references, forced.length).curve
    except Refusal as refusal:  # it is the value of one draft head, but the file does not say which head it has
        yield NO_REFERENCE_VALUE.at(forced.place, refusal.cause)
        return

    for name in forced.search.unlisted_names(curve):
        if may_be_a_model(name):
            reason = f"the value is that of {curve.name}, but the model is also called {name}"
            yield NO_REFERENCE_VALUE.at(forced.place, reason)


@RULE.on(ForcedWorker)
def look_up_at_launch(forced: ForcedWorker) -> RuleOutput:
    if forced.length is not None:
        return
    try:
        selection.choose(forced.reference_values())
        if forced.cell and forced.cell.launch.model:  # the hook looks up this name alone
            selection.for_models(forced.search.request.curves, [forced.cell.launch.model])
    except Refusal as refusal:
        way_out = f"set {LENGTH}"
        if forced.by_launcher:  # which takes no length
            way_out = f"mend the model or the draft length, or give the curve with `reference` in {SETTINGS_FILE}"
        yield Hit(forced.place, f"the look-up at launch will be refused: {refusal.cause}; {way_out}")
