"""Tells an attempt's own job from another that has the same id.

Slurm uses an id again when its counter wraps, or after a restart with a clean state. A job's name settles little: it
can be changed, and other run folders use the same names. The path of its log and the time of its submission say more.
"""

from __future__ import annotations

import contextlib
from pathlib import Path

import msgspec

from synthaccept.results import job_folder
from synthaccept.sweep.launchers import slurm, submission
from synthaccept.sweep.launchers.interface import Attempt, Unanswered
from synthaccept.sweep.launchers.slurm import ListedJob, Record

RECEIPT_FILE = "slurm.json"


class Receipt(msgspec.Struct, frozen=True):
    """What Slurm showed of a job right after its submission, when the id could be no other job's."""

    log: str
    submitted: int


def keep_receipt(attempt: Attempt, job_id: str) -> None:
    """Note how Slurm shows a job that was just submitted. If that fails, the job is followed without a receipt."""
    with contextlib.suppress(Unanswered, OSError):
        listed = slurm.look_up([job_id]).get(job_id)
        if listed and listed.submitted:
            content = {"log": listed.log, "submitted": listed.submitted}
            (attempt.folder / RECEIPT_FILE).write_bytes(msgspec.json.encode(content))


def logs_into(listed: ListedJob, attempt: Attempt) -> bool:
    """Return whether a job writes its log into the attempt's folder, as srtctl tells it to."""
    return f"{attempt.folder}/" in listed.log or f"{attempt.folder.resolve()}/" in listed.log


def owns_job(attempt: Attempt, listed: ListedJob) -> bool:
    """Return whether the job that the controller has under the attempt's id is the attempt's."""
    if logs_into(listed, attempt):
        return True

    # Our own job can log elsewhere: an sbatch directive may say so, or the run folder may have been moved.
    receipt = _receipt(attempt)
    if receipt:
        return listed.log == receipt.log or listed.submitted == receipt.submitted
    if listed.submitted and listed.submitted <= _last_sign_of_life(attempt):
        return True
    is_of_another_sweep = f"/jobs/{attempt.job.name}/" in listed.log
    return listed.name == attempt.job.name and not is_of_another_sweep


def owns_record(attempt: Attempt, record: Record) -> bool:
    """Return whether a record of the attempt's id is of the attempt's job. A record does not show the log's path.

    No two jobs have an id at once, so a record is ours if it covers a moment at which our job existed.
    """
    receipt = _receipt(attempt)
    if receipt and record.submitted == receipt.submitted:
        return True

    began = receipt.submitted if receipt else _changed(attempt.folder / submission.PID_FILE)
    if record.ended and record.ended < began:
        return False
    if record.submitted and record.submitted <= _last_sign_of_life(attempt):
        return True

    # A job that is cancelled while it waits writes nothing, and its record can be dated by the cancellation.
    if record.state != "CANCELLED" or record.name != attempt.job.name:
        return False
    return attempt.folder.exists() and record.user_id == attempt.folder.stat().st_uid


def _receipt(attempt: Attempt) -> Receipt | None:
    try:
        return msgspec.json.decode((attempt.folder / RECEIPT_FILE).read_bytes(), type=Receipt)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _last_sign_of_life(attempt: Attempt) -> int:
    """Return when srtctl, or the job itself, last wrote to its log."""
    job_logs = job_folder.logs(attempt.folder / str(attempt.state.slurm_id)).glob(job_folder.JOB_LOG_GLOB)
    return max(_changed(path) for path in (attempt.folder / submission.LOG, *job_logs))


def _changed(path: Path) -> int:
    """Return when a file was last written, in whole seconds as Slurm counts them, or 0 if it is not there."""
    try:
        return int(path.stat().st_mtime)
    except OSError:
        return 0
