"""Counts and launch commands from a log, read in chunks of whole lines."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import IO, Any

from synthaccept import registry
from synthaccept.counts import Counts, Run
from synthaccept.errors import Refusal
from synthaccept.evidence.reading import LAUNCH, LOG, Reading
from synthaccept.formats.command import Command
from synthaccept.injector import Injector
from synthaccept.model import PREFILL

CHUNK = 1 << 20
LONGEST_COMMAND = 1 << 16
COLOUR = rb"\x1b\[[0-9;]*m"
LAUNCH_LINE = rb"INFO(?:\]| \|) (?:Starting (\w+) worker (\d+)|Env: ([^\r\n]*)|Command: ([^\r\n]*[\r\n]?))"
"""What srtctl and the local launcher log for each worker: after `[INFO]`, or `| INFO |` under srtctl's mock."""


def read(file: IO[bytes], name: str, run: Run) -> Iterator[Reading]:
    totals: dict[Injector, Counts] = {}
    memory: dict[str, Any] = {}
    for lines in _chunks(file):
        if b"\x1b" in lines:
            lines = re.sub(COLOUR, b"", lines)
        # One log is one engine's, so once that is known the others' markers need no search.
        for injector in [each for each in totals if totals[each].drafts] or registry.every():
            if any(marker in lines for marker in injector.log_markers):
                counts = injector.read_log(lines, run, memory) or Counts()
                totals[injector] = totals.get(injector, Counts()).plus(counts)
        if b"INFO]" in lines or b"INFO |" in lines:
            yield from _launches(lines, name, memory)
    yield from (Reading(name, LOG, injector, counts) for injector, counts in totals.items())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := file.read(CHUNK):
        end = chunk.rfind(b"\n") + 1 or len(chunk)  # a line longer than a chunk is no engine's statistics
        yield rest + chunk[:end]
        rest = chunk[end:]
    yield rest


def _launches(lines: bytes, name: str, memory: dict[str, Any]) -> Iterator[Reading]:
    for found in re.finditer(LAUNCH_LINE, lines):
        role, index, env, words = (part and part.decode(errors="replace") for part in found.groups())
        if role:
            memory["worker"] = role, f"{name} ({role} worker {index})"
            memory["starting"] = memory.get("starting", 0) + 1
            memory["mixed"] = memory["starting"] > 1  # threads that start workers at once mix their lines
        elif env is not None:
            memory["env"] = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", env or ""))
        else:
            (role, label), variables = memory.pop("worker", ("", name)), memory.pop("env", None)
            mixed, memory["starting"] = memory.get("mixed"), max(memory.get("starting", 0) - 1, 0)
            memory["mixed"] = mixed and memory["starting"]
            if not words or len(words) > LONGEST_COMMAND or not words.endswith(("\r", "\n")):  # or it was cut
                continue
            unread: list[str] = []
            try:
                worker = Command(shlex.split(words), variables or {}, load=unread.append).worker
                injector = registry.find(worker.engine)
                switch = injector.switch(worker)
                # A switch among the arguments may stand in a config file, which the log does not show.
                shown = variables is not None if injector.variables else not unread or injector.speculation(worker)
            except (Refusal, ValueError):
                continue  # the frontend, or the benchmark
            if PREFILL not in (role, worker.role) and shown and not mixed:
                asked = float(switch.length) if switch and switch.length else None
                yield Reading(label, LAUNCH, injector, Counts(forced=asked is not None, asked=asked))
