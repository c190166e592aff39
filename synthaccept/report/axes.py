"""Chooses the x axis of each workload, and applies the user's limit on the time to the first token."""

from __future__ import annotations

from collections.abc import Sequence

from synthaccept.groups import distinct
from synthaccept.report.point import E2E_P90, MEDIAN, Point, usable
from synthaccept.results.result import FIXED_LENGTHS
from synthaccept.values import counted


def choose(points: Sequence[Point], wanted: str | None) -> list[str]:
    """Set the axis of one workload's points, and return a warning if it is not the one that was wanted.

    By default, an agentic workload has InferenceX's axis. One frontier never mixes the two figures.
    """
    is_agentic = points[0].scenario != FIXED_LENGTHS
    if wanted == MEDIAN or (wanted is None and not is_agentic):
        return []

    lacking = [point for point in usable(points) if not point.e2e_interactivity_p90]
    if lacking:
        arms = ", ".join(distinct(point.series for point in lacking))
        return [
            f"there is no P90 end-to-end interactivity for {counted(len(lacking), 'point')} of {arms}, "
            "so the whole workload falls back to the median"
        ]

    for point in points:
        point.x_axis = E2E_P90
    return []


def limit_ttft(points: Sequence[Point], most_ms: float | None) -> list[str]:
    """Mark the points that are not shown to meet the limit, and return a warning if some do not say."""
    if most_ms is None:
        return []

    for point in usable(points):
        point.too_slow = point.ttft_ms is None or point.ttft_ms > most_ms

    unknown = [point for point in usable(points) if point.ttft_ms is None]
    if not unknown:
        return []
    return [f"--max-ttft keeps {counted(len(unknown), 'point')} off the frontier, for lack of a time to first token"]
