"""The values of a script. Each part of one is either known, with the place that spells it, or unknown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from synthaccept.errors import Place
from synthaccept.shell.questions import Default, Question

MASK = "\ue000"
"""Stands for each character of an unknown, where a text is searched or parsed."""

# A hint lists possibilities as in `--size (64|128)`. No script holds these three marks, which take the brackets' place.
OPEN = "\ue001"
OR = "\ue002"
CLOSE = "\ue003"
LONGEST_HINT = 4000
ANYTHING = "$..."
"""Ends a hint that has been cut short."""


class Holder(Protocol):
    """What a script or a value is written in: a file, or a string of a YAML file."""

    @property
    def text(self) -> str: ...

    def place(self, offset: int) -> Place: ...


class Origin(NamedTuple):
    """A span of a holder's text."""

    holder: Holder
    start: int
    end: int
    quotes: tuple[str, ...] = ()
    """How new text must be quoted there, for each shell that reads it. The last shell to read it comes first."""

    @property
    def place(self) -> Place:
        return self.holder.place(self.start)

    @property
    def quote(self) -> str:
        """The kind of quote that it stands in, if any."""
        return self.quotes[0] if self.quotes else ""

    @property
    def written(self) -> str:
        return self.holder.text[self.start : self.end]


class Piece(NamedTuple):
    """Known text. If it was computed, its origin is that of the number that it was computed from."""

    text: str
    origin: Origin | None = None

    def cut(self, start: int, end: int) -> Piece:
        text = self.text[start:end]
        origin = self.origin
        if origin is None or origin.end - origin.start != len(self.text):
            return Piece(text, origin)
        return Piece(text, Origin(origin.holder, origin.start + start, origin.start + start + len(text), origin.quotes))


class Unknown(NamedTuple):
    """Text that is not known on this path."""

    text: str
    """What stands for it, such as `$PORT`."""
    reason: str
    """Why it is not known, as the rest of a sentence that starts with its text."""
    origin: Origin | None = None
    question: Question | None = None
    """An answer to it brings the value nearer."""
    hint: str = ""
    """The texts that it may turn out to hold, if any are known."""
    input: str = ""
    """The name of the input that it is, unchanged but for a default."""
    default: str = ""
    is_given: bool = False
    """The input is known to be given, so no default is assumed for it."""
    is_list: bool = False
    """It may be any number of words."""

    @property
    def explanation(self) -> str:
        return f"{self.text} {self.reason}"


Part = Piece | Unknown


