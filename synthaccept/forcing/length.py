"""Chooses one worker's acceptance length: the one that was asked for, or else its reference value."""

from __future__ import annotations

from decimal import Decimal
from typing import NamedTuple

from synthaccept.curves import selection
from synthaccept.curves.curve import Curve, ReferenceValue, bare_name
from synthaccept.engine_api.registry import SpeculatingWorker, injector_of, speculation, switch_of
from synthaccept.errors import Advice, Impossible, Refusal, Remedy
from synthaccept.forcing.request import Request
from synthaccept.formats.inferencex.launch import DRAFT_LENGTH
from synthaccept.formats.record import InjectionRecord
from synthaccept.messages import Message, OffReference, warning
from synthaccept.model import Drafting, Variant
from synthaccept.values import counted, plain

GIVEN = "--al"
"""The source of a length that was not looked up. Injected files and run folders store it, whatever the command."""
RANGE_UNCHECKED = "the draft length is not stated, so the range is unchecked"


class Choice(NamedTuple):
    length: Decimal
    source: str
    """GIVEN, or the curve and the place in it."""
    warnings: tuple[Message, ...] = ()


def choose_length(
    variant: Variant, speculating: SpeculatingWorker, request: Request, record: InjectionRecord | None
) -> Choice:
    """Return the length for a worker, or refuse. `record` is that of an earlier injection into the same worker."""
    k = draft_length_at_launch(variant, speculating, request.draft_length)
    drafting = real_drafting(speculating, record)
    if request.length is None:
        return _look_up(variant, speculating, request, drafting, k)

    # A given length needs no curve. Where there is one, it is only compared with.
    try:
        reference = selection.choose(_fitting_values(variant, request, drafting, k))
    except Refusal:
        reference = None
    if reference and reference.length == request.length:
        return Choice(reference.length, str(reference))

    if k is None:
        return Choice(request.length, GIVEN, (warning(RANGE_UNCHECKED, speculating.place),))
    if request.length > k + 1:
        raise _too_long(request.length, k, reference).at(speculating.place, _described(variant, speculating))
    if reference:
        text = f"using {plain(request.length)}, although {_reference_is(reference)}"
        return Choice(request.length, GIVEN, (OffReference("warning", text, speculating.place),))
    return Choice(request.length, GIVEN)


def draft_length_at_launch(variant: Variant, speculating: SpeculatingWorker, launcher_k: int | None) -> int | None:
    """Return the worker's own k, or else the launcher's. Refuse if the two contradict each other."""
    own_k = speculating.draft_length
    if own_k is None:
        return launcher_k
    if launcher_k is None or launcher_k == own_k:
        return own_k

    place = speculating.place
    contradicted = "the file" if place.line else place.file  # a command line has no lines
    cause = f"{DRAFT_LENGTH} is {launcher_k}, which contradicts {contradicted}"
    raise Refusal(cause, place, f"mend or unset {DRAFT_LENGTH}", _described(variant, speculating))


def real_drafting(speculating: SpeculatingWorker, record: InjectionRecord | None) -> Drafting:
    """Return how a worker drafted before it was forced. A switch can overwrite the verifier, which the record keeps."""
    drafting = speculating.speculation.drafting
    if drafting.verifier is not None or record is None or record.overwritten is None:
        return drafting

    changes = injector_of(speculating.worker).strip(speculating.worker, record.overwritten)
    when_real = speculation(speculating.worker.after(changes))
    if when_real is None:
        return drafting
    return when_real.drafting


def _look_up(
    variant: Variant, speculating: SpeculatingWorker, request: Request, drafting: Drafting, k: int | None
) -> Choice:
    switch = switch_of(speculating.worker)
    present_length = switch.length if switch else None
    try:
        reference = selection.choose(_fitting_values(variant, request, drafting, k), present_length)
    except Refusal as refusal:
        raise refusal.at(speculating.place, _described(variant, speculating)) from refusal

    warnings = []
    for doubt in _doubts_about(reference.curve, variant, request, drafting):
        warnings.append(warning(f"using {reference.curve.name}, although {doubt}", speculating.place))
    return Choice(reference.length, str(reference), tuple(warnings))


def _fitting_values(variant: Variant, request: Request, drafting: Drafting, k: int | None) -> list[ReferenceValue]:
    models = [request.model] if request.model else variant.models
    return selection.fitting_values(request.curves, models, drafting, k, request.thinking)


def _doubts_about(curve: Curve, variant: Variant, request: Request, drafting: Drafting) -> list[str]:
    """Return the ways in which a worker differs from what the chosen curve was measured on."""
    doubts = []
    if variant.models and not curve.serves(variant.models[0]):
        # Naming the model is the way out of a name that no curve lists, so that name is then no surprise.
        has_other_curve = any(other.serves(variant.models[0]) for other in request.curves)
        is_named_on_purpose = request.model and not request.model_is_inherited
        if has_other_curve or not is_named_on_purpose:
            doubts.append(f"the model is called {variant.models[0]}")

    measured = curve.drafting
    if drafting.head and bare_name(measured.head or curve.model) not in str(drafting.head).lower():
        doubts.append(f"the draft head is {drafting.head}")
    if measured.method and not drafting.method:
        doubts.append("the method is not stated")
    if drafting.sampler and measured.sampler and drafting.sampler != measured.sampler:
        doubts.append(f"it was measured with the {measured.sampler} sampler")
    if drafting.verifier and measured.verifier and drafting.verifier != measured.verifier:
        doubts.append(f"it was measured with the {measured.verifier} verifier")
    return doubts


def _too_long(length: Decimal, k: int, reference: ReferenceValue | None) -> Impossible:
    verb = "allows" if k == 1 else "allow"
    cause = f"acceptance length {plain(length)} is above {k + 1}, the most that {counted(k, 'draft token')} {verb}"
    if reference is None:
        return Impossible(cause, way_out=f"give a length from 1 to {k + 1}")
    return Impossible(cause, way_out=Advice(Remedy.LEAVE_LENGTH_OUT, hint=_reference_is(reference)))


def _reference_is(reference: ReferenceValue) -> str:
    return f"the reference value is {plain(reference.length)} ({reference})"


def _described(variant: Variant, speculating: SpeculatingWorker) -> str:
    """Return a description such as "decode worker, 2 draft tokens"."""
    description = f"{variant.label(speculating.worker)} worker"
    k = speculating.draft_length
    if k is None:
        return description
    return f"{description}, {counted(k, 'draft token')}"
