"""Takes a run folder's jobs from planned to done. Every change of state is saved before it is acted on."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import cast

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.evidence.verdicts import VERIFIED, Verdict
from synthaccept.model import EVAL_ONLY, LENGTH, OPT_IN, RUN_EVAL
from synthaccept.runs.folder import (
    ACTIVE,
    CANCELLED,
    DONE,
    FAILED,
    PLANNED,
    QUEUED,
    RUNNING,
    SUBMITTING,
    Busy,
    Job,
    JobState,
    RunFolder,
    SavedVerdict,
    checksum,
)
from synthaccept.runs.templates import ServerTemplate
from synthaccept.sweep import outcome
from synthaccept.sweep.launchers import local, slurm, srtctl

PATIENCE_SECONDS = 3600
"""How long Slurm may stay silent before the run gives up, leaving its jobs as they are."""
MISSING_SECONDS = 60
"""How long after its submission a job may still be unknown to Slurm."""
REASONS = {"TIMEOUT": "timed out", "OUT_OF_MEMORY": "ran out of memory", "CANCELLED": "was cancelled"}


class Runner:
    def __init__(self, folder: RunFolder, tell: Callable[[str], None]) -> None:
        self.folder, self.tell = folder, tell
        self._load()
        self._silent_since: float | None = None

    def _load(self) -> None:
        """A retired job is still followed to its end, but never started."""
        self.jobs, retired = self.folder.jobs(), self.folder.jobs("retired")
        self.states = {job.name: self.folder.state(job) for job in (*self.jobs, *retired)}
        self._followed = [*self.jobs, *retired]
        self._srtctl_args = self.folder.settings().get("srtctl_args", [])

    def counts(self) -> Counter[str]:
        return Counter(self.states[job.name].status for job in self.jobs)

    @property
    def failures(self) -> list[Job]:
        ended = (job for job in self.jobs if self.states[job.name].status in (DONE, FAILED, CANCELLED))
        return [job for job in ended if not self.states[job.name].good]

    def run(self, max_jobs: int | None, fail_fast: bool, retry_failed: bool, wait: bool, poll_seconds: float) -> None:
        with self.folder.locked():
            self._load()
            self.folder.stop_file.unlink(missing_ok=True)
            env = self._environment()
            known = 0 if retry_failed else len(self.failures)
            self._poll()
            for job in self.failures if retry_failed else ():
                self._set(job, PLANNED)
            pause = min(poll_seconds, 0.5)

            def stopping() -> bool:
                return self.folder.stop_file.exists() or (fail_fast and len(self.failures) > known)

            while True:
                for job in self._with(PLANNED, among=self.jobs):
                    if stopping() or self._silent_since or (max_jobs and len(self._with(*ACTIVE)) >= max_jobs):
                        break
                    self._start(job, env)
                if stopping():
                    self._cancel("the sweep was cancelled" if self.folder.stop_file.exists() else "another job failed")
                    return
                if not wait or not (self._with(*ACTIVE) or self.counts()[PLANNED]):
                    return
                if self._silent_since and time.monotonic() - self._silent_since > PATIENCE_SECONDS:
                    raise Refusal(
                        "Slurm has not answered for an hour", way_out="its jobs are untouched; run this again"
                    )
                time.sleep(pause)
                pause = min(poll_seconds, pause * 1.5)
                self._poll()

    def refresh(self) -> None:
        """Bring the states up to date, unless a live run is doing that."""
        try:
            if self._with(*ACTIVE):
                with self.folder.locked(wait=0):
                    self._load()
                    self._poll()
        except Busy:
            pass

    def cancel(self) -> None:
        self.folder.stop_file.touch()  # a live run sees this, cancels, and lets go of the folder
        with self.folder.locked(wait=120):
            self._load()
            self._poll()
            self._cancel("the sweep was cancelled")

    def _cancel(self, reason: str) -> None:
        queued, unsettled = self._with(QUEUED, RUNNING), self._with(SUBMITTING)
        taken = slurm.cancel([str(self.states[job.name].slurm_id) for job in queued])
        self._poll()  # a job that ended first keeps its results
        if not taken or unsettled or self._silent_since:
            way_out = "try `synthaccept sweep cancel` again"
            raise Refusal("Slurm did not confirm, so jobs may still run", way_out=way_out)
        for job in queued + (self._with(PLANNED, among=self.jobs) if self.folder.stop_file.exists() else []):
            if self.states[job.name].status not in (DONE, FAILED):
                self._set(job, CANCELLED, reason)

    def _with(self, *statuses: str, among: Iterable[Job] | None = None) -> list[Job]:
        return [job for job in among or self._followed if self.states[job.name].status in statuses]

    def _set(self, job: Job, status: str, reason: str | None = None, verdict: Verdict | None = None) -> None:
        state = self.states[job.name]
        state.status, state.reason = status, reason
        state.verdict = cast(SavedVerdict, verdict._asdict()) if verdict else None
        state.incomplete &= status == DONE
        self.folder.save(job, state)
        if status != SUBMITTING:
            slurm_id = f" (Slurm job {state.slurm_id})" if state.slurm_id and status != PLANNED else ""
            details = "".join(f", {part}" for part in (verdict and verdict.verdict, reason) if part)
            self.tell(f"{job.name}: {status}{slurm_id}{details}")

    def _environment(self) -> dict[str, str]:
        """Jobs inherit the submitter's variables, and these would change an arm. RUNNER_NAME would rename all jobs."""
        harmful = {EVAL_ONLY, RUN_EVAL, OPT_IN, LENGTH, "RUNNER_NAME", "SBATCH_JOB_NAME"}
        harmful |= {name for injector in registry.every() for name in injector.variables}
        for name in sorted(harmful & os.environ.keys()):
            self.tell(f"warning: {name} is set here, and is not passed on to the jobs")
        return {name: value for name, value in os.environ.items() if name not in harmful}

    def _start(self, job: Job, env: dict[str, str]) -> None:
        is_local = job.file == ServerTemplate.file
        if not is_local:
            srtctl.json_flag()
            if any(char == ":" or char.isspace() for char in str(self.folder.path)):
                cause = "srtctl cannot take a path with a colon, nor its batch script one with a space"
                raise Refusal(cause, Place(str(self.folder.path)), "move the run folder")
        file = self.folder.home(job) / job.file
        if job.checksum not in (None, checksum(files.read(str(file)))):
            cause = "the job was edited after planning, so its arms may differ in more than acceptance"
            raise Refusal(cause, Place(str(file)), "make the change in the source, or with --set, and plan again")
        state = self.states[job.name] = JobState(attempt=self.states[job.name].attempt + 1)
        attempt = self.folder.attempt(job, state)
        attempt.mkdir(exist_ok=True)
        self._set(job, RUNNING if is_local else SUBMITTING)
        if is_local:
            try:
                local.run(file, attempt, env, self.folder.stop_file.exists)
                self._finish(job)
            except Refusal as refusal:
                self._set(job, FAILED, refusal.cause)
            except local.Stopped:
                self._set(job, CANCELLED, "the sweep was cancelled")
        else:
            srtctl.apply(file, attempt, self._srtctl_args, env)
            self._settle(job, FAILED)

    def _settle(self, job: Job, otherwise: str) -> None:
        """Learn whether a submission went through."""
        state = self.states[job.name]
        attempt = self.folder.attempt(job, state)
        try:
            state.slurm_id = srtctl.recover(job.name, self.folder.home(job) / job.file, attempt)
        except srtctl.Unanswered as error:
            self._silence(str(error))
            return
        status = QUEUED if state.slurm_id else otherwise
        self._set(job, status, srtctl.complaint(attempt) if status == FAILED else None)

    def _silence(self, why: str) -> None:
        if self._silent_since is None:
            self._silent_since = time.monotonic()
            self.tell(f"warning: {why}; the jobs are left as they are")

    def _poll(self) -> None:
        for job in self._with(RUNNING):
            if not self.states[job.name].slurm_id:  # a local job, whose server ended with the run that was killed
                self._set(job, PLANNED)
        for job in self._with(SUBMITTING):
            self._settle(job, PLANNED)
        active = {str(self.states[job.name].slurm_id): job for job in self._with(QUEUED, RUNNING)}
        queue = slurm.queue() if active else {}
        if queue is None:
            self._silence("squeue does not answer")
            return
        if not self._with(SUBMITTING):
            self._silent_since = None
        past = slurm.history([id_ for id_ in active if id_ not in queue or queue[id_].state in slurm.ENDED[1:]])
        for job_id, job in active.items():
            self._follow(job, job_id, queue.get(job_id), past.get(job_id))

    def _follow(self, job: Job, job_id: str, listed: slurm.Entry | None, past: slurm.Entry | None) -> None:
        state = self.states[job.name]
        output = self.folder.output(job, state)
        entry = listed or past or srtctl.closing_line(output)
        if entry is None:
            # Only Slurm's own word makes a job lost: it may be another user's, or left out of one listing.
            overdue = time.time() - (self.folder.home(job) / "state.json").stat().st_mtime > MISSING_SECONDS
            word = slurm.detail(job_id, "JobState") if overdue else None
            if word is None:
                return
            entry = slurm.Entry(word)
        if not entry.state:
            self._set(job, FAILED, "Slurm no longer knows the job, and its log has no closing line")
        elif entry.state == "COMPLETED":
            self._finish(job)
        elif entry.state in slurm.ENDED:
            code = (past or entry).exit_code
            reason = REASONS.get(entry.state, f"ended with exit code {code}" if code else "ended")
            self._set(job, CANCELLED if entry.state == "CANCELLED" else FAILED, f"it {reason} ({entry.state})")
        elif state.status != (status := QUEUED if entry.state == "PENDING" else RUNNING):
            self._set(job, status)

    def _finish(self, job: Job) -> None:
        state = self.states[job.name]
        try:
            verdict, shortfalls = outcome.judge(job, self.folder.output(job, state))
        except Refusal as refusal:
            self._set(job, FAILED, f"{refusal.cause} ({refusal.place})")
            return
        state.incomplete = bool(shortfalls)
        self._set(job, DONE, "; ".join(shortfalls + verdict.reasons * (verdict.verdict != VERIFIED)) or None, verdict)
