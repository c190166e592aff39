"""Finds the launch of each worker in a job's log, and reads whether its switch was on.

srtctl and the local launcher both log a launch as three lines:

    Starting decode worker 0 on node1
    Env: NAME=value ...
    Command: python3 -m ...
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.errors import Refusal
from synthaccept.evidence.reading import LAUNCH, Reading
from synthaccept.formats.command import Command
from synthaccept.model import PREFILL

LAUNCH_LINE = re.compile(
    rb"INFO(?:\]| \|) (?:"
    rb"Starting (?P<role>\w+) worker (?P<index>\d+)"
    rb"|Env: (?P<env>[^\r\n]*)"
    rb"|Command: (?P<command>[^\r\n]*[\r\n]?)"
    rb")"
)
"""Any of the three lines. It follows `[INFO]`, or `| INFO |` under srtctl's mock."""

ENV_ASSIGNMENT = re.compile(r"(?<!\S)(\w+)=(\S*)")
"""One `NAME=value` of an `Env:` line."""

LONGEST_COMMAND = 1 << 16
"""A command of more characters than this is not read."""


class LaunchParser:
    """Joins the three lines of each launch, which may lie in different chunks of the log."""

    def __init__(self, log_name: str, setup: ServerSetup) -> None:
        self._log_name = log_name
        self._setup = setup

        # What the lines since the last command have said.
        self._role: str | None = None
        self._worker_name = log_name
        self._env: dict[str, str] | None = None

        # Threads that start workers at the same time mix their lines, until all of those workers have started.
        self._workers_starting = 0
        self._lines_are_mixed = False

    def feed(self, lines: bytes) -> Iterator[Reading]:
        """Yield a reading for each launch that ends in these lines, and shows a generating worker's switch."""
        if b"INFO" not in lines or (b"INFO]" not in lines and b"INFO |" not in lines):  # much faster than the pattern
            return

        for line in LAUNCH_LINE.finditer(lines):
            if line["role"] is not None:
                self._start_launch(_decode(line["role"]), _decode(line["index"]))
            elif line["env"] is not None:
                self._env = dict(ENV_ASSIGNMENT.findall(_decode(line["env"])))
            else:
                reading = self._end_launch(_decode(line["command"]))
                if reading:
                    yield reading

    def _start_launch(self, role: str, index: str) -> None:
        self._role = role
        self._worker_name = f"{self._log_name} ({role} worker {index})"
        self._workers_starting += 1
        self._lines_are_mixed = self._workers_starting > 1

    def _end_launch(self, command: str) -> Reading | None:
        """Return the reading of the launch that this command ends, if it gives one, and get ready for the next."""
        reading = None
        if self._role != PREFILL and not self._lines_are_mixed and _is_whole(command):
            reading = _read_launch(self._worker_name, command, self._env, self._setup)

        self._role = None
        self._worker_name = self._log_name
        self._env = None
        self._workers_starting = max(self._workers_starting - 1, 0)
        if self._workers_starting == 0:
            self._lines_are_mixed = False
        return reading


def _decode(text: bytes) -> str:
    return text.decode(errors="replace")


def _is_whole(command: str) -> bool:
    """Return whether a command can be read to its end. One that has no line end was cut."""
    return len(command) <= LONGEST_COMMAND and command.endswith(("\r", "\n"))


def _read_launch(name: str, command: str, env: dict[str, str] | None, setup: ServerSetup) -> Reading | None:
    """Return what a launch asked of a generating worker, or None if it does not show that.

    `env` is None if the log has no `Env:` line for the launch.
    """
    config_files: list[str] = []  # those that the command names, which are noted and not opened
    try:
        worker = Command(shlex.split(command), env or {}, load=config_files.append).worker
        injector = registry.find(worker.engine)
        switch = injector.switch(worker)
        if injector.variables:
            shows_switch = env is not None and not (config_files and _is_forced_in_config_file(setup))
        else:
            # A switch among the arguments may stand in a config file, which the log does not show.
            shows_switch = not config_files or injector.speculation(worker) is not None
    except (Refusal, ValueError):
        return None  # it launches no engine, but the frontend or the benchmark

    if worker.role == PREFILL or not shows_switch:
        return None
    if switch and switch.length:
        counts = Counts(forced=True, asked=float(switch.length), rates=injector.forced_rates(worker))
        return Reading(name, LAUNCH, injector, counts)
    return Reading(name, LAUNCH, injector, Counts(forced=False))


def _is_forced_in_config_file(setup: ServerSetup) -> bool:
    """Return whether the recipe has the engine's own config file set the variable, over the environment."""
    switch = registry.switch_of(setup.worker) if setup.worker else None
    return switch is not None and switch.keys[0][0] == "args"
