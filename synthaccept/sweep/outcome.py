"""Judges a job that ran to its end: its verdict, and the results that it is short of."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from synthaccept.errors import Place, Refusal
from synthaccept.evidence.verdicts import MISMATCH, VERIFIED, Verdict
from synthaccept.evidence.verification import verify
from synthaccept.results import benchmark, job_folder
from synthaccept.runs.stored import FAILED, OFF, Job, JobState, SavedVerdict


def judged(job: Job, state: JobState, output: Path) -> JobState:
    """Return the job's state with its verdict, or as failed if its output cannot be judged."""
    try:
        shortfalls = _shortfalls(job, output)
        verdict = _verdict(job, output)
    except Refusal as refusal:
        return replace(state, status=FAILED, reason=f"{refusal.cause} ({refusal.place})")

    reasons = list(shortfalls)
    if verdict.verdict != VERIFIED:
        reasons += verdict.reasons
    saved = cast(SavedVerdict, verdict.as_json())
    return replace(state, reason="; ".join(reasons) or None, verdict=saved, incomplete=bool(shortfalls))


def _verdict(job: Job, output: Path) -> Verdict:
    length = job.acceptance_length
    verdict = verify(output, al=length, real=length is None, draft_length=job.draft_length)
    if job.arm != OFF:
        return verdict
    if verdict.drafts:
        return verdict._replace(verdict=MISMATCH, reasons=["it verified drafts, with speculation off"])
    return verdict._replace(verdict=VERIFIED, reasons=[])


def _shortfalls(job: Job, output: Path) -> list[str]:
    """Return what is missing from the result of each planned concurrency. Refuse if there is no result at all."""
    if not job.concurrencies:
        return []

    # Power telemetry keeps files of the same names, a level deeper than these.
    logs = job_folder.logs(output)
    paths = [*logs.glob("result*.json"), *logs.glob("*/result*.json")]
    if not paths:
        raise Refusal("it ended without a result file", Place(str(output)))

    shortfall_at: dict[int | None, str | None] = {}
    for path in paths:
        with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):  # then its point is missing
            for row in benchmark.rows(path.read_bytes()):
                shortfall_at[benchmark.concurrency(row, path.name)] = benchmark.shortfall(row)

    shortfalls = []
    for concurrency in job.concurrencies:
        shortfall = shortfall_at.get(concurrency, "it left no result")
        if shortfall:
            shortfalls.append(f"at concurrency {concurrency} {shortfall}")
    return shortfalls