class Text:
    """A string.

    Attributes:
        shown: The string, with the text of each unknown in its place. Offsets count in this.
        known: The same if all is known, and otherwise None.
        hint: The string, with all that each unknown may be in its place.
    """

    __slots__ = ("hint", "known", "parts", "shown", "unknowns")

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts = tuple(parts)
        self.unknowns: list[Unknown] = []
        shown = []
        hint = []
        for part in self.parts:
            shown.append(part.text)
            if isinstance(part, Unknown):
                self.unknowns.append(part)
                hint.append(part.hint or part.text)
            else:
                hint.append(part.text)

        self.shown = "".join(shown)
        self.hint = "".join(hint) if self.unknowns else self.shown
        self.known = None if self.unknowns else self.shown

    @classmethod
    def of(cls, text: str, origin: Origin | None = None) -> Text:
        return cls([Piece(text, origin)] if text else [])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.shown)

    def __add__(self, other: Text) -> Text:
        return Text(self.parts + other.parts)

    def __repr__(self) -> str:
        return f"Text({self.shown!r})"

    @property
    def masked(self) -> str:
        """The string, with characters that mean nothing to a shell in place of each unknown."""
        if not self.unknowns:
            return self.shown
        return "".join(MASK * len(part.text) if isinstance(part, Unknown) else part.text for part in self.parts)

    @property
    def question(self) -> Question | None:
        return best_question(self.unknowns)

    @property
    def is_list(self) -> bool:
        return any(unknown.is_list for unknown in self.unknowns)

    @property
    def sole_unknown(self) -> Unknown | None:
        if len(self.parts) == 1 and self.unknowns:
            return self.unknowns[0]
        return None

    def with_offsets(self) -> Iterator[tuple[int, Part]]:
        offset = 0
        for part in self.parts:
            yield offset, part
            offset += len(part.text)

    def cut(self, start: int, end: int | None = None) -> Text:
        """Return a span of the string. An unknown is kept whole."""
        if end is None:
            end = len(self.shown)
        if start == 0 and end == len(self.shown):
            return self

        parts: list[Part] = []
        for offset, part in self.with_offsets():
            if offset >= end or start >= end:
                break
            if offset + len(part.text) <= start:
                continue
            parts.append(part.cut(max(0, start - offset), end - offset) if isinstance(part, Piece) else part)
        return Text(parts)

    def origin(self) -> Origin | None:
        """Return where the first part that has an origin is written."""
        for part in self.parts:
            if part.origin:
                return part.origin
        return None

    def span(self) -> Origin | None:
        """Return from where its first part is written to where its last is, if those are in order in one holder."""
        first, last = (self.parts[0].origin, self.parts[-1].origin) if self.parts else (None, None)
        if first is None or last is None or first.holder is not last.holder or last.end < first.start:
            return None
        return Origin(first.holder, first.start, last.end, first.quotes)

    def number_origin(self) -> Origin | None:
        """Return the origin of the number that a computation with this text most likely starts from."""
        for pattern in (r"\d+\.\d+", r"\d+"):
            for part in self.parts:
                if isinstance(part, Piece) and part.origin and re.fullmatch(pattern, part.text):
                    return part.origin
            number = re.search(pattern, self.masked)
            if number:
                return self.cut(*number.span()).origin()
        return None

    def derived(self, name: str | None = None) -> Text:
        """Return an unknown that is made from this text, which is not known either."""
        first = self.unknowns[0]
        return Text([Unknown(name or first.text, first.reason, first.origin, self.question, _limited(self.hint))])


EMPTY = Text()
SPACE = Text.of(" ")


def joined(texts: Iterable[Text], separator: Text = SPACE) -> Text:
    parts: list[Part] = []
    for index, text in enumerate(texts):
        if index:
            parts += separator.parts
        parts += text.parts
    return Text(parts)


def best_question(unknowns: Iterable[Unknown]) -> Question | None:
    """Return the question to ask first. A default comes last, since a fork may show that the input is given."""
    questions = [unknown.question for unknown in unknowns if unknown.question]
    for question in questions:
        if not isinstance(question, Default):
            return question
    return next(iter(questions), None)


def either(first: Text, second: Text, unknown: Unknown) -> Text:
    """Return what is known of a string that is one of two. `unknown` stands for the part in which they differ."""
    if first == second:
        return first
    start, end = _common_ends(first.parts, second.parts)
    middles = [Text(text.parts[start : len(text.parts) - end]) for text in (first, second)]
    middle = unknown._replace(hint=hint_of(*middles))
    return Text([*first.parts[:start], middle, *first.parts[len(first.parts) - end :]])


def either_list(first: Sequence[Text], second: Sequence[Text], unknown: Unknown) -> tuple[Text, ...]:
    """Do the same for two lists of words."""
    start, end = _common_ends(first, second)
    middles = [joined(words[start : len(words) - end]) for words in (first, second)]
    middle = Text([unknown._replace(hint=hint_of(*middles), is_list=True)])
    return (*first[:start], middle, *first[len(first) - end :])


def hint_of(*possibilities: Text) -> str:
    return _limited(OPEN + OR.join([text.hint for text in possibilities]) + CLOSE)


def _limited(hint: str) -> str:
    if len(hint) > LONGEST_HINT:
        return f"{hint[:LONGEST_HINT]} x {ANYTHING}"
    return hint


def _common_ends(first: Sequence[object], second: Sequence[object]) -> tuple[int, int]:
    """Return how many items two sequences share at their start, and how many more at their end."""
    shorter = min(len(first), len(second))
    start = 0
    while start < shorter and first[start] == second[start]:
        start += 1
    end = 0
    while start + end < shorter and first[-1 - end] == second[-1 - end]:
        end += 1
    return start, end
