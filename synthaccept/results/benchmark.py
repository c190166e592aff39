"""Reads a load generator's result file: its rows, the concurrency of each, and whether its requests completed."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

SMALLEST_POSITIVE = 1e-12
"""A smaller figure counts as zero, so that it is safe to divide by any figure that is read."""

CONCURRENCY_IN_NAME = re.compile(r"concurrency_(\d+)")
"""sa-bench puts the concurrency in the name of each result file."""

BETWEEN_APPENDED_ROWS = re.compile(rb"\}\r?\n\{")
"""One JSON object ends a line, and another starts the next."""


def positive_number(value: Any) -> float | None:
    """Return the finite number above zero that a JSON value spells, or None if it spells none."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None

    if SMALLEST_POSITIVE < number < math.inf:
        return number
    return None


def positive_integer(value: Any) -> int | None:
    """Return a JSON value rounded to a whole number, or None if that is not above zero."""
    number = positive_number(value)
    if number is None:
        return None
    return round(number) or None


def concurrency(row: Mapping[str, Any], path: str) -> int | None:
    """Return the concurrency that a result records, or else the one in its file's name."""
    recorded = positive_integer(row.get("max_concurrency"))
    if recorded:
        return recorded

    in_name = CONCURRENCY_IN_NAME.search(os.path.basename(path))
    if in_name:
        return int(in_name[1])
    return None


def shortfall(row: Mapping[str, Any]) -> str | None:
    """Return what a result falls short of, or None if it is complete.

    A load generator exits with success even if its requests failed, so only its result can tell.
    """
    sent = positive_integer(row.get("num_prompts"))
    completed = positive_integer(row.get("completed")) or 0
    if sent and "completed" in row and completed < sent:
        return f"only {completed} of {sent} requests completed"

    output = row.get("total_output_tokens", row.get("output_throughput"))
    if not positive_number(output):
        return "it generated no output tokens"
    return None


def rows(content: bytes) -> list[Any]:
    """Return the results in a file, of which there is always at least one.

    The file holds one result, a list of them, or one on each line, as a load generator appends them.
    """
    if BETWEEN_APPENDED_ROWS.search(content):
        return [json.loads(line) for line in content.splitlines() if line.strip()]

    document = json.loads(content)
    if isinstance(document, list) and document:
        return document
    return [document]
