"""The launcher that submits each job to Slurm with `srtctl apply`.

A kill at any moment loses no job and repeats none. The runner saves its intent first. srtctl then runs in a session
of its own, writing to files and holding a lock, so it outlives the runner and a later one can wait for it. The job's
id is whatever `_submitted_id` finds afterwards.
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

from synthaccept.errors import Place, Refusal
from synthaccept.results import job_folder
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.recipe_template import RecipeTemplate
from synthaccept.runs.stored import CANCELLED, DONE, FAILED, PLANNED, QUEUED, RUNNING, SUBMITTING
from synthaccept.sweep.launchers import slurm
from synthaccept.sweep.launchers.interface import Attempt, Launcher, Progress, Unanswered
from synthaccept.sweep.launchers.slurm import SlurmJob

APPLY_SECONDS = 600
ORPHAN_SECONDS = 30
"""How long an sbatch that has outlived its srtctl is waited for."""
MISSING_SECONDS = 60
"""How long after its submission a job may still be unknown to Slurm."""

LOG = "srtctl.log"
PID_FILE = "srtctl.pid"
PRINTED_ID = r'"slurm_job_id": *"?(?P<in_json>\d+)|Job (?P<in_text>\d+) submitted'
ENDINGS = {"TIMEOUT": "timed out", "OUT_OF_MEMORY": "ran out of memory", "CANCELLED": "was cancelled"}


class SrtctlLauncher(Launcher):
    file_name = RecipeTemplate.file_name
    starting_status = SUBMITTING

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self._extra_arguments = folder.index().srtctl_args

    def check_ready(self) -> None:
        _has_json_flag()  # which refuses if srtctl or Slurm is missing
        if re.search(r"[:\s]", str(self.folder.path)):
            cause = "srtctl cannot take a path with a colon, nor its batch script one with a space"
            raise Refusal(cause, Place(str(self.folder.path)), "move the run folder")

    def submit(self, attempt: Attempt, env: Mapping[str, str]) -> Progress:
        command = ["srtctl", "apply", "-f", str(self.folder.job_file(attempt.job)), "-o", str(attempt.folder)]
        if _has_json_flag():
            command.append("--json")
        _run_detached([*command, *self._extra_arguments], attempt.folder, env)

        progress = self.recover(attempt)
        if progress.status == PLANNED:
            return Progress(FAILED, _complaint(attempt.folder))
        return progress

    def recover(self, attempt: Attempt) -> Progress:
        slurm_id = _submitted_id(attempt)
        if slurm_id is None:
            return Progress(PLANNED)

        # srtctl makes these only after sbatch has returned, and the job cannot start without them.
        output = attempt.folder / slurm_id
        (output / "logs").mkdir(parents=True, exist_ok=True)
        if not (output / "config.yaml").exists():
            shutil.copyfile(self.folder.job_file(attempt.job), output / "config.yaml")
        return Progress(QUEUED, scheduler_id=slurm_id)

    def poll(self, attempts: Sequence[Attempt]) -> dict[str, Progress]:
        by_id = {str(attempt.state.slurm_id): attempt for attempt in attempts}
        queue = _queue()
        # The queue forgets a job soon after its end, and shows no exit code.
        history = slurm.history([job_id for job_id in by_id if _needs_history(queue.get(job_id))])

        progress = {}
        for job_id, attempt in by_id.items():
            seen = queue.get(job_id) or history.get(job_id) or self._unlisted_job(attempt, job_id)
            if seen:
                exit_code = history.get(job_id, seen).exit_code
                progress[attempt.job.name] = _progress(seen.state, exit_code)
        return progress

    def cancel(self, attempts: Sequence[Attempt]) -> bool:
        return slurm.cancel([str(attempt.state.slurm_id) for attempt in attempts])

    def _unlisted_job(self, attempt: Attempt, job_id: str) -> SlurmJob | None:
        """Return what can be learned of a job that is in neither listing, or None if it is too early to say."""
        exit_code = job_folder.exit_code(self.folder.output(attempt.job, attempt.state))
        if exit_code == 0:
            return SlurmJob("COMPLETED")
        if exit_code is not None:
            return SlurmJob("FAILED", exit_code=str(exit_code))

        # Only Slurm's own word makes a job lost, since it may be another user's, or left out of one listing.
        last_change = self.folder.state_file(attempt.job).stat().st_mtime
        if time.time() - last_change <= MISSING_SECONDS:
            return None
        state = slurm.detail(job_id, "JobState")
        return None if state is None else SlurmJob(state)


def _needs_history(listed: SlurmJob | None) -> bool:
    return listed is None or listed.state in slurm.BAD_ENDS


def _progress(slurm_state: str, exit_code: str) -> Progress:
    """Return a job's progress for its state in Slurm, which is empty if Slurm does not know the job."""
    if not slurm_state:
        return Progress(FAILED, "Slurm no longer knows the job, and its log has no closing line")
    if slurm_state == "PENDING":
        return Progress(QUEUED)
    if slurm_state == "COMPLETED":
        return Progress(DONE)
    if slurm_state not in slurm.BAD_ENDS:
        return Progress(RUNNING)

    if slurm_state in ENDINGS:
        ending = ENDINGS[slurm_state]
    elif exit_code:
        ending = f"ended with exit code {exit_code}"
    else:
        ending = "ended"
    status = CANCELLED if slurm_state == "CANCELLED" else FAILED
    return Progress(status, f"it {ending} ({slurm_state})")


