"""Runs `srtctl apply` for an attempt, and finds out from what it left whether Slurm got a job.

A kill at any moment loses no job and repeats none. The runner saves its intent first. srtctl then runs in a session
of its own, writing to files and holding a lock, so it outlives the runner and a later one can wait for it.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from synthaccept.sweep.launchers.interface import Unanswered

APPLY_SECONDS = 600
ORPHAN_SECONDS = 30
"""How long an sbatch that has outlived its srtctl is waited for."""

LOG = "srtctl.log"
PID_FILE = "srtctl.pid"
PRINTED_ID = r'"slurm_job_id": *"?(?P<in_json>\d+)|Job (?P<in_text>\d+) submitted'
OVERRAN = "srtctl was killed, since it did not end in time"
NO_REPLY = (
    "Socket timed out",
    "Zero Bytes were transmitted or received",
    "Unable to contact slurm controller (receive failure)",
    OVERRAN,
)
"""The errors after which the request may have reached the controller. All but the last are sbatch's, as of 22.05."""


def run_detached(command: list[str], folder: Path, env: Mapping[str, str]) -> None:
    """Run srtctl such that it outlives this process, with its log and its process id in the attempt's folder."""
    with_pid_file = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(folder / PID_FILE), *command]
    with open(folder / LOG, "ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)  # the lock belongs to the open file, which srtctl inherits
        process = subprocess.Popen(
            with_pid_file,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**env, "COLUMNS": "10000"},  # or else srtctl wraps its lines
            start_new_session=True,
        )

    try:
        process.wait(APPLY_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        with open(folder / LOG, "a", encoding="utf-8") as log_text:
            log_text.write(f"\n{OVERRAN}\n")


def has_begun(folder: Path) -> bool:
    """Return whether srtctl may have been started for the attempt in this folder."""
    return (folder / LOG).exists()


def reported_id(folder: Path) -> str | None:
    """Return the id that srtctl got from sbatch. Without one, Slurm may have the job all the same."""
    with open(folder / LOG, "ab") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Unanswered("an earlier srtctl is still submitting") from error

    # After sbatch, srtctl makes a folder named for the id, and then prints the id. It may be killed before either.
    printed = re.search(PRINTED_ID, _log_text(folder))
    if printed:
        return printed["in_json"] or printed["in_text"]
    for path in folder.iterdir():
        if path.name.isdecimal():
            return path.name
    return None


def await_orphans(folder: Path) -> None:
    """Wait for srtctl's process group to end. An sbatch can outlive a killed srtctl, and does not hold its lock."""
    deadline = time.monotonic() + ORPHAN_SECONDS
    with contextlib.suppress(OSError, ValueError):
        group = int((folder / PID_FILE).read_text())
        while time.monotonic() < deadline:
            os.killpg(group, 0)  # this sends no signal, and raises once the group is gone
            time.sleep(0.1)


def seconds_without_reply(folder: Path) -> float | None:
    """Return how long ago the wait for the controller's reply was given up, or None if it did not end that way."""
    text = _log_text(folder)
    if not any(error in text for error in NO_REPLY):
        return None
    return time.time() - (folder / LOG).stat().st_mtime


def complaint(folder: Path) -> str:
    """Return why there is no job: sbatch's errors, or else srtctl's last line."""
    lines = [line.strip() for line in _log_text(folder).splitlines() if line.strip()]
    telling = [line for line in lines if "sbatch: error" in line] or lines[-1:]
    return f"{' '.join(telling)[:300]} (see {folder / LOG})"


def _log_text(folder: Path) -> str:
    return (folder / LOG).read_text(encoding="utf-8", errors="replace")
