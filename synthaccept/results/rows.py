"""Reads the rows of JSON in a result file, and the figures in a row."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]

SMALLEST_POSITIVE = 1e-12
LARGEST = 1e18
"""Only damage gives a figure beyond these two, so it is safe to multiply or divide by any figure that is read."""

BETWEEN_APPENDED_ROWS = re.compile(rb"\}\s*\n\{")
"""One JSON object ends a line, and another starts the next."""


class Damage(NamedTuple):
    """Stands in for a row that is not whole JSON."""

    problem: str


def read(path: Path) -> Iterator[object]:
    """Yield each row of a file, or a `Damage` in its place. A file of JSON lines is read one line at a time."""
    with open(path, "rb") as file:
        if path.suffix.lower() != ".jsonl":
            try:
                yield from parse(file.read())
            except (ValueError, RecursionError) as error:
                yield Damage(f"not whole JSON: {error}")
            return

        for number, line in enumerate(file, start=1):
            try:
                if line.strip():
                    yield json.loads(line)
            except (ValueError, RecursionError):
                yield Damage(f"line {number} is not whole JSON")


def parse(content: bytes) -> list[Any]:
    """Return the rows in a file's content, of which there is always at least one.

    The file holds one row, a list of them, or one on each line, as a load generator appends them.
    """
    if BETWEEN_APPENDED_ROWS.search(content) and not content.lstrip().startswith(b"["):
        return [json.loads(line) for line in content.splitlines() if line.strip()]

    document = json.loads(content)
    if isinstance(document, list) and document:
        return document
    return [document]


def positive_number(value: Any) -> float | None:
    """Return the number above zero that a JSON value spells, or None if it spells none."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None

    if SMALLEST_POSITIVE < number < LARGEST:
        return number
    return None


def positive_integer(value: Any) -> int | None:
    """Return a JSON value rounded to a whole number, or None if that is not above zero."""
    number = positive_number(value)
    if number is None:
        return None
    return round(number) or None


def per_second(milliseconds: Any) -> float | None:
    """Return the tokens a second that a time per token gives, or None if the value is no time."""
    time = positive_number(milliseconds)
    if time is None:
        return None
    return 1000 / time


def in_milliseconds(seconds: Any) -> float | None:
    time = positive_number(seconds)
    if time is None:
        return None
    return 1000 * time


def name(value: Any) -> str | None:
    """Return a JSON value if it is a text that is not empty."""
    if isinstance(value, str) and value:
        return value
    return None