@functools.cache
def _has_json_flag() -> bool:
    """Return whether this srtctl has `apply --json`, which older branches lack."""
    for program in ("srtctl", "squeue"):
        if not shutil.which(program):
            raise Refusal(f"{program} is not on PATH", way_out="run this on a login node, in srtctl's environment")

    command = ["srtctl", "apply", "--help"]
    try:
        shown = subprocess.run(command, capture_output=True, timeout=APPLY_SECONDS, stdin=subprocess.DEVNULL)
    except subprocess.TimeoutExpired as error:
        raise Refusal(f"`srtctl apply --help` did not end in {APPLY_SECONDS} s") from error
    return b"--json" in shown.stdout


def _run_detached(command: list[str], folder: Path, env: Mapping[str, str]) -> None:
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


def _submitted_id(attempt: Attempt) -> str | None:
    """Return the id that an attempt got, or None if it is certain that it got none."""
    if not (attempt.folder / LOG).exists():
        return None
    with open(attempt.folder / LOG, "ab") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Unanswered("an earlier srtctl is still submitting") from error

    # After sbatch, srtctl makes a folder named for the id, and then prints the id. It may be killed before either.
    printed = re.search(PRINTED_ID, _log_text(attempt.folder))
    if printed:
        return printed["in_json"] or printed["in_text"]
    for path in attempt.folder.iterdir():
        if path.name.isdecimal():
            return path.name
    _await_orphans(attempt.folder)
    return _id_in_queue(attempt)


def _await_orphans(folder: Path) -> None:
    """Wait for srtctl's process group to end. An sbatch can outlive a killed srtctl, and does not hold its lock."""
    deadline = time.monotonic() + ORPHAN_SECONDS
    with contextlib.suppress(OSError, ValueError):
        group = int((folder / PID_FILE).read_text())
        while time.monotonic() < deadline:
            os.killpg(group, 0)  # this sends no signal, and raises once the group is gone
            time.sleep(0.1)


def _id_in_queue(attempt: Attempt) -> str | None:
    for job_id, listed in _queue().items():
        if listed.name != attempt.job.name:
            continue
        # Other attempts, and other run folders, use the same name. The log's path tells them apart.
        log_path = slurm.detail(job_id, "StdOut")
        if log_path is None:
            raise Unanswered("scontrol does not answer")
        if not log_path or f"{attempt.folder}/" in log_path or f"{attempt.folder.resolve()}/" in log_path:
            return job_id
    return None


def _queue() -> dict[str, SlurmJob]:
    queue = slurm.queue()
    if queue is None:
        raise Unanswered("squeue does not answer")
    return queue


def _complaint(folder: Path) -> str:
    """Return why nothing was submitted: sbatch's errors, or else srtctl's last line."""
    lines = [line.strip() for line in _log_text(folder).splitlines() if line.strip()]
    telling = [line for line in lines if "sbatch: error" in line] or lines[-1:]
    return f"srtctl submitted nothing: {' '.join(telling)[:300]} (see {folder / LOG})"


def _log_text(folder: Path) -> str:
    return (folder / LOG).read_text(encoding="utf-8", errors="replace")
