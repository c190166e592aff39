"""The search for one worker's reference value, and what a user should know about the curve that it ends on."""

from __future__ import annotations

import contextlib
import re
from typing import NamedTuple

from synthaccept.curves import selection
from synthaccept.curves.curve import Curve, ReferenceValue, bare_name, is_name_of, may_be_a_model
from synthaccept.curves.filenames import METHOD_WORD
from synthaccept.curves.selection import CurveQuery
from synthaccept.engine_api.registry import SpeculatingWorker, injector_of
from synthaccept.errors import Refusal
from synthaccept.forcing.request import Request
from synthaccept.formats.record import InjectionRecord
from synthaccept.model import Variant, Worker
from synthaccept.values import plain

HUB_NAME = r"[\w-]+/[\w.-]+"
"""Matches `org/Model`. Two organisations' heads of the same name are two heads."""


class CurveSearch(NamedTuple):
    """`inject` and `check` both search through this, so that they agree."""

    request: Request
    query: CurveQuery
    draft_length: int | None
    worker: Worker
    written_names: tuple[str, ...]
    """What the file calls the model."""

    @classmethod
    def of(
        cls, variant: Variant, real: SpeculatingWorker, request: Request, k: int | None, record: InjectionRecord | None
    ) -> CurveSearch:
        """`real` is the worker as it drafts without a switch, and `record` is that of an earlier injection."""
        models = (request.model,) if request.model else variant.models
        query = CurveQuery(models, real.speculation.drafting, injector_of(real.worker).absent_traits, request.curve)

        # A curve that was named once holds, for as long as it can be this model's and this method's.
        if record and record.curve and not request.curve:
            with contextlib.suppress(Refusal):
                (curve,) = selection.fitting_curves(request.curves, query._replace(name=record.curve))
                query = query._replace(name=curve.name)
        return cls(request, query, k, real.worker, variant.models)

    def fitting_values(self) -> list[ReferenceValue]:
        """Return the values that could be right, or refuse if there is none."""
        return selection.fitting_values(self.request.curves, self.query, self.draft_length, self.request.thinking)

    def unlisted_names(self, curve: Curve) -> list[str]:
        """Return the names that the file gives the model, and that a curve does not list."""
        names = [name for name in self.written_names if not curve.serves(name)]

        # Naming the model or the curve is the way out of a mere mount point, which is then no surprise.
        is_named_on_purpose = self.query.name or (self.request.model and not self.request.model_is_inherited)
        if is_named_on_purpose:
            return [name for name in names if may_be_a_model(name)]
        return names

    def doubts_about(self, chosen: ReferenceValue) -> list[str]:
        """Return the ways in which the worker differs, or may differ, from what a value was measured on."""
        curve = chosen.curve
        drafting = self.query.drafting

        doubts = [f"the model is called {name}" for name in self.unlisted_names(curve)]
        if drafting.head and not _is_measured_head(str(drafting.head), curve):
            doubts.append(f"the draft head is {drafting.head}")
        if curve.drafting.method and not drafting.method:
            doubts.append("the method is not stated")

        for trait in selection.contrary_traits(curve, drafting._replace(head=None)):
            doubts.append(f"it was measured with the {curve.drafting.traits()[trait]} {trait}")

        if drafting.verifier and not self.query.name:
            for rival in self._values_for_any_unstated_verifier():
                if rival.length != chosen.length and rival.curve.drafting.verifier != curve.drafting.verifier:
                    other = f"{rival.curve.name} gives {plain(rival.length)}, not {plain(chosen.length)}"
                    doubts.append(f"the verifier is not stated, and {other}; state it, or name the curve")
        return doubts

    def fallback_reason(self, chosen: ReferenceValue) -> str | None:
        """Return why this value was chosen, if the engine lacks the setting that would have decided."""
        if not self.query.absent_traits:
            return None
        tied = selection.fitting_curves(self.request.curves, self.query._replace(absent_traits=()))
        for trait in chosen.curve.fallback_for:
            if len({curve.drafting.traits()[trait] for curve in tied}) > 1 and trait in self.query.absent_traits:
                return f"which InferenceX selects where, as in {injector_of(self.worker).title}, no {trait} can be set"
        return None

    def _values_for_any_unstated_verifier(self) -> list[ReferenceValue]:
        """Return the values that fit if a verifier that is only the engine's default has no say. There may be none."""
        query = self.query._replace(absent_traits=())
        if not injector_of(self.worker).states_verifier(self.worker):
            query = query._replace(drafting=query.drafting._replace(verifier=None))

        try:
            curves = selection.fitting_curves(self.request.curves, query)
        except Refusal:
            return []

        thinking = self.request.thinking
        values = []
        for curve in curves:
            if self.draft_length is not None and self.draft_length in curve.table.get(thinking, {}):
                values.append(ReferenceValue(curve, thinking, self.draft_length))
        return values


def _is_measured_head(head: str, curve: Curve) -> bool:
    """Return whether a draft model is the curve's. Where the target drafts for itself, it may be named as the head."""
    measured = curve.drafting.head
    if measured:
        are_hub_names = re.fullmatch(HUB_NAME, head) and re.fullmatch(HUB_NAME, measured)
        if are_hub_names and head.lower().partition("/")[0] != measured.lower().partition("/")[0]:
            return False
        return is_name_of(head, measured)

    method_in_name = re.search(METHOD_WORD, bare_name(head))
    if method_in_name and method_in_name[0] != curve.drafting.method:
        return False
    return curve.serves(head) or bare_name(curve.model) in head.lower()
