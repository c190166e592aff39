"""Repeats pooled into points, and the Pareto frontier of each arm and workload."""

from __future__ import annotations

import bisect
import dataclasses
import statistics
from collections.abc import Iterable, Sequence

from synthaccept.report.point import OK, Point, grouped

MEDIANS = (
    "interactivity",
    "tput_per_gpu",
    "output_tput_per_gpu",
    "input_tput_per_gpu",
    "ttft_ms",
    "realised_acceptance_length",
    "half_width",
)


def pool(points: Sequence[Point]) -> list[Point]:
    """Good repeats become their median, with their range. A point with no concurrency is no repeat of another."""

    def identity(point: Point) -> object:
        if point.status != OK or point.concurrency is None:
            return id(point)
        drafting = point.setup, point.draft_length, point.acceptance
        return point.arm, point.workload, point.topology, point.concurrency, drafting

    pooled = [_median(group) if len(group) > 1 else group[0] for group in grouped(points, identity).values()]
    arms = {arm: index for index, arm in enumerate(dict.fromkeys(point.arm for point in points))}
    return sorted(pooled, key=lambda point: (point.workload, arms[point.arm], point.topology, point.concurrency or 0))


def _median(repeats: list[Point]) -> Point:
    xs, ys = zip(*(point.xy for point in repeats), strict=True)
    point = dataclasses.replace(
        repeats[0],
        repeats=len(repeats),
        interactivity_range=(min(xs), max(xs)),
        tput_per_gpu_range=(min(ys), max(ys)),
        verdict=min(point.verdict for point in repeats),  # "unverified" sorts before "verified"
    )
    for name in MEDIANS:
        values = [value for repeat in repeats if (value := getattr(repeat, name)) is not None]
        setattr(point, name, statistics.median(values) if values else None)
    return point


def mark(points: Iterable[Point]) -> None:
    """A point is on its frontier unless another is at least as good on both axes, and better on one."""
    good = (point for point in points if point.status == OK)
    for group in grouped(good, lambda point: (point.workload, point.arm)).values():
        best = (0.0, 0.0)
        for point in sorted(group, key=lambda point: point.xy, reverse=True):
            point.on_frontier = point.xy[1] > best[1] or point.xy == best
            best = point.xy if point.on_frontier else best


def line(points: Iterable[Point]) -> list[tuple[float, float]]:
    return sorted({point.xy for point in points if point.on_frontier})


def height(corners: Sequence[tuple[float, float]], x: float) -> float:
    """Of the straight lines between a frontier's points, at an x within them."""
    index = bisect.bisect_left(corners, (x, 0.0))
    (left, low), (right, high) = corners[max(index - 1, 0)], corners[index]
    return high if right == x else low + (high - low) * (x - left) / (right - left)
