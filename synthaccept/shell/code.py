"""The text that a shell reads as commands, with the way back from each of its characters to where it is written."""

from __future__ import annotations

import bisect
import re

from synthaccept.errors import Place
from synthaccept.shell.values import Origin, Part, Piece, Text, Unknown
from synthaccept.text.textfile import TextFile


class Code:
    """A file's text, or a value that is given to `bash -c`. `file` is given if it is a file's."""

    def __init__(self, value: Text, fallback_place: Place, file: TextFile | None = None) -> None:
        self.text = value.masked
        self.file = file
        self._fallback_place = fallback_place
        self._parts = value.parts
        self._starts = [offset for offset, _part in value.with_offsets()]

    @classmethod
    def of_file(cls, file: TextFile) -> Code:
        """Windows line ends are read as Unix ones, since git may have put them there."""
        pieces = []
        start = 0
        for carriage_return in re.finditer(r"\r(?=\n)|\Z", file.text):
            end = carriage_return.start()
            pieces.append(Piece(file.text[start:end], Origin(file, start, end)))
            start = carriage_return.end()
        return cls(Text(pieces), Place(file.file, 1, 1), file)

    def literal(self, start: int, end: int, quote: str) -> list[Part]:
        """Return the text of a span, which stands in a kind of quote or in none."""
        parts: list[Part] = []
        index = bisect.bisect_right(self._starts, start) - 1
        while index < len(self._parts) and self._starts[index] < end:
            part = self._parts[index]
            offset = self._starts[index]
            index += 1
            if isinstance(part, Unknown):
                parts.append(part)
                continue

            text, origin = part.cut(max(0, start - offset), end - offset)
            if origin:
                origin = Origin(origin.holder, origin.start, origin.end, (quote, *origin.quotes))
            parts.append(Piece(text, origin))
        return parts

    def origin(self, start: int, end: int, quote: str = "") -> Origin | None:
        """Return where a span is written, or else where it starts, if its ends come from different places."""
        text = Text(self.literal(start, end, quote))
        return text.span() or text.origin()

    def place(self, offset: int) -> Place:
        origin = self.origin(offset, offset + 1)
        return origin.place if origin else self._fallback_place
