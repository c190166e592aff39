"""Questions to Slurm. Each costs a fixed number of calls, however many jobs it is about."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple

from synthaccept.sweep.launchers.interface import Unanswered

ANSWER_SECONDS = 60
BAD_ENDS = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE")
"""The final states of a job other than COMPLETED."""
WAITING = ("PENDING", "REQUEUED", "REQUEUE_FED")
HELD = ("REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD")

QUEUE_FIELDS = ("JobID", "State", "Reason", "PriorityLong", "SubmitTime", "Name", "STDOUT")
"""`JobID` gives each part of a heterogeneous job a plain number. The first part has the lowest, which is the job's."""
HISTORY_FIELDS = ("jobid", "state", "exitcode", "uid", "submit", "end", "jobname")


class ListedJob(NamedTuple):
    """A job that the controller knows. It forgets a job some minutes after its end."""

    state: str
    reason: str
    priority: str
    submitted: int | None
    """In seconds since 1970. A requeue sets it anew."""
    name: str
    log: str
    """The path of its output. squeue 22.05 leaves patterns such as `%j` in it, and scontrol fills them in."""

    @property
    def is_held(self) -> bool:
        """Slurm holds a pending job by giving it a priority of 0. The reasons that it then shows are free text."""
        return self.state in HELD or (self.state in WAITING and self.priority == "0")


class Record(NamedTuple):
    """One run of a job, as accounting has it. That can lag behind the controller, or never learn of the end."""

    state: str
    exit_code: str
    user_id: int | None
    submitted: int | None
    """In seconds since 1970. From the job completion log, sacct 22.05 gives the start in its place."""
    ended: int | None
    name: str


def queue() -> dict[str, ListedJob]:
    """Return this user's jobs in the order of their ids, with those that ended in the last minutes."""
    columns = ":|,".join(QUEUE_FIELDS) + ":"  # a colon without a width leaves a value whole
    listing = _ask("squeue", "-h", "-a", "-t", "all", "-u", str(os.getuid()), "-S", "i", "-O", columns)
    if listing is None:
        raise Unanswered("squeue does not answer")

    jobs = {}
    for job_id, state, reason, priority, submitted, name, log in _rows(listing, len(QUEUE_FIELDS)):
        jobs[job_id] = ListedJob(state, reason, priority, _number(submitted), name, log)
    return jobs


def look_up(ids: Collection[str]) -> dict[str, ListedJob]:
    """Return those of these jobs that the controller knows, by id, whoever's they are."""
    if not ids:
        return {}
    command = ["scontrol", "-a", "-o", "show", "job"]
    if len(ids) == 1:  # it shows one job, or all
        command += ids
    shown = _ask(*command, harmless_error=b"Invalid job id")
    if shown is None:
        raise Unanswered("scontrol does not answer")

    jobs = {}
    for line in shown.splitlines():
        job_id = _field(line, "JobId")
        if job_id in ids:
            jobs[job_id] = ListedJob(
                state=_field(line, "JobState"),
                reason=_field(line, "Reason").replace("_", " "),  # which is how squeue words it
                priority=_field(line, "Priority"),
                submitted=_number(_field(line, "SubmitTime")),
                name=_field(line, "JobName"),
                log=_field(line, "StdOut"),
            )
    return jobs


def history(ids: Collection[str]) -> dict[str, list[Record]]:
    """Return all records of each id, oldest first. An id has several if its job was requeued, or if it was reused.

    They come from accounting or, on a cluster without it, from the job completion log.
    """
    if not ids:
        return {}
    arguments = ("--duplicates", "-n", "-P", "-o", ",".join(HISTORY_FIELDS), "-j", ",".join(ids))
    listing = _ask("sacct", "-X", *arguments) or _ask("sacct", "-c", *arguments) or ""

    records: dict[str, list[Record]] = {}
    for listed_id, state, exit_code, user_id, submitted, ended, name in _rows(listing, len(HISTORY_FIELDS)):
        job_id = listed_id.removesuffix("+0")  # the parts of a heterogeneous job are `123+0`, `123+1` and so on
        state_word, _, _ = state.partition(" ")  # as in "CANCELLED by 1000"
        record = Record(state_word, exit_code, _number(user_id), _number(submitted), _number(ended), name)
        records.setdefault(job_id, []).append(record)

    for of_one_id in records.values():
        of_one_id.sort(key=lambda record: record.submitted or 0)
    return records


def cancel(ids: Collection[str]) -> bool:
    """Cancel jobs, and return whether Slurm took the request."""
    return not ids or _ask("scancel", *ids) is not None


def _ask(*command: str, harmless_error: bytes | None = None) -> str | None:
    """Return a Slurm command's output, or None if it failed with anything but the harmless error."""
    # A user's SQUEUE_STATES or SACCT_FORMAT would hide jobs, or change the columns.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SACCT_", "SCANCEL_"))}
    env["SLURM_TIME_FORMAT"] = "%s"
    try:
        done = subprocess.run(command, capture_output=True, timeout=ANSWER_SECONDS, env=env, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired):
        return None

    if done.returncode == 0 or (harmless_error and harmless_error in done.stderr):
        return done.stdout.decode(errors="replace")
    return None


def _rows(listing: str, column_count: int) -> list[list[str]]:
    """Return the columns of each line that has enough of them. Any further bars stay in the last one."""
    rows = []
    for line in listing.splitlines():
        columns = line.split("|", column_count - 1)
        if len(columns) == column_count:
            rows.append([column.strip() for column in columns])
    return rows


def _field(line: str, name: str) -> str:
    """Return a value from one of scontrol's lines, up to its first space. It is empty if the line has none."""
    match = re.search(rf"(?:^| ){name}=(\S*)", line)
    return match[1] if match else ""


def _number(text: str) -> int | None:
    """Return a column's number, or None for a word such as "Unknown"."""
    return int(text) if text.isdecimal() else None
