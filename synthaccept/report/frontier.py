"""Pools repeats into one point, and finds the Pareto frontier of each arm and workload."""

from __future__ import annotations

import bisect
import dataclasses
import statistics
from collections.abc import Hashable, Iterable, Sequence

from synthaccept.report.point import OK, Performance, Point, RepeatRange, grouped, usable


def pool_repeats(points: Sequence[Point]) -> list[Point]:
    """Return the points in the order of the report, with each set of repeats replaced by its median."""
    pooled = []
    for repeats in grouped(points, _repeat_key).values():
        pooled.append(_median_point(repeats))

    arms = dict.fromkeys(point.arm for point in points)
    arm_order = {arm: index for index, arm in enumerate(arms)}
    pooled.sort(key=lambda point: (point.workload, arm_order[point.arm], point.topology, point.concurrency or 0))
    return pooled


def _repeat_key(point: Point) -> Hashable:
    """Return what a point shares with its repeats. An excluded point, or one with no concurrency, has none."""
    if point.status != OK or point.concurrency is None:
        return id(point)
    return (
        point.arm,
        point.workload,
        point.topology,
        point.concurrency,
        point.setup,
        point.draft_length,
        point.acceptance,
    )


def _median_point(repeats: Sequence[Point]) -> Point:
    """Return a point with the median of each figure, and with the range of the two that are drawn."""
    if len(repeats) == 1:
        return repeats[0]

    interactivities = [point.performance.interactivity for point in repeats]
    throughputs = [point.performance.tput_per_gpu for point in repeats]
    return dataclasses.replace(
        repeats[0],
        repeats=len(repeats),
        interactivity=_median(interactivities),
        interactivity_range=RepeatRange(min(interactivities), max(interactivities)),
        tput_per_gpu=_median(throughputs),
        tput_per_gpu_range=RepeatRange(min(throughputs), max(throughputs)),
        output_tput_per_gpu=_median(point.output_tput_per_gpu for point in repeats),
        input_tput_per_gpu=_median(point.input_tput_per_gpu for point in repeats),
        ttft_ms=_median(point.ttft_ms for point in repeats),
        realised_acceptance_length=_median(point.realised_acceptance_length for point in repeats),
        half_width=_median(point.half_width for point in repeats),
        verdict=min(point.verdict for point in repeats),  # "unverified" sorts before "verified"
    )


def _median(values: Iterable[float | None]) -> float | None:
    """Return the median of the values that are not None, or None if there are no others."""
    numbers = [value for value in values if value is not None]
    if not numbers:
        return None
    return statistics.median(numbers)


def mark(points: Iterable[Point]) -> None:
    """Set `on_frontier`. A point is on its frontier unless another is as good on both axes, and better on one."""
    for rivals in grouped(usable(points), lambda point: (point.workload, point.arm)).values():
        # Going from the highest interactivity down, each corner has more throughput than the one before it.
        corner = Performance(0.0, 0.0)
        for point in sorted(rivals, key=lambda point: point.performance, reverse=True):
            performance = point.performance
            point.on_frontier = performance.tput_per_gpu > corner.tput_per_gpu or performance == corner
            if point.on_frontier:
                corner = performance


def corners(points: Iterable[Point]) -> list[Performance]:
    """Return the corners of the frontier of one arm's marked points, from the lowest interactivity up."""
    return sorted({point.performance for point in points if point.on_frontier})


def throughput_at(frontier: Sequence[Performance], interactivity: float) -> float:
    """Return the throughput on the straight lines between a frontier's corners, at an interactivity within them."""
    index = bisect.bisect_left(frontier, interactivity, key=lambda corner: corner.interactivity)
    right = frontier[index]
    if right.interactivity == interactivity:
        return right.tput_per_gpu

    left = frontier[index - 1]
    rise = right.tput_per_gpu - left.tput_per_gpu
    width = right.interactivity - left.interactivity
    return left.tput_per_gpu + rise * (interactivity - left.interactivity) / width
