"""Submits one job with `srtctl apply`, such that a kill at any moment loses no job and repeats none.

The runner saves its intent first. srtctl then runs in a session of its own, writing to files and holding a lock, so
it outlives the runner and a later one can wait for it. The id is whatever `recover` finds afterwards.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from synthaccept.errors import Refusal
from synthaccept.results import job_folder as jobfolder
from synthaccept.sweep.launchers import slurm

APPLY_SECONDS = 600
ORPHAN_SECONDS = 30
LOG = "srtctl.log"


class Unanswered(Exception):
    """Whether the job was submitted cannot be told yet."""


@functools.cache
def json_flag() -> list[str]:
    """Older branches have none."""
    for program in ("srtctl", "squeue"):
        if not shutil.which(program):
            raise Refusal(f"{program} is not on PATH", way_out="run this on a login node, in srtctl's environment")
    try:
        shown = subprocess.run(
            ["srtctl", "apply", "--help"], capture_output=True, timeout=APPLY_SECONDS, stdin=subprocess.DEVNULL
        )
    except subprocess.TimeoutExpired as error:
        raise Refusal(f"`srtctl apply --help` did not end in {APPLY_SECONDS} s") from error
    return ["--json"] * (b"--json" in shown.stdout)


def apply(recipe: Path, attempt: Path, extra: Sequence[str], env: Mapping[str, str]) -> None:
    command = ["srtctl", "apply", "-f", str(recipe), "-o", str(attempt), *json_flag(), *extra]
    with open(attempt / LOG, "ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)  # it belongs to the open file, which srtctl inherits
        process = subprocess.Popen(
            ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(attempt / "srtctl.pid"), *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**env, "COLUMNS": "10000"},  # or else it wraps its lines
            start_new_session=True,
        )
    try:
        process.wait(APPLY_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def printed_id(attempt: Path) -> str | None:
    found = re.search(r'"slurm_job_id": *"?(\d+)|Job (\d+) submitted', _log(attempt))
    return found[1] or found[2] if found else None


def complaint(attempt: Path) -> str:
    lines = [line.strip() for line in _log(attempt).splitlines() if line.strip()]
    telling = [line for line in lines if "sbatch: error" in line] or lines[-1:]
    return f"srtctl submitted nothing: {' '.join(telling)[:300]} (see {attempt / LOG})"


def recover(name: str, recipe: Path, attempt: Path) -> str | None:
    """The id that an attempt got, or None if it is certain that it got none."""
    if not (attempt / LOG).exists():
        return None
    with open(attempt / LOG, "ab") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Unanswered("an earlier srtctl is still submitting") from error
    found = printed_id(attempt) or next((path.name for path in attempt.iterdir() if path.name.isdecimal()), None)
    if not found:
        _await_orphans(attempt)
        found = _in_queue(name, attempt)
    if found:  # srtctl makes these only after sbatch returns, and the job cannot start without them
        (attempt / found / "logs").mkdir(parents=True, exist_ok=True)
        if not (attempt / found / "config.yaml").exists():
            shutil.copyfile(recipe, attempt / found / "config.yaml")
    return found


def _log(attempt: Path) -> str:
    return (attempt / LOG).read_text(encoding="utf-8", errors="replace")


def _await_orphans(attempt: Path) -> None:
    """An sbatch can outlive a killed srtctl, and does not hold its lock."""
    deadline = time.monotonic() + ORPHAN_SECONDS
    with contextlib.suppress(OSError, ValueError):
        group = int((attempt / "srtctl.pid").read_text())
        while time.monotonic() < deadline:
            os.killpg(group, 0)
            time.sleep(0.1)


def _in_queue(name: str, attempt: Path) -> str | None:
    queue = slurm.queue()
    if queue is None:
        raise Unanswered("squeue does not answer")
    for job_id in (job_id for job_id, entry in queue.items() if entry.name == name):
        path = slurm.detail(job_id, "StdOut")  # other attempts, and other run folders, use the same name
        if path is None:
            raise Unanswered("scontrol does not answer")
        if not path or f"{attempt}/" in path or f"{attempt.resolve()}/" in path:
            return job_id
    return None


def closing_line(output: Path) -> slurm.Entry | None:
    """How the job's own log ends, for when Slurm has forgotten the job."""
    code = jobfolder.exit_code(output)
    return None if code is None else slurm.Entry("FAILED", exit_code=str(code)) if code else slurm.Entry("COMPLETED")
