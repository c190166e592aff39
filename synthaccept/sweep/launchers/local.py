"""The launcher that runs each job on this machine: a server on loopback, loaded at each concurrency in turn."""

from __future__ import annotations

import contextlib
import json
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.evidence.web import fetch
from synthaccept.formats.command import Command
from synthaccept.model import Change
from synthaccept.runs.server_template import ServerTemplate
from synthaccept.runs.stored import CANCELLED, DONE, FAILED, PLANNED, RUNNING
from synthaccept.sweep.launchers import processes
from synthaccept.sweep.launchers.interface import SWEEP_CANCELLED, Attempt, Launcher, Progress
from synthaccept.sweep.launchers.processes import HOST

# The defaults of a plan's `start_seconds`, `seconds` and `prompts`.
START_SECONDS = 1800
POINT_SECONDS = 3600
PROMPTS_PER_USER = 10


class LocalLauncher(Launcher):
    """It has no queue: a job runs to its end within `submit`, so there is never one to poll or to cancel."""

    file_name = ServerTemplate.file_name
    starting_status = RUNNING

    def submit(self, attempt: Attempt, env: Mapping[str, str]) -> Progress:
        try:
            _LocalJob(self.folder.job_file(attempt.job), attempt, env, self.folder.stop_file).run()
        except Refusal as refusal:
            return Progress(FAILED, refusal.cause)
        except _Stopped:
            return Progress(CANCELLED, SWEEP_CANCELLED)
        return Progress(DONE)

    def recover(self, attempt: Attempt) -> Progress:
        return Progress(PLANNED)  # its server ended with the run that was killed

    def poll(self, attempts: Sequence[Attempt]) -> dict[str, Progress]:
        return {}

    def cancel(self, attempts: Sequence[Attempt]) -> bool:
        return True


class _Stopped(Exception):
    """The sweep was cancelled, or the job contradicts its arm."""


class _LocalJob:
    """One server's life. A refusal from it is the reason that the job failed."""

    def __init__(self, command_file: Path, attempt: Attempt, inherited_env: Mapping[str, str], stop_file: Path) -> None:
        content = json.loads(command_file.read_text(encoding="utf-8"))
        server = content["server"]
        self._benchmark = content["benchmark"]
        self._start_seconds = int(server.get("start_seconds", START_SECONDS))
        self._output = attempt.folder
        self._server_log = attempt.folder / "server.log"
        self._stop_file = stop_file
        self._lookout = attempt.lookout
        self._next_look = 0.0
        self._is_serving = False

        self._port = processes.free_port()
        self._url = f"http://{HOST}:{self._port}"
        planned = Command(server["command"], server["env"], server.get("framework"))
        self._command = planned.after([Change(("args", "host"), HOST), Change(("args", "port"), self._port)])

        self._engine = registry.injector_of(self._command.worker)
        # An engine that has no load generator borrows another's.
        self._load_engine = next(engine for engine in (self._engine, *registry.every()) if engine.bench_command)
        self._env = {**inherited_env, **self._load_engine.quiet_env, **self._engine.quiet_env, **self._command.env}

    def run(self) -> None:
        self._log_launch()
        with processes.process_group(self._command.argv, self._env, self._server_log) as server:
            self._wait_until(lambda: self._is_ready(server), server, self._start_seconds, "starting the server")
            served_model = self._served_model() or ""
            self._send_first_request(served_model)

            self._is_serving = True
            self._next_look = 0.0
            self._scrape("before")
            for concurrency in self._benchmark["concurrencies"]:
                self._measure(server, served_model, int(concurrency))

    def _log_launch(self) -> None:
        """Write down the command and its switch variables as srtctl logs them, for `verify` to read."""
        names = sorted(name for name in self._env if name in self._engine.variables)
        variables = " ".join(f"{name}={self._env[name]}" for name in names)
        text = f"[INFO] Env: {variables}\n[INFO] Command: {shlex.join(self._command.argv)}\n"
        (self._output / "launch.log").write_text(text, encoding="utf-8")

    def _is_ready(self, server: subprocess.Popen[bytes]) -> bool:
        return processes.listens(server.pid, self._port) and bool(self._served_model())

    def _served_model(self) -> str | None:
        try:
            listing = json.loads(fetch(f"{self._url}/v1/models"))
            return str(listing["data"][0]["id"])
        except (Refusal, ValueError, LookupError, TypeError):
            return None

    def _send_first_request(self, served_model: str) -> None:
        """Make the server generate. It can report itself healthy, and still die at its first forced step."""
        request = {"model": served_model, "prompt": "Hello", "max_tokens": 8, "temperature": 0}
        try:
            fetch(f"{self._url}/v1/completions", self._start_seconds, request)
        except Refusal as refusal:
            cause = f"the server failed its first request (see {self._server_log}): {refusal.cause}"
            raise Refusal(cause) from refusal

    def _measure(self, server: subprocess.Popen[bytes], served_model: str, concurrency: int) -> None:
        log = self._output / f"bench-c{concurrency}.log"
        seconds = int(self._benchmark.get("seconds", POINT_SECONDS))
        with processes.process_group(self._load_command(served_model, concurrency), self._env, log) as load:
            self._wait_until(lambda: load.poll() is not None, server, seconds, f"concurrency {concurrency}")

        self._scrape(f"after-c{concurrency}")
        if load.returncode:
            raise Refusal(f"the load generator ended with status {load.returncode} (see {log})")

    def _load_command(self, served_model: str, concurrency: int) -> list[str]:
        """Return the words of the injector's `bench_command` with their fields filled in, and then the plan's own."""
        fields = {
            "host": HOST,
            "port": self._port,
            "model": next(iter(self._command.variant.models), served_model),
            "served": served_model,
            "isl": self._benchmark["isl"],
            "osl": self._benchmark["osl"],
            "concurrency": concurrency,
            "prompts": self._benchmark.get("prompts", PROMPTS_PER_USER * concurrency),
            "folder": self._output,
            "result": f"result-c{concurrency}.json",
        }
        words = [word.format(**fields) for word in self._load_engine.bench_command.split()]
        return words + [str(word) for word in self._benchmark.get("args", [])]

    def _scrape(self, moment: str) -> None:
        with contextlib.suppress(Refusal):  # the log may still hold evidence
            (self._output / f"metrics-{moment}.txt").write_bytes(fetch(self._url + self._engine.metrics_path))

    def _contradicts_its_arm(self) -> bool:
        """Take a look, if mismatched jobs are to be stopped and one is due."""
        if self._lookout is None or time.monotonic() < self._next_look:
            return False

        self._next_look = time.monotonic() + self._lookout.seconds
        if self._is_serving:  # until then, the port is not known to be the server's
            self._scrape("live")
        return self._lookout.finds_mismatch()

    def _wait_until(
        self, condition: Callable[[], bool], server: subprocess.Popen[bytes], seconds: int, activity: str
    ) -> None:
        """Wait for a condition, unless the job is stopped, the server ends, or the time is up."""
        deadline = time.monotonic() + seconds
        while not condition():
            if self._stop_file.exists() or self._contradicts_its_arm():
                raise _Stopped
            if server.poll() is not None:
                raise Refusal(f"the server ended with status {server.returncode} (see {self._server_log})")
            if time.monotonic() > deadline:
                raise Refusal(f"{activity} took over {seconds} s")
            time.sleep(0.2)
