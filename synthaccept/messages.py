"""Warnings and notes: what a command has to say although it did its job."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from synthaccept.errors import Place

UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
"""The characters that a terminal acts on, that XML forbids, or that reorder the text around them."""


class Message(NamedTuple):
    """A message stays data until it is printed. A caller that must tell one kind from another tests its class."""

    level: Literal["warning", "note"]
    text: str
    place: Place | None = None

    def __str__(self) -> str:
        if self.place is None:
            return f"{self.level}: {self.text}"
        return f"{self.level}: {self.place}: {self.text}"


class OffReference(Message):
    """The warning that the requested acceptance length is not the reference value."""


def warning(text: str, place: Place | None = None) -> Message:
    return Message("warning", text, place)


def note(text: str, place: Place | None = None) -> Message:
    return Message("note", text, place)


def printable(text: str) -> str:
    """Return a user's text as one line that is safe to show, with an escape in place of each control character."""
    if text.isprintable():
        return text
    return re.sub(UNPRINTABLE, lambda match: ascii(match[0]).strip("'"), text)


def as_lines(messages: Iterable[Message]) -> list[str]:
    """Return a line for each message, and leave out the lines that repeat an earlier one."""
    return list(dict.fromkeys(str(message) for message in messages))
