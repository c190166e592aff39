"""Turns offsets in a text into the lines and columns that messages show."""

from __future__ import annotations

import bisect
import functools
import re

from synthaccept.errors import Place

LINE_BREAK = r"\r\n?|\n"
"""The end of a line, in the style of Windows, classic Mac OS or Unix."""


class LineIndex:
    """The lines of one file. They are not looked for until a place is needed."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file

    def place(self, offset: int) -> Place:
        line = bisect.bisect_right(self._starts, offset)
        column = offset - self.start_of(line) + 1
        return Place(self._file, line, column)

    def start_of(self, line: int) -> int:
        """Return the offset of a line's first character. Lines are counted from 1."""
        return self._starts[line - 1]

    @functools.cached_property
    def _starts(self) -> list[int]:
        return [0] + [line_break.end() for line_break in re.finditer(LINE_BREAK, self._text)]
