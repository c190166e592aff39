"""Finds out how far submitted jobs have come.

The controller's word comes first. Only for a job that it no longer knows are accounting and the job's log believed,
since after a requeue both can show the end of an earlier run.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.results import job_folder
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.stored import CANCELLED, DONE, FAILED, QUEUED, RUNNING
from synthaccept.sweep.launchers import ownership, slurm
from synthaccept.sweep.launchers.interface import Attempt, Progress, Unanswered
from synthaccept.sweep.launchers.slurm import ListedJob, Record

MISSING_SECONDS = 60
"""How long after its last change of state a job may be unknown to Slurm, before it counts as lost."""

ENDINGS = {"TIMEOUT": "timed out", "OUT_OF_MEMORY": "ran out of memory", "CANCELLED": "was cancelled"}


class Sighting(NamedTuple):
    """What the controller has under an attempt's id."""

    attempt: Attempt
    own_job: ListedJob | None
    id_is_reused: bool

    @property
    def job_id(self) -> str:
        return str(self.attempt.state.slurm_id)


def sightings(attempts: Sequence[Attempt], folder: RunFolder) -> list[Sighting]:
    """Return what the controller has for each attempt. This is one squeue, and one scontrol if jobs are missing."""
    queue = slurm.queue()
    seen = [_sighting(attempt, queue) for attempt in attempts]

    # A listing can leave a job out, and it has only the jobs of the user who asks.
    missing = [sighting for sighting in seen if sighting.own_job is None]
    try:
        looked_up = slurm.look_up({sighting.job_id for sighting in missing})
    except Unanswered:
        if any(_exit_code_in_log(sighting.attempt, folder) != 0 for sighting in missing):
            raise
        return seen

    listed = [sighting for sighting in seen if sighting.own_job]
    return listed + [_sighting(sighting.attempt, queue | looked_up) for sighting in missing]


def progress(attempts: Sequence[Attempt], folder: RunFolder) -> dict[str, Progress]:
    """Return the progress of submitted attempts, by job name. One of which it is too early to say is left out."""
    seen = sightings(attempts, folder)
    history = slurm.history({sighting.job_id for sighting in seen if _needs_history(sighting.own_job)})

    news = {}
    for sighting in seen:
        record = _latest_own_record(sighting.attempt, history.get(sighting.job_id, []))
        if sighting.own_job:
            news[sighting.attempt.job.name] = _of_listed_job(sighting.job_id, sighting.own_job, record)
        elif ending := _of_forgotten_job(sighting, record, folder):
            news[sighting.attempt.job.name] = ending
    return news


def _sighting(attempt: Attempt, jobs: dict[str, ListedJob]) -> Sighting:
    listed = jobs.get(str(attempt.state.slurm_id))
    if listed and not ownership.owns_job(attempt, listed):
        return Sighting(attempt, own_job=None, id_is_reused=True)
    return Sighting(attempt, listed, id_is_reused=False)


def _needs_history(listed: ListedJob | None) -> bool:
    """Return whether the job is forgotten, or has ended with an exit code, which the queue does not show."""
    return listed is None or listed.state in slurm.BAD_ENDS


def _latest_own_record(attempt: Attempt, records: list[Record]) -> Record | None:
    for record in reversed(records):
        if ownership.owns_record(attempt, record):
            return record
    return None


def _of_listed_job(job_id: str, listed: ListedJob, record: Record | None) -> Progress:
    if listed.is_held:
        why = listed.state if listed.state in slurm.HELD else listed.reason
        return Progress(QUEUED, f"it is held ({why}) until `scontrol release {job_id}`")
    if listed.state in slurm.WAITING:
        return Progress(QUEUED)
    if listed.state == "COMPLETED":
        return Progress(DONE)
    if listed.state not in slurm.BAD_ENDS:
        return Progress(RUNNING)

    if record and record.state == listed.state:
        return _bad_end(listed.state, record.exit_code)
    return _bad_end(listed.state, exit_code="")


def _of_forgotten_job(sighting: Sighting, record: Record | None, folder: RunFolder) -> Progress | None:
    """Return how a job ended that the controller no longer knows. A record that shows no end is out of date."""
    exit_code = _exit_code_in_log(sighting.attempt, folder)
    if exit_code == 0 or (record and record.state == "COMPLETED"):
        return Progress(DONE)
    if record and record.state in slurm.BAD_ENDS:
        return _bad_end(record.state, record.exit_code)
    if exit_code is not None:
        return _bad_end("FAILED", str(exit_code))

    if sighting.id_is_reused:
        return Progress(FAILED, "Slurm has given its id to another job, and its log has no closing line")
    last_change = folder.state_file(sighting.attempt.job).stat().st_mtime
    if time.time() - last_change <= MISSING_SECONDS:
        return None
    return Progress(FAILED, "Slurm no longer knows the job, and its log has no closing line")


def _bad_end(slurm_state: str, exit_code: str) -> Progress:
    if slurm_state in ENDINGS:
        ending = ENDINGS[slurm_state]
    elif exit_code:
        ending = f"ended with exit code {exit_code}"
    else:
        ending = "ended"
    status = CANCELLED if slurm_state == "CANCELLED" else FAILED
    return Progress(status, f"it {ending} ({slurm_state})")


def _exit_code_in_log(attempt: Attempt, folder: RunFolder) -> int | None:
    return job_folder.exit_code(folder.output(attempt.job, attempt.state))
