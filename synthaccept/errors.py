"""The one exception that users see, and the places that it points at."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple


class Place(NamedTuple):
    """A position in a file, counted from 1. Line 0 stands for the whole of it."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Refusal(Exception):
    """The job was not done, and no file was changed."""

    def __init__(self, cause: str, place: Place | None = None, way_out: str = "", detail: str = "") -> None:
        super().__init__(cause, place, way_out, detail)
        self.cause, self.place, self.way_out, self.detail = cause, place, way_out, detail

    def __str__(self) -> str:
        where = ": ".join(str(part) for part in (self.place, self.detail) if part)
        return "\n  ".join(line for line in (self.cause, where, self.way_out) if line)

    def at(self, place: Place, detail: str = "") -> Refusal:
        """This refusal, placed if it had no place yet."""
        return type(self)(self.cause, self.place or place, self.way_out, self.detail or detail)


class Impossible(Refusal):
    """A worker cannot run at this acceptance length, though nothing is wrong with its file."""


@contextlib.contextmanager
def reworded(phrases: Mapping[str, str]) -> Iterator[None]:
    """Ways out name the options of `inject`. A command that has others says here what it calls them."""
    try:
        yield
    except Refusal as refusal:
        way_out = re.sub("|".join(map(re.escape, phrases)), lambda found: phrases[found[0]], refusal.way_out)
        raise Refusal(refusal.cause, refusal.place, way_out, refusal.detail) from refusal
