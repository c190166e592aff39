"""Decides, for one variant, which workers are forced, to what, and with which changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from synthaccept.curves import selection as curves
from synthaccept.curves.selection import Curve, ReferenceValue
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Impossible, Refusal
from synthaccept.formats.record import Forced
from synthaccept.model import Change, Speculation, Variant, Worker
from synthaccept.values import counted, plain

UNCHECKED = "the draft length is not stated, so the range is unchecked"


class Request(NamedTuple):
    curves: Sequence[Curve]
    length: Decimal | None = None
    model: str | None = None
    thinking: str = "on"
    framework: str | None = None
    force: bool = False
    draft_length: int | None = None
    """The launcher's word for k, used where the file gives none."""


class EditedWorker(NamedTuple):
    """One worker, as it was left. A stripped one has no acceptance length."""

    file: str
    variant: str
    role: str
    engine: str
    draft_length: int | None
    acceptance_length: float | None
    source: str


class Decision:
    """The changes for some variants of one file, with all that there is to say about them."""

    def __init__(self, forced: Mapping[str, Forced] | None = None) -> None:
        self.forced = dict(forced or {})
        self.changes: dict[str, list[Change]] = {}
        self.intent: dict[str, Decimal | None] = {}
        self.settings: list[EditedWorker] = []
        self.messages: list[str] = []
        self._off: dict[str, dict[str, Any]] = {}
        """The values for off that `base` gets back. A variant with none of its own falls back to them."""

    def force(self, variant: Variant, request: Request, alone: bool = False) -> bool:
        """False if the variant has nothing to force. With `alone`, it may be just the prefill part of a job."""
        self._check_framework(variant, request.framework)
        try:
            speculating = [(worker, found) for worker in variant.workers if (found := speculation(worker))]
        except Refusal as refusal:
            doubts = "; ".join(doubt for doubt, _ in variant.doubts)  # these are the likelier cause
            raise Refusal(refusal.cause, refusal.place, doubts or refusal.way_out) from refusal
        for doubt, place in variant.doubts:
            self.messages.append(f"warning: {place}: {doubt}")
        if not speculating:
            return False
        generating = [(worker, found) for worker, found in speculating if worker.generates]
        if not generating and not alone:
            worker, found = speculating[0]
            cause = (
                f"only {variant.label(worker)} speculates, and it verifies no drafts, so the run would not be forced"
            )
            self.object(Refusal(cause, worker.locate(found.key), "make the generating worker speculate"), request)
        if variant.accuracy:
            cause = f"{variant.accuracy[0]}, and a forced server's answers are invalid"
            self.object(Refusal(cause, variant.accuracy[1], "run accuracy at real acceptance"), request)
        leaders = generating or speculating
        if alone and not generating and request.length:
            values, lead = {}, (request.length, "--al")
        else:
            values = {worker.name: self._value(variant, worker, found, request) for worker, found in leaders}
            lead = values[leaders[0][0].name]
        for worker, found in speculating:
            length, source = values.get(worker.name, lead)
            if worker.name not in values and found.draft_length is not None and length > found.draft_length + 1:
                self.strip_worker(variant, worker)
                tokens = counted(found.draft_length, "draft token")
                note = f"{variant.label(worker)} stays real, since {tokens} cannot hold {plain(length)}"
                self.messages.append(f"note: {worker.locate(found.key)}: {note}")
            else:
                if worker.name not in values and found.draft_length is None and injector_of(worker).checks_range:
                    self.messages.append(f"warning: {worker.locate(found.key)}: {UNCHECKED}")
                self._force_worker(variant, worker, found, length, source, request)
        return True

    def strip(self, variant: Variant) -> None:
        for worker in variant.workers:
            was_forced = injector_of(worker).switch(worker)
            self.strip_worker(variant, worker)
            if was_forced:
                self._report(variant, worker, speculation(worker), None, "stripped")

    def strip_worker(self, variant: Variant, worker: Worker) -> None:
        injector, label = injector_of(worker), variant.label(worker)
        record = self.forced.pop(label, None)
        real = (record and record.overwritten) or {}
        if variant.partial:
            self._off[worker.name] = {name: real[name] for name in injector.variables if name in real}
        elif not real:
            real = self._off.get(worker.name, {})
        changes = injector.strip(worker, real)
        foreign = (name for name in worker.env if name in registry.variables() and name not in injector.variables)
        self.changes[label] = changes + [Change(("env", name), None) for name in foreign]
        self.intent[label] = None

    def object(self, refusal: Refusal, request: Request) -> None:
        if not request.force:
            raise Refusal(refusal.cause, refusal.place, f"{refusal.way_out}, or pass --force", refusal.detail)
        self.messages.append(f"warning: {refusal.place}: {refusal.cause}")

    def _check_framework(self, variant: Variant, framework: str | None) -> None:
        workers = [worker for worker in variant.workers if worker.generates] or variant.workers
        if framework and workers and registry.find(framework) not in (injector_of(worker) for worker in workers):
            cause = f"the framework is given as {framework}, but the worker runs {workers[0].engine}"
            raise Refusal(cause, workers[0].locate(("args",)), "mend --framework, or leave it out")

    def _value(self, variant: Variant, worker: Worker, found: Speculation, request: Request) -> tuple[Decimal, str]:
        place, k = worker.locate(found.key), found.draft_length
        detail = f"{variant.label(worker)} worker" + ("" if k is None else f", {counted(k, 'draft token')}")
        if request.draft_length is not None and k not in (None, request.draft_length):
            cause = f"NUM_SPEC_TOKENS is {request.draft_length}, which contradicts the file"
            raise Refusal(cause, place, "mend or unset NUM_SPEC_TOKENS", detail)
        k = request.draft_length if k is None else k
        found = found._replace(draft_length=k)
        cell = None
        try:
            cell = self._cell(variant, worker, found, request)
        except Refusal as refusal:
            if request.length is None:
                raise refusal.at(place, detail) from refusal
        if cell and request.length in (None, cell.length):
            return cell.length, str(cell)
        length = request.length
        assert length is not None
        reference = f"the reference value is {plain(cell.length)} ({cell})" if cell else ""
        if k is None:
            self.messages.append(f"warning: {place}: {UNCHECKED}")
        elif length > k + 1:
            allow = f"{counted(k, 'draft token')} allow{'s' * (k == 1)}"
            way_out = f"{reference}; leave --al out to use it" if cell else f"give a length from 1 to {k + 1}"
            cause = f"acceptance length {plain(length)} is above {k + 1}, the most that {allow}"
            raise Impossible(cause, place, way_out, detail)
        elif cell:
            self.messages.append(f"warning: {place}: using {plain(length)}, although {reference}")
        return length, "--al"

    def _cell(self, variant: Variant, worker: Worker, found: Speculation, request: Request) -> ReferenceValue:
        models = [request.model] if request.model else variant.models
        found = recorded(worker, found, self.forced.get(variant.label(worker)))
        switch = injector_of(worker).switch(worker)
        fitting = curves.cells(request.curves, models, found.drafting, found.draft_length, request.thinking)
        cell = curves.choose(fitting, switch.length if switch and not request.length else None)
        doubts = []
        if variant.models and not cell.curve.serves(variant.models[0]):
            listed = any(curve.serves(variant.models[0]) for curve in request.curves)
            doubts += [f"the model is called {variant.models[0]}"] if listed or not request.model else []
        head, own = found.drafting.head, cell.curve.drafting.head
        if head and curves.bare_name(own or cell.curve.model) not in str(head).lower():
            doubts.append(f"the draft head is {head}")
        if not found.drafting.method and cell.curve.drafting.method:
            doubts.append("the method is not stated")
        for trait in ("sampler", "verifier"):
            mine, theirs = getattr(found.drafting, trait), getattr(cell.curve.drafting, trait)
            doubts += [f"it was measured with the {theirs} {trait}"] if mine and theirs and mine != theirs else []
        for doubt in doubts if request.length is None else ():
            self.messages.append(f"warning: {worker.locate(found.key)}: using {cell.curve.name}, although {doubt}")
        return cell

    def _force_worker(
        self, variant: Variant, worker: Worker, found: Speculation, length: Decimal, source: str, request: Request
    ) -> None:
        injector, label = injector_of(worker), variant.label(worker)
        try:
            self.changes[label] = injector.force(worker, length)
        except Refusal as refusal:
            raise refusal.at(worker.locate(found.key), f"{label} worker") from refusal
        for limit in injector.limits(worker, length):
            if limit.effect == "refuse":
                way_out = "use a newer image" if limit.key == ("image",) else "change that setting"
                self.object(Refusal(limit.message, worker.locate(limit.key), way_out), request)
            else:
                self.messages.append(f"warning: {worker.locate(limit.key)}: {limit.message}")
        if injector.takes_json and mangled(worker, found):
            self.messages.append(f"warning: {worker.locate(found.key[:2])}: {mangled(worker, found)}")
        switch, record = injector.switch(worker), self.forced.get(label)
        overwritten: dict[str, Any] | None = injector.overwritten(worker)
        if switch and (record or not switch.fault):
            overwritten = record.overwritten if record else None
        self.forced[label], self.intent[label] = Forced(float(length), source, overwritten), length
        if worker.generates and found.draft_length is None:
            found = found._replace(draft_length=request.draft_length)
        self._report(variant, worker, found, float(length), source)

    def _report(
        self, variant: Variant, worker: Worker, found: Speculation | None, al: float | None, source: str
    ) -> None:
        file, k = worker.locate(("args",)).file, found.draft_length if found else None
        self.settings.append(EditedWorker(file, variant.name, worker.role, worker.engine, k, al, source))

    def confirm(self, before: Sequence[Variant], after: Sequence[Variant]) -> None:
        """Refuse unless the edited variants, read afresh, are exactly what was decided."""
        old, new = ({v.label(worker): worker for v in variants for worker in v.workers} for variants in (before, after))
        for label, worker in old.items():
            found, edited = speculation(worker), new.get(label)
            switch = injector_of(worker).switch(edited) if edited else None
            if label in self.intent:
                right = ((switch.length, switch.fault) if switch else (None, None)) == (self.intent[label], None)
            else:
                right = not found or switch == injector_of(worker).switch(worker)
            # A server behind a wrapper may have been known by its switch alone.
            if not right or (edited and _draft(found) != _draft(speculation(edited))):
                cause = f"the file cannot express this edit: {label} would not resolve as intended"
                way_out = "give each worker settings of its own, or use a wider selector"
                raise Refusal(cause, worker.locate(found.key if found else ("args",)), way_out)


def _draft(found: Speculation | None) -> object:
    return found and (found.draft_length, found.drafting._replace(verifier=None))


def recorded(worker: Worker, found: Speculation, record: Forced | None) -> Speculation:
    """The speculation as it was before forcing, if a record says what was overwritten."""
    if found.drafting.verifier is None and record and record.overwritten is not None:
        real = speculation(worker.after(injector_of(worker).strip(worker, record.overwritten)))
        return found._replace(drafting=real.drafting) if real else found
    return found


def mangled(worker: Worker, found: Speculation) -> str | None:
    name = found.key[1]
    if worker.mangles_mappings and isinstance(worker.args.get(name), dict):
        return f"{name} is a mapping, which schema-1 srtctl passes on as Python text and not as JSON; put it in quotes"
    return None
