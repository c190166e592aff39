"""Questions to Slurm. Each costs a fixed number of calls, and None means that Slurm did not answer."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple

SECONDS = 60
ENDED = (
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
)


class Entry(NamedTuple):
    state: str
    name: str = ""
    exit_code: str = ""


def _ask(*command: str, harmless: bytes | None = None) -> str | None:
    # A user's SQUEUE_STATES or SACCT_FORMAT would hide jobs, or change the columns.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SACCT_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS, env=env, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return (
        done.stdout.decode(errors="replace") if not done.returncode or (harmless and harmless in done.stderr) else None
    )


def _job_id(text: str) -> str:
    return text.strip().removesuffix("+0")  # a heterogeneous job is listed by component


def queue() -> dict[str, Entry] | None:
    """This user's jobs, with those that ended in the last minutes."""
    listing = _ask("squeue", "-h", "-a", "-t", "all", "-u", str(os.getuid()), "-o", "%i %T %j")
    if listing is None:
        return None
    rows = (line.split(maxsplit=2) for line in listing.splitlines())
    return {_job_id(row[0]): Entry(*row[1:]) for row in rows if len(row) > 1}


def history(ids: Collection[str]) -> dict[str, Entry]:
    """From accounting, or without it from the job completion log."""
    arguments = ("-n", "-P", "-o", "jobid,state,exitcode", "-j", ",".join(ids))
    listing = (_ask("sacct", "-X", *arguments) or _ask("sacct", "-c", *arguments) or "") if ids else ""
    rows = (line.split("|") for line in listing.splitlines())
    return {_job_id(row[0]): Entry(row[1].partition(" ")[0], exit_code=row[2]) for row in rows if len(row) > 2}


def detail(job_id: str, field: str) -> str | None:
    """One field of one job, whoever's it is. Empty if Slurm does not know the job."""
    shown = _ask("scontrol", "show", "job", job_id, harmless=b"Invalid job id")
    found = re.search(rf"\b{field}=(\S*)", shown or "")
    return None if shown is None else found[1] if found else ""


def cancel(ids: Collection[str]) -> bool:
    return not ids or _ask("scancel", *ids) is not None
