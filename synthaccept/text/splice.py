"""Edits as replaced spans, so that all other text stays as it is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def apply(text: str, splices: Iterable[Splice]) -> str:
    """Apply splices that do not overlap."""
    parts, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])


class Folded(str):
    """A string whose line breaks YAML turned into spaces, so that its last line may be any fragment."""


class Edited(str):
    """A string that remembers its splices, so that they can be carried out through each layer of quoting."""

    old: str
    splices: Sequence[Splice]

    @classmethod
    def of(cls, old: str, splices: Sequence[Splice]) -> Edited:
        edited = cls(apply(old, splices))
        edited.old, edited.splices = old, splices
        return edited

    def carried(self, spans: Sequence[tuple[int, int]], quote: Callable[[str, int], str]) -> list[Splice]:
        """The splices in an outer text, where `spans` places each old character that is not white space.

        White space has no position, because YAML folds it. `quote` gets new text and its outer position.
        """
        span_of = dict(zip((at for at, char in enumerate(self.old) if not char.isspace()), spans, strict=True))
        carried = []
        for start, end, new in self.splices:
            at_char = start in span_of and (start < end or start - 1 not in span_of)
            first = span_of[start][0] if at_char else span_of[start - 1][1]
            last = first if start == end else span_of[end - 1][1] if end - 1 in span_of else span_of[end][0]
            carried.append(Splice(first, last, quote(new, first)))
        return carried


def without(spans: Sequence[tuple[int, int]], dropped: Collection[int]) -> list[Splice]:
    """Remove items from a separated list, with their separators: the exact inverse of appending them."""
    kept = next((index for index in range(len(spans)) if index not in dropped), None)
    if kept is None:
        return [Splice(spans[0][0], spans[-1][1])] if spans else []
    leading = [Splice(spans[0][0], spans[kept][0])] if kept else []
    return leading + [Splice(spans[index - 1][1], spans[index][1]) for index in sorted(dropped) if index > kept]
