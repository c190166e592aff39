"""Edits as replaced spans, so that all other text stays as it is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple


class Span(NamedTuple):
    """The place of `text[start:end]`."""

    start: int
    end: int


class Splice(NamedTuple):
    """New text for a span. With an empty span it is an insertion, and with empty text it is a removal."""

    start: int
    end: int
    text: str = ""


def insertion(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)


def apply(text: str, splices: Iterable[Splice]) -> str:
    """Return the text with the splices made. They must not overlap. Insertions at one offset keep their order."""
    parts = []
    copied_up_to = 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        parts.append(text[copied_up_to : splice.start])
        parts.append(splice.text)
        copied_up_to = splice.end

    parts.append(text[copied_up_to:])
    return "".join(parts)


def compatible(edits: Iterable[Sequence[Splice]]) -> list[Splice]:
    """Return the splices of the edits that can be made together.

    An edit is a group of splices that only make sense as a whole. Where two edits overlap or touch, the one that comes
    later in the text is left out.
    """
    edits_in_order = sorted(sorted(edit) for edit in edits if edit)

    chosen: list[Splice] = []
    previous_end = -1
    for edit in edits_in_order:
        if edit[0].start > previous_end:
            chosen += edit
            previous_end = edit[-1].end
    return chosen


def without(spans: Sequence[tuple[int, int]], dropped: Collection[int]) -> list[Splice]:
    """Return the splices that remove items from a separated list, such as `a, b, c`.

    `spans` places every item, and `dropped` holds the indexes of those to remove. An item goes together with the
    separator before it, which is the exact inverse of appending it. Items at the front take the separator after them.
    """
    items = [Span(*span) for span in spans]
    if not items:
        return []

    kept = [index for index in range(len(items)) if index not in dropped]
    if not kept:
        return [Splice(items[0].start, items[-1].end)]

    splices = []
    first_kept = kept[0]
    if first_kept > 0:
        splices.append(Splice(items[0].start, items[first_kept].start))
    for index in sorted(dropped):
        if index > first_kept:
            splices.append(Splice(items[index - 1].end, items[index].end))
    return splices


class Folded(str):
    """A string whose line breaks YAML turned into spaces, so that its last line may be any fragment."""


class Edited(str):
    """A string that remembers how it was made from an old one.

    JSON may stand in a shell word, which stands in a YAML scalar. The splices that changed the JSON are carried out
    through each of these layers of quoting, so that the rest of each layer stays as it was written.
    """

    old: str
    splices: Sequence[Splice]

    @classmethod
    def of(cls, old: str, splices: Sequence[Splice]) -> Edited:
        """Return the string that the splices make of `old`."""
        edited = cls(apply(old, splices))
        edited.old = old
        edited.splices = splices
        return edited

    @classmethod
    def between(cls, old: str, new: str) -> Edited:
        """Return `new`, as made from `old` by one splice that starts and ends beside a visible character."""
        start = len(_common_start(old, new).rstrip())
        old_rest = old[start:].rstrip()
        new_rest = new[start:].rstrip()

        kept = len(_common_start(old_rest[::-1], new_rest[::-1]).rstrip())  # at the end of both
        return cls.of(old, [Splice(start, start + len(old_rest) - kept, new_rest[: len(new_rest) - kept])])

    def carried(self, spans: Sequence[Span], quote: Callable[[str, int], str]) -> list[Splice]:
        """Return the same splices for an outer text, which holds the old string in quoted form.

        `spans` places each character of the old string in the outer text. White space is left out, because YAML folds
        it. `quote` is given each new text and its outer offset, and returns the text as it must be written there.
        """
        visible_offsets = [offset for offset, char in enumerate(self.old) if not char.isspace()]
        outer_spans = dict(zip(visible_offsets, spans, strict=True))

        carried = []
        for splice in self.splices:
            start = _outer_start(splice, outer_spans)
            end = start if splice.start == splice.end else _outer_end(splice, outer_spans)
            carried.append(Splice(start, end, quote(splice.text, start)))
        return carried


def _outer_start(splice: Splice, outer_spans: Mapping[int, Span]) -> int:
    """Return the outer offset of a splice's start, which is found from a visible character next to it."""
    is_insertion = splice.start == splice.end
    if is_insertion and splice.start - 1 in outer_spans:
        return outer_spans[splice.start - 1].end
    if splice.start in outer_spans:
        return outer_spans[splice.start].start
    return outer_spans[splice.start - 1].end


def _outer_end(splice: Splice, outer_spans: Mapping[int, Span]) -> int:
    """Return the outer offset of a splice's end, which is found from a visible character next to it."""
    if splice.end - 1 in outer_spans:
        return outer_spans[splice.end - 1].end
    return outer_spans[splice.end].start


def _common_start(first: str, second: str) -> str:
    length = 0
    while length < min(len(first), len(second)) and first[length] == second[length]:
        length += 1
    return first[:length]
