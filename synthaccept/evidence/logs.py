"""Reads a server's log in chunks of whole lines, so that a log of any size takes little memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.evidence.launches import LaunchParser
from synthaccept.evidence.reading import LOG, Reading

CHUNK_BYTES = 1 << 20
"""How much of a log is read at a time."""

COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*m")
"""A terminal's escape sequence for a colour, which can stand in the middle of a line of statistics."""


def read(file: IO[bytes], name: str, setup: ServerSetup) -> list[Reading]:
    """Return a reading for each launch in a log, and then one with the counts of each engine that wrote to it."""
    readings: list[Reading] = []
    launch_parser = LaunchParser(name)
    totals: dict[Injector, Counts] = {}
    memory: dict[str, Any] = {}  # what the injectors carry from one chunk to the next

    for chunk in _chunks_of_lines(file):
        lines = _without_colours(chunk)
        for injector in _possible_engines(totals):
            if any(marker in lines for marker in injector.log_markers):
                counts = injector.read_log(lines, setup, memory) or Counts()
                totals[injector] = totals.get(injector, Counts()).plus(counts)
        readings += launch_parser.feed(lines)

    for injector, counts in totals.items():
        readings.append(Reading(name, LOG, injector, counts))
    return readings


def _chunks_of_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the file in pieces that end where a line ends."""
    unfinished_line = b""
    while chunk := file.read(CHUNK_BYTES):
        end = chunk.rfind(b"\n") + 1
        if end == 0:  # a line longer than a chunk is no engine's statistics, so it may be cut
            end = len(chunk)
        yield unfinished_line + chunk[:end]
        unfinished_line = chunk[end:]
    yield unfinished_line


def _without_colours(lines: bytes) -> bytes:
    if b"\x1b" not in lines:  # this test is much faster than the pattern
        return lines
    return COLOUR_CODE.sub(b"", lines)


def _possible_engines(totals: Mapping[Injector, Counts]) -> Sequence[Injector]:
    """Return the injectors whose markers are still worth searching for.

    A log is written by one engine, so once that has counted drafts, the other engines are ruled out.
    """
    with_drafts = [injector for injector, counts in totals.items() if counts.drafts]
    return with_drafts or registry.every()
