"""A result as it was found, and the joining of InferenceX's rows with the results that they were made of."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from synthaccept.evidence.reading import Reading
from synthaccept.groups import grouped
from synthaccept.report.point import Point
from synthaccept.results.result import GpuSplit, Result

MATCHING_DECIMALS = 4


class FoundResult(NamedTuple):
    result: Result
    counts: Reading | None
    """The counts of drafts in its row. The row itself is not kept, since it may list every request."""
    prototype: Point
    gpus: GpuSplit | None
    """These two hold what its job or the user says of it."""
    root: Path
    """The job's folder, or the path that the user gave."""


def each_run_once(found: Sequence[FoundResult]) -> list[FoundResult]:
    """Return the results, with each of InferenceX's rows joined to the one that it was made of, if that is there."""
    rows = [entry for entry in found if entry.result.deployment]
    raw = [entry for entry in found if not entry.result.deployment]
    if not rows:
        return raw

    unjoined = grouped(raw, lambda entry: _run_key(entry.result))
    runs = []
    for row in rows:
        candidates = unjoined.get(_run_key(row.result), [])
        if candidates:
            runs.append(_joined(row.result, _take_closest(candidates, row.result)))
        else:
            runs.append(row)
    for entries in unjoined.values():
        runs += entries
    return runs


def _run_key(result: Result) -> Hashable:
    """Return what a row shares with its source. An agentic row counts its requests, and any other copies the speed."""
    if result.is_agentic:
        return "requests", result.concurrency, result.completed
    return "speed", result.concurrency, round(result.interactivity or 0, MATCHING_DECIMALS)


def _take_closest(candidates: list[FoundResult], row: Result) -> FoundResult:
    distances = [abs((entry.result.interactivity or 0) - (row.interactivity or 0)) for entry in candidates]
    return candidates.pop(distances.index(min(distances)))


def _joined(row: Result, source: FoundResult) -> FoundResult:
    """Return the row's labels and figures, in the place of its source, where the evidence lies."""
    raw = source.result
    result = row._replace(
        file=raw.file,
        request_rate=raw.request_rate,
        draft_length=raw.draft_length,
        completed=raw.completed,
        failed=max(row.failed, raw.failed),
        e2e_interactivity_p90=row.e2e_interactivity_p90 or raw.e2e_interactivity_p90,
        interruption=raw.interruption,
        server_metrics=raw.server_metrics,
    )
    return source._replace(result=result)
