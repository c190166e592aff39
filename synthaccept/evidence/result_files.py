"""Reads the counts that some load generators, such as `vllm bench serve`, record in their results."""

from __future__ import annotations

import contextlib
import math
from typing import IO

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts
from synthaccept.errors import Place, Refusal
from synthaccept.evidence.reading import RESULT, Reading
from synthaccept.results import benchmark


def read(file: IO[bytes], name: str) -> list[Reading]:
    """Return a reading for each result in the file that has counts."""
    readings = []
    try:
        for row in benchmark.rows(file.read()):
            reading = read_row(row, name)
            if reading:
                readings.append(reading)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not a whole JSON result: {error}", Place(name), "leave it out") from error
    return readings


def read_row(row: object, name: str) -> Reading | None:
    """Return the counts in one result, or None if no injector finds sound ones there."""
    if not isinstance(row, dict):
        return None

    for injector in registry.every():
        with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):  # a field is missing or damaged
            counts = injector.read_result(row)
            if counts and _are_sound(counts):
                return Reading(name, RESULT, injector, counts)
    return None


def _are_sound(counts: Counts) -> bool:
    return all(0 <= value < math.inf for value in (counts.drafts, counts.accepted, *counts.positions))
