"""What a job that ended well has to show: its verdict, and the results that it is short of."""

from __future__ import annotations

import contextlib
from pathlib import Path

from synthaccept.errors import Place, Refusal
from synthaccept.evidence import verification as evidence
from synthaccept.evidence.verdicts import MISMATCH, VERIFIED, Verdict
from synthaccept.results import benchmark as results
from synthaccept.results import job_folder as jobfolder
from synthaccept.runs.folder import OFF, Job


def judge(job: Job, output: Path) -> tuple[Verdict, list[str]]:
    """A refusal is the reason that the job failed after all."""
    # Power telemetry keeps files of the same names, a level deeper.
    patterns = ("result*.json", "*/result*.json") if job.concurrencies else ()
    paths = [path for pattern in patterns for path in jobfolder.logs(output).glob(pattern)]
    if job.concurrencies and not paths:
        raise Refusal("it ended without a result file", Place(str(output)))
    length = job.acceptance_length
    verdict = evidence.verify(output, al=length, real=length is None, draft_length=job.draft_length)
    if job.arm == OFF:
        reasons = ["it verified drafts, with speculation off"] if verdict.drafts else []
        verdict = verdict._replace(verdict=MISMATCH if reasons else VERIFIED, reasons=reasons)
    found: dict[int | None, str | None] = {}
    for path in paths:
        with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):  # then its point is missing
            for row in results.rows(path.read_bytes()):
                found[results.concurrency(row, path.name)] = results.shortfall(row)
    short = ((users, found.get(users, "it left no result")) for users in job.concurrencies)
    return verdict, [f"at concurrency {users} {reason}" for users, reason in short if reason]
