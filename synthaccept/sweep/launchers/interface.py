"""What the runner asks of a launcher.

A new launcher is a module beside this one, with a class that implements `Launcher` and is listed in `LAUNCHERS` in
sweep/runner.py. It runs the jobs whose file has its `job_file` as a name. The planner saves that file from a
`Template` (see runs/templates.py).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from synthaccept.runs.folder import RunFolder
from synthaccept.runs.records import Job, JobState

SWEEP_CANCELLED = "the sweep was cancelled"


class Attempt(NamedTuple):
    """One try at running a job."""

    job: Job
    state: JobState
    folder: Path
    """A folder of its own, for the launcher to write in."""


class Progress(NamedTuple):
    """How far an attempt has come. DONE means that it ran to its end; the runner then judges what it left."""

    status: str
    reason: str | None = None
    slurm_id: str | None = None
    """The id by which the scheduler knows it, once it has been submitted."""


class Unanswered(Exception):
    """The scheduler did not answer, so nothing new is known. The runner changes no job, and asks again later."""


class Launcher:
    """Starts, follows and cancels jobs. It only reports their progress; the runner saves it."""

    job_file: str
    """The name of the file that its jobs are planned as."""
    starting_status: str
    """The status that is saved before `submit` is called, so that a killed run leaves a trace."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def check_ready(self) -> None:
        """Refuse if no job could be started from here. This is called before each attempt is saved."""

    def submit(self, attempt: Attempt, env: Mapping[str, str]) -> Progress:
        """Start an attempt with these variables. A launcher with no queue runs it to its end before it returns."""
        raise NotImplementedError

    def recover(self, attempt: Attempt) -> Progress:
        """Find out what became of an attempt whose `submit` gave no answer. PLANNED means that it can start anew."""
        raise NotImplementedError

    def poll(self, attempts: Sequence[Attempt]) -> dict[str, Progress]:
        """Return the progress of submitted attempts, by job name. One about which nothing is known is left out."""
        raise NotImplementedError

    def cancel(self, attempts: Sequence[Attempt]) -> bool:
        """Ask for submitted attempts to be ended, and return whether the request was taken."""
        raise NotImplementedError
