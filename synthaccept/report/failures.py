"""Says which points of a workload failed, and why."""

from __future__ import annotations

from collections.abc import Sequence

from synthaccept.evidence.verdicts import MISMATCH
from synthaccept.groups import distinct, grouped
from synthaccept.report.phrases import places
from synthaccept.report.point import Point, excluded, usable
from synthaccept.runs.stored import ACTIVE, PLANNED
from synthaccept.values import counted


def describe(points: Sequence[Point]) -> list[str]:
    """Return a line for each series that has failed points, or one line if the whole workload failed."""
    if not usable(points):
        return [_failed(points, points)]

    lines = []
    for series, members in grouped(points, lambda point: point.series).items():
        failed = excluded(members)
        if failed:
            lines.append(f"{series}: {_failed(failed, members)}")
    return lines


def _failed(failed: Sequence[Point], points: Sequence[Point]) -> str:
    share = f"{len(failed):,} of {counted(len(points), 'point')}"
    if len(failed) == len(points) > 1:
        share = f"all {len(points):,} points"

    causes = distinct(_cause(point) for point in failed)
    cause = causes[0]
    if len(causes) > 1:
        cause += f"; and {counted(len(causes) - 1, 'other cause')}"
    return f"{share} {what_became_of(failed)} ({places(point.cell for point in failed)}): {cause}"


def what_became_of(failed: Sequence[Point]) -> str:
    """Return the verb for some excluded points. A sweep can be reported on before it has ended."""
    unfinished = [point for point in failed if point.status in (PLANNED, *ACTIVE)]
    if not unfinished:
        return "failed"
    if len(unfinished) == len(failed):
        return "did not finish yet"
    return "failed or did not finish yet"


def _cause(point: Point) -> str:
    if point.status == MISMATCH:
        return f"a mismatch, since {point.reason}"
    return point.reason or f"its job is {point.status}"
