"""The text of a file, and the places in it."""

from __future__ import annotations

from synthaccept.errors import Place
from synthaccept.text.lines import LineIndex

BOM = "\ufeff"


class TextFile:
    """A file that has been read.

    Attributes:
        file: The name that messages give the file.
        bom: The file's byte order mark, or the empty string.
        text: The text after that mark. All offsets count from here, as libyaml's do.
    """

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text[len(self.bom) :]
        self._lines = LineIndex(self.text, file)

    @property
    def source(self) -> str:
        """The text as the file holds it."""
        return self.bom + self.text

    def place(self, offset: int) -> Place:
        """Return the line and column of an offset in `text`."""
        return self._lines.place(offset)
