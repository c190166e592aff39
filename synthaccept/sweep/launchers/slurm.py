"""Questions to Slurm. Each costs a fixed number of calls, and None means that Slurm did not answer."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple

ANSWER_SECONDS = 60
BAD_ENDS = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE")
"""The final states of a job other than COMPLETED."""


class SlurmJob(NamedTuple):
    state: str
    name: str = ""
    exit_code: str = ""


def queue() -> dict[str, SlurmJob] | None:
    """Return this user's jobs by id, with those that ended in the last minutes."""
    listing = _ask("squeue", "-h", "-a", "-t", "all", "-u", str(os.getuid()), "-o", "%i %T %j")
    if listing is None:
        return None

    jobs = {}
    for line in listing.splitlines():
        columns = line.split(maxsplit=2)
        if len(columns) >= 2:
            job_id, *state_and_name = columns
            jobs[_whole_job(job_id)] = SlurmJob(*state_and_name)
    return jobs


def history(ids: Collection[str]) -> dict[str, SlurmJob]:
    """Return how jobs ended, by id: from accounting or, on a cluster without it, from the job completion log."""
    if not ids:
        return {}
    arguments = ("-n", "-P", "-o", "jobid,state,exitcode", "-j", ",".join(ids))
    listing = _ask("sacct", "-X", *arguments) or _ask("sacct", "-c", *arguments) or ""

    jobs = {}
    for line in listing.splitlines():
        columns = line.split("|")
        if len(columns) >= 3:
            job_id, state, exit_code = columns[:3]
            state_word, _, _ = state.partition(" ")  # as in "CANCELLED by 1000"
            jobs[_whole_job(job_id)] = SlurmJob(state_word, exit_code=exit_code)
    return jobs


def detail(job_id: str, field: str) -> str | None:
    """Return one field of one job, whoever's it is. It is empty if Slurm does not know the job."""
    shown = _ask("scontrol", "show", "job", job_id, harmless_error=b"Invalid job id")
    if shown is None:
        return None
    match = re.search(rf"\b{field}=(\S*)", shown)
    return match[1] if match else ""


def cancel(ids: Collection[str]) -> bool:
    """Cancel jobs, and return whether Slurm took the request."""
    return not ids or _ask("scancel", *ids) is not None


def _ask(*command: str, harmless_error: bytes | None = None) -> str | None:
    """Return a Slurm command's output, or None if it failed with anything but the harmless error."""
    # A user's SQUEUE_STATES or SACCT_FORMAT would hide jobs, or change the columns.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SACCT_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, capture_output=True, timeout=ANSWER_SECONDS, env=env, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired):
        return None

    if done.returncode == 0 or (harmless_error and harmless_error in done.stderr):
        return done.stdout.decode(errors="replace")
    return None


def _whole_job(listed_id: str) -> str:
    """Return a job's own id. A heterogeneous job is listed by component, as `123+0`, `123+1` and so on."""
    return listed_id.strip().removesuffix("+0")
