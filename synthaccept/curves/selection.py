"""Reference curves, and the choice of the one that fits a model and a way of drafting."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from synthaccept.errors import Refusal
from synthaccept.model import Drafting
from synthaccept.values import counted

PRECISION = r"(?:[-_](?:(?:nv|mx)?fp(?:4|8|16)|bf16|int[48]|w\d+a(?:fp)?\d+|awq|gptq)(?:-(?:v\d+|dynamic|block))?)+$"
NAME_IT = "name the model with --model, give a curve with --reference, or give the value with --al"


class Curve(NamedTuple):
    name: str
    model: str
    aliases: tuple[str, ...]
    drafting: Drafting
    cells: Mapping[str, Mapping[int, Decimal]]
    """By thinking mode (`on`, `off`), then by draft length."""

    def serves(self, model: str) -> bool:
        return bare_name(model) in map(bare_name, (self.model, *self.aliases))


class ReferenceValue(NamedTuple):
    curve: Curve
    thinking: str
    draft_length: int

    @property
    def length(self) -> Decimal:
        return self.curve.cells[self.thinking][self.draft_length]

    def __str__(self) -> str:
        return f"{self.curve.name}, thinking {self.thinking}, {counted(self.draft_length, 'draft token')}"


@functools.lru_cache(maxsize=1024)
def checkpoint_name(name: str) -> str:
    """A model's name without its organisation and folder."""
    name = name.strip().lower().removeprefix("hf:").rstrip("/")[-400:]
    cached = re.search(r"models--[^/]+?--([^/]+)(?:/snapshots/[^/]+)?$", name)  # Hugging Face's cache layout
    return (cached[1] if cached else name.rpartition("/")[2])[-200:]


@functools.lru_cache(maxsize=1024)
def bare_name(name: str) -> str:
    """Without its precision, too."""
    return re.sub(PRECISION, "", checkpoint_name(name))


def every_cell(curves: Sequence[Curve]) -> Iterator[ReferenceValue]:
    return (ReferenceValue(curve, mode, k) for curve in curves for mode, row in curve.cells.items() for k in row)


def for_models(curves: Sequence[Curve], models: Sequence[str]) -> list[Curve]:
    """The curves on which all the listed names agree. Names match whole, never by substring."""
    listed = {model: found for model in models if (found := [curve for curve in curves if curve.serves(model)])}
    if not listed:
        cause = f"no curve lists the model {' or '.join(models)}" if models else "no model is named"
        raise Refusal(cause, way_out=NAME_IT)
    agreed = [curve for curve in curves if all(curve in found for found in listed.values())]
    if not agreed:
        raise Refusal(f"the model's names pick different curves: {' and '.join(listed)}", way_out=NAME_IT)
    return agreed


def narrow(curves: Sequence[Curve], drafting: Drafting) -> list[Curve]:
    """The curves that a way of drafting leaves. A trait only counts where the curves differ in it."""
    # Some engines run a model's own MTP layers, and EAGLE-3 heads, under these names.
    methods = {drafting.method, *(("mtp", "eagle3") if drafting.method in ("eagle", "nextn") else ())}
    found = [curve for curve in curves if not drafting.method or curve.drafting.method in (None, *methods)]
    for trait in ("head", "sampler", "verifier"):
        mine = getattr(drafting, trait)
        theirs = [bare_name(str(getattr(curve.drafting, trait))) for curve in found]
        if mine is not None and len(set(theirs)) > 1:
            found = [curve for curve, other in zip(found, theirs, strict=True) if other == bare_name(str(mine))]
    if not found:
        cause = f"no curve of {' or '.join(dict.fromkeys(curve.model for curve in curves))} is for {describe(drafting)}"
        raise Refusal(cause, way_out=f"there are {', '.join(curve.name for curve in curves)}; {NAME_IT}")
    return found


def describe(drafting: Drafting) -> str:
    return ", ".join(f"{trait} {value}" for trait, value in drafting._asdict().items() if value)


def cells(
    curves: Sequence[Curve], models: Sequence[str], drafting: Drafting, draft_length: int | None, thinking: str
) -> list[ReferenceValue]:
    """The cells that could apply: one, unless curves tie. Nothing is defaulted or interpolated."""
    found = narrow(for_models(curves, models), drafting)
    if draft_length is None:
        raise Refusal("the draft length is not stated", way_out="state it, or give the value with --al")
    missing = [curve for curve in found if draft_length not in curve.cells.get(thinking, {})]
    if len(missing) == len(found):
        rows = "; ".join(f"thinking {mode}: {', '.join(map(str, row))}" for mode, row in missing[0].cells.items())
        cause = f"{missing[0].name} has no cell for {counted(draft_length, 'draft token')} with thinking {thinking}"
        raise Refusal(cause, way_out=f"it has {rows or 'none'}; give the value with --al")
    if missing:
        raise tie(found)
    return [ReferenceValue(curve, thinking, draft_length) for curve in found]


def tie(curves: Sequence[Curve]) -> Refusal:
    traits = [trait for trait in Drafting._fields if len({getattr(curve.drafting, trait) for curve in curves}) > 1]
    cause = f"{len(curves)} curves tie: {', '.join(curve.name for curve in curves)}"
    return Refusal(cause, way_out=f"state the {' and '.join(traits) or 'model'}, or give the value with --al")


def choose(found: Sequence[ReferenceValue], present: Decimal | None = None) -> ReferenceValue:
    """The one cell. Forcing can overwrite what told curves apart, so a present value that one has settles a tie."""
    if len(found) == 1:
        return found[0]
    kept = [cell for cell in found if cell.length == present]
    if not kept:
        raise tie([cell.curve for cell in found])
    return kept[0]
