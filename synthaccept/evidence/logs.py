"""Counts and launch commands from a log, read in chunks of whole lines."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import IO, Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Refusal
from synthaccept.evidence.reading import LAUNCH, LOG, Reading
from synthaccept.formats.command import Command
from synthaccept.model import PREFILL

CHUNK = 1 << 20
LONGEST_COMMAND = 1 << 16
COLOUR = rb"\x1b\[[0-9;]*m"
LAUNCH_LINE = rb"INFO(?:\]| \|) (?:Starting (\w+) worker (\d+)|Env: ([^\r\n]*)|Command: ([^\r\n]*[\r\n]?))"
"""What srtctl and the local launcher log for each worker: after `[INFO]`, or `| INFO |` under srtctl's mock."""


def read(file: IO[bytes], name: str, run: ServerSetup) -> Iterator[Reading]:
    totals: dict[Injector, Counts] = {}
    memory: dict[str, Any] = {}
    launches = _Launches(name)
    for lines in _chunks(file):
        if b"\x1b" in lines:
            lines = re.sub(COLOUR, b"", lines)
        # One log is one engine's, so once that is known the others' markers need no search.
        for injector in [each for each in totals if totals[each].drafts] or registry.every():
            if any(marker in lines for marker in injector.log_markers):
                counts = injector.read_log(lines, run, memory) or Counts()
                totals[injector] = totals.get(injector, Counts()).plus(counts)
        if b"INFO]" in lines or b"INFO |" in lines:
            yield from launches.read(lines)
    yield from (Reading(name, LOG, injector, counts) for injector, counts in totals.items())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := file.read(CHUNK):
        end = chunk.rfind(b"\n") + 1 or len(chunk)  # a line longer than a chunk is no engine's statistics
        yield rest + chunk[:end]
        rest = chunk[end:]
    yield rest


class _Launches:
    """Joins the three lines of each launch, which may lie in different chunks."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.worker: tuple[str, str] | None = None
        self.env: dict[str, str] | None = None
        self.starting = 0
        self.mixed = False
        """Threads that start workers at once mix their lines, until all of them have started."""

    def read(self, lines: bytes) -> Iterator[Reading]:
        for found in re.finditer(LAUNCH_LINE, lines):
            role, index, env, words = (
                None if part is None else part.decode(errors="replace") for part in found.groups()
            )
            if role:
                self.worker = role, f"{self.name} ({role} worker {index})"
                self.starting += 1
                self.mixed = self.starting > 1
            elif env is not None:
                self.env = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", env))
            else:
                role, label = self.worker or ("", self.name)
                if words and role != PREFILL and not self.mixed:
                    yield from _launch(label, words, self.env)
                self.worker = self.env = None
                self.starting = max(self.starting - 1, 0)
                self.mixed = self.mixed and self.starting > 0


def _launch(label: str, words: str, variables: dict[str, str] | None) -> Iterator[Reading]:
    if len(words) > LONGEST_COMMAND or not words.endswith(("\r", "\n")):  # or it was cut
        return
    unread: list[str] = []
    try:
        worker = Command(shlex.split(words), variables or {}, load=unread.append).worker
        injector = registry.find(worker.engine)
        switch = injector.switch(worker)
        # A switch among the arguments may stand in a config file, which the log does not show.
        shown = variables is not None if injector.variables else not unread or injector.speculation(worker)
    except (Refusal, ValueError):
        return  # the frontend, or the benchmark
    if worker.role != PREFILL and shown:
        asked = float(switch.length) if switch and switch.length else None
        yield Reading(label, LAUNCH, injector, Counts(forced=asked is not None, asked=asked))
