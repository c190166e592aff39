"""Runs one job on this machine: a server on loopback, loaded at each concurrency."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.evidence.web import fetch
from synthaccept.formats.command import Command
from synthaccept.model import Change

HOST = "127.0.0.1"
GRACE_SECONDS = 20


class Stopped(Exception):
    """The sweep was cancelled."""


def run(command_file: Path, output: Path, inherited: Mapping[str, str], stopping: Callable[[], bool]) -> None:
    """A refusal is the reason that the job failed."""
    content = json.loads(command_file.read_text(encoding="utf-8"))
    server, load = content["server"], content["benchmark"]
    port = free_port()
    command = Command(server["command"], server["env"], server.get("framework"))
    command = command.after([Change(("args", "host"), HOST), Change(("args", "port"), port)])
    injector = registry.find(command.worker.engine)
    client = next(each for each in (injector, *registry.every()) if each.bench_command)
    env = {**inherited, **client.quiet_env, **injector.quiet_env, **command.env}
    shown = " ".join(f"{name}={env[name]}" for name in sorted(env) if name in injector.variables)
    launch = f"[INFO] Env: {shown}\n[INFO] Command: {shlex.join(command.argv)}\n"  # as srtctl logs them
    (output / "launch.log").write_text(launch, encoding="utf-8")
    url = f"http://{HOST}:{port}"

    def scrape(name: str) -> None:
        with contextlib.suppress(Refusal):  # the log may still have evidence
            (output / f"metrics-{name}.txt").write_bytes(fetch(url + injector.metrics_path))

    with process_group(command.argv, env, output / "server.log") as process:

        def wait_until(done: Callable[[], object], seconds: int, what: str) -> None:
            deadline = time.monotonic() + seconds
            while not done():
                if stopping():
                    raise Stopped
                if process.poll() is not None:
                    raise Refusal(f"the server ended with status {process.returncode} (see {output / 'server.log'})")
                if time.monotonic() > deadline:
                    raise Refusal(f"{what} took over {seconds} s")
                time.sleep(0.2)

        start_seconds = int(server.get("start_seconds", 1800))
        wait_until(lambda: listens(process.pid, port) and _served_model(url), start_seconds, "starting the server")
        model = _served_model(url) or ""
        try:  # a server can report itself healthy, and die at its first forced step
            fetch(
                f"{url}/v1/completions",
                start_seconds,
                {"model": model, "prompt": "Hello", "max_tokens": 8, "temperature": 0},
            )
        except Refusal as refusal:
            raise Refusal(
                f"the server failed its first request (see {output / 'server.log'}): {refusal.cause}"
            ) from refusal
        scrape("before")
        for concurrency in map(int, load["concurrencies"]):
            point = {"isl": load["isl"], "osl": load["osl"], "prompts": load.get("prompts", 10 * concurrency)}
            point |= {"host": HOST, "port": port, "concurrency": concurrency, "served": model, "folder": output}
            point |= {"model": next(iter(command.variant.models), model), "result": f"result-c{concurrency}.json"}
            words = [word.format(**point) for word in client.bench_command.split()]
            words += map(str, load.get("args", []))
            log = output / f"bench-c{concurrency}.log"
            with process_group(words, env, log) as bench:
                wait_until(
                    lambda: bench.poll() is not None, int(load.get("seconds", 3600)), f"concurrency {concurrency}"
                )
            scrape(f"after-c{concurrency}")
            if bench.returncode:
                raise Refusal(f"the load generator ended with status {bench.returncode} (see {log})")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _served_model(url: str) -> str | None:
    try:
        return str(json.loads(fetch(f"{url}/v1/models"))["data"][0]["id"])
    except (Refusal, ValueError, LookupError, TypeError):
        return None


def listens(session: int, port: int) -> bool:
    """Whether the socket on this port belongs to our server. Another program could have taken the port."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"}
    for process in glob.glob("/proc/[0-9]*") if sockets else ():
        with contextlib.suppress(OSError):
            ours = os.getsid(int(os.path.basename(process))) == session
            if ours and any(os.readlink(link) in sockets for link in glob.glob(f"{process}/fd/*")):
                return True
    return False


@contextlib.contextmanager
def process_group(argv: Sequence[str], env: Mapping[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A process group that ends with the block, or with this process even if that is killed."""
    try:
        with open(log, "wb") as file:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=env, start_new_session=True
            )
    except OSError as error:
        raise Refusal(f"cannot start {argv[0]}: {error.strerror}") from error
    watcher = [
        "sh",
        "-c",
        'read -r _; kill -s KILL -- "-$0"',
        str(process.pid),
    ]  # it acts when our end of the pipe closes
    with process, subprocess.Popen(watcher, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True):
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(GRACE_SECONDS)
