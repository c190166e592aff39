"""Chooses the reference value that fits a model, a way of drafting and a draft length. Nothing is interpolated."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from synthaccept.curves.curve import Curve, ReferenceValue, bare_name
from synthaccept.errors import Advice, Refusal, Remedy
from synthaccept.model import Drafting
from synthaccept.values import counted

WAYS_TO_A_VALUE = (Remedy.NAME_MODEL, Remedy.GIVE_CURVE, Remedy.GIVE_LENGTH)

ALSO_STANDS_FOR = {"eagle": ("mtp", "eagle3"), "nextn": ("mtp", "eagle3")}
"""SGLang runs a model's own MTP layers, and EAGLE-3 heads, under these two names."""


def fitting_values(
    curves: Sequence[Curve], models: Sequence[str], drafting: Drafting, draft_length: int | None, thinking: str
) -> list[ReferenceValue]:
    """Return the values that could apply, or refuse if there is none. There are several only where curves tie."""
    fitting = for_drafting(for_models(curves, models), drafting)
    if draft_length is None:
        raise Refusal("the draft length is not stated", way_out=Advice("state it", Remedy.GIVE_LENGTH))

    lacking = [curve for curve in fitting if draft_length not in curve.table.get(thinking, {})]
    if len(lacking) == len(fitting):
        raise _no_such_value(lacking[0], draft_length, thinking)
    if lacking:  # the right curve may be the one that lacks the value
        raise _tie(fitting)
    return [ReferenceValue(curve, thinking, draft_length) for curve in fitting]


def choose(fitting: Sequence[ReferenceValue], present_length: Decimal | None = None) -> ReferenceValue:
    """Return the one fitting value, or refuse a tie.

    Forcing can overwrite the setting that told two curves apart. So the length that a worker already has settles a tie.
    """
    if len(fitting) == 1:
        return fitting[0]
    for value in fitting:
        if value.length == present_length:
            return value
    raise _tie([value.curve for value in fitting])


def for_models(curves: Sequence[Curve], models: Sequence[str]) -> list[Curve]:
    """Return the curves on which all of a model's names agree. A name that no curve lists has no say."""
    listed = []
    for model in dict.fromkeys(models):
        if any(curve.serves(model) for curve in curves):
            listed.append(model)

    advice = Advice(*WAYS_TO_A_VALUE)
    if not models:
        raise Refusal("no model is named", way_out=advice)
    if not listed:
        raise Refusal(f"no curve lists the model {' or '.join(models)}", way_out=advice)

    agreed = list(curves)
    for model in listed:
        agreed = [curve for curve in agreed if curve.serves(model)]
    if not agreed:
        raise Refusal(f"the model's names pick different curves: {' and '.join(listed)}", way_out=advice)
    return agreed


def for_drafting(curves: Sequence[Curve], drafting: Drafting) -> list[Curve]:
    """Return the curves that fit a way of drafting, or refuse if none does."""
    fitting = list(curves)
    if drafting.method:
        methods = (None, drafting.method, *ALSO_STANDS_FOR.get(drafting.method, ()))
        fitting = [curve for curve in fitting if curve.drafting.method in methods]

    for trait in ("head", "sampler", "verifier"):
        stated = drafting.traits()[trait]
        # A trait counts only where the remaining curves differ in it.
        if stated is not None and len({_trait_name(curve, trait) for curve in fitting}) > 1:
            fitting = [curve for curve in fitting if _trait_name(curve, trait) == bare_name(str(stated))]

    if not fitting:
        raise _no_such_drafting(curves, drafting)
    return fitting


def _trait_name(curve: Curve, trait: str) -> str:
    return bare_name(str(curve.drafting.traits()[trait]))


def _no_such_drafting(curves: Sequence[Curve], drafting: Drafting) -> Refusal:
    models = " or ".join(dict.fromkeys(curve.model for curve in curves))
    traits = ", ".join(f"{trait} {value}" for trait, value in drafting.traits().items() if value)
    advice = Advice(*WAYS_TO_A_VALUE, hint=f"there are {_names(curves)}")
    return Refusal(f"no curve of {models} is for {traits}", way_out=advice)


def _no_such_value(curve: Curve, draft_length: int, thinking: str) -> Refusal:
    rows = []
    for mode, row in curve.table.items():
        rows.append(f"thinking {mode}: {', '.join(str(k) for k in row)}")
    cause = f"{curve.name} has no cell for {counted(draft_length, 'draft token')} with thinking {thinking}"
    return Refusal(cause, way_out=Advice(Remedy.GIVE_LENGTH, hint=f"it has {'; '.join(rows) or 'none'}"))


def _tie(curves: Sequence[Curve]) -> Refusal:
    differing = []
    for trait in Drafting().traits():
        if len({curve.drafting.traits()[trait] for curve in curves}) > 1:
            differing.append(trait)
    advice = Advice(f"state the {' and '.join(differing) or 'model'}", Remedy.GIVE_LENGTH)
    return Refusal(f"{len(curves)} curves tie: {_names(curves)}", way_out=advice)


def _names(curves: Sequence[Curve]) -> str:
    return ", ".join(curve.name for curve in curves)
