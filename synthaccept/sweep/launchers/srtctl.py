"""The launcher that submits each job to Slurm with `srtctl apply`.

Its parts lie beside it: `submission` runs srtctl, `following` asks how far jobs have come, `ownership` tells our jobs
from others with the same id, `schema_probe` checks the recipes beforehand, and `slurm` runs Slurm's commands.
"""

from __future__ import annotations

import functools
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from synthaccept.errors import Place, Refusal
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.recipe_template import RecipeTemplate
from synthaccept.runs.stored import FAILED, PLANNED, QUEUED, SUBMITTING, Job
from synthaccept.sweep import prerequisites
from synthaccept.sweep.launchers import following, ownership, schema_probe, slurm, submission
from synthaccept.sweep.launchers.interface import Attempt, Launcher, Progress, Unanswered
from synthaccept.sweep.launchers.submission import APPLY_SECONDS

LATE_SECONDS = 300
"""How long a job may take to appear after sbatch got no reply. By default, the request's credential then expires."""


class SrtctlLauncher(Launcher):
    file_name = RecipeTemplate.file_name
    starting_status = SUBMITTING

    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self._extra_arguments = folder.index().srtctl_args

    def check_ready(self, jobs: Sequence[Job], env: Mapping[str, str]) -> None:
        _has_json_flag()  # which refuses if srtctl or Slurm is missing
        if re.search(r"[:\s]", str(self.folder.path)):
            cause = "srtctl cannot take a path with a colon, nor its batch script one with a space"
            raise Refusal(cause, Place(str(self.folder.path)), "move the run folder")
        for job in jobs:
            prerequisites.refuse_if_lacking(str(self.folder.job_file(job)), {**env, **job.env})
        schema_probe.refuse_unless_loadable([self.folder.job_file(job) for job in jobs], env)

    def submit(self, attempt: Attempt, env: Mapping[str, str]) -> Progress:
        command = ["srtctl", "apply", "-f", str(self.folder.job_file(attempt.job)), "-o", str(attempt.folder)]
        if _has_json_flag():
            command.append("--json")
        submission.run_detached([*command, *self._extra_arguments], attempt.folder, env)

        progress = self.recover(attempt)
        if progress.status == PLANNED:
            return Progress(FAILED, f"srtctl submitted nothing: {submission.complaint(attempt.folder)}")
        if progress.scheduler_id:
            ownership.keep_receipt(attempt, progress.scheduler_id)
        return progress

    def recover(self, attempt: Attempt) -> Progress:
        if not submission.has_begun(attempt.folder):
            return Progress(PLANNED)
        job_id = submission.reported_id(attempt.folder)
        if job_id:
            return self._adopt(attempt, job_id)

        submission.await_orphans(attempt.folder)
        return self._search_queue(attempt)

    def poll(self, attempts: Sequence[Attempt]) -> dict[str, Progress]:
        return following.progress(attempts, self.folder)

    def cancel(self, attempts: Sequence[Attempt]) -> bool:
        try:
            sightings = following.sightings(attempts, self.folder)
        except Unanswered:
            return False
        return slurm.cancel([sighting.job_id for sighting in sightings if sighting.own_job])

    def _search_queue(self, attempt: Attempt) -> Progress:
        """Look for a job whose id srtctl never learned, because it was killed or because sbatch got no reply."""
        waited = submission.seconds_without_reply(attempt.folder)  # read first, as the listing may be slow to come
        for job_id, listed in slurm.queue().items():
            if not ownership.logs_into(listed, attempt):
                continue
            if listed.state == "FAILED":
                return Progress(FAILED, "it started without its folder, since srtctl never learned its id", job_id)
            return self._adopt(attempt, job_id)

        if waited is None:
            return Progress(PLANNED)
        if waited <= LATE_SECONDS:
            return Progress(SUBMITTING, f"sbatch got no reply, so the job may yet appear within {LATE_SECONDS} s")
        return Progress(FAILED, f"no job appeared within {LATE_SECONDS} s: {submission.complaint(attempt.folder)}")

    def _adopt(self, attempt: Attempt, job_id: str) -> Progress:
        """Make what a job needs to start. srtctl makes it only after sbatch has given the id."""
        output = attempt.folder / job_id
        (output / "logs").mkdir(parents=True, exist_ok=True)
        if not (output / "config.yaml").exists():
            shutil.copyfile(self.folder.job_file(attempt.job), output / "config.yaml")
        return Progress(QUEUED, scheduler_id=job_id)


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
