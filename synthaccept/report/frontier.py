"""The Pareto frontier of some points, and the gaps that failed points leave in its line.

The page has the same rules in render/page/frontier.js, since its reader chooses the points.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from synthaccept.report.point import Performance, Point, excluded, grouped, usable


class Gap(NamedTuple):
    """The range of interactivity in which a failed point would have lain."""

    failed: Point
    low: float
    high: float
    is_whole_topology: bool
    """No point of its topology was measured, so it could lie between any two others."""

    def breaks(self, left: Point, right: Point) -> bool:
        """Return whether the line between two neighbouring corners would pass over the failed point."""
        if self.high <= left.performance.interactivity or self.low >= right.performance.interactivity:
            return False
        if self.is_whole_topology:
            return left.topology != right.topology
        return self.failed.topology in (left.topology, right.topology)


class Frontier:
    def __init__(self, points: Sequence[Point]) -> None:
        """`points` holds the failed ones too."""
        self.corners = _corners(points)
        """From the lowest interactivity up, and so from the highest throughput down."""
        self.interactivities = [corner.performance.interactivity for corner in self.corners]
        self.gaps = _gaps(points)

    def best_point(self, interactivity: float) -> Point | None:
        """Return the measured point with the most throughput, of those that are at least this interactive."""
        index = bisect.bisect_left(self.interactivities, interactivity)
        if index == len(self.corners):
            return None
        return self.corners[index]

    def throughput_at(self, interactivity: float) -> float | None:
        """Return the throughput on the straight lines between the corners. Nothing is extrapolated.

        It is None beyond the fastest corner. Below the slowest, it is that corner's.
        """
        segment = self.segment_at(interactivity)
        if segment is None:
            best = self.best_point(interactivity)
            return best.tput_per_gpu if best else None

        left, right = (corner.performance for corner in segment)
        share = (interactivity - left.interactivity) / (right.interactivity - left.interactivity)
        return left.tput_per_gpu + share * (right.tput_per_gpu - left.tput_per_gpu)

    def segment_at(self, interactivity: float) -> tuple[Point, Point] | None:
        """Return the two corners that an interactivity lies strictly between, if it does."""
        index = bisect.bisect_left(self.interactivities, interactivity)
        if index in (0, len(self.corners)) or self.interactivities[index] == interactivity:
            return None
        return self.corners[index - 1], self.corners[index]

    def has_gap_at(self, interactivity: float) -> bool:
        segment = self.segment_at(interactivity)
        return segment is not None and self._is_broken(*segment)

    def pieces(self) -> list[list[Point]]:
        """Return the runs of corners that a line may join."""
        pieces: list[list[Point]] = []
        for corner in self.corners:
            if pieces and not self._is_broken(pieces[-1][-1], corner):
                pieces[-1].append(corner)
            else:
                pieces.append([corner])
        return pieces

    def _is_broken(self, left: Point, right: Point) -> bool:
        return any(gap.breaks(left, right) for gap in self.gaps)


def frontier_of(members: Sequence[Point], workload_points: Sequence[Point]) -> Frontier:
    """Return the frontier of a part of an arm. A failed point of that arm whose k is unknown may belong to any part."""
    first = members[0]
    if not first.arm_varies_k:
        return Frontier(members)
    unplaced = [point for point in excluded(workload_points) if point.arm == first.arm and point.draft_length is None]
    return Frontier([*members, *unplaced])


def mark(points: Iterable[Point]) -> None:
    """Set `on_frontier`. A point is on its frontier unless another is as good on both axes, and better on one."""
    for rivals in grouped(points, lambda point: (point.workload, point.series)).values():
        corners = {corner.performance for corner in _corners(rivals)}
        for point in _contenders(rivals):
            point.on_frontier = point.performance in corners


def _contenders(points: Iterable[Point]) -> list[Point]:
    return [point for point in usable(points) if not point.too_slow]


def _corners(points: Iterable[Point]) -> list[Point]:
    # Going from the highest interactivity down, each corner has more throughput than the one before it.
    corners = []
    last = Performance(0.0, 0.0)
    for point in sorted(_contenders(points), key=lambda point: point.performance, reverse=True):
        if point.performance.tput_per_gpu > last.tput_per_gpu:
            corners.append(point)
            last = point.performance
    return corners[::-1]


def _gaps(points: Sequence[Point]) -> list[Gap]:
    """Return a gap for each failed point, except where a repeat of it was measured."""
    failed_points = excluded(points)
    if not failed_points:
        return []

    measured = usable(points)
    measured_cells = {point.cell for point in measured}
    all_speeds = _Speeds(measured)
    speeds_by_topology = {}
    for topology, topology_points in grouped(measured, lambda point: point.topology).items():
        speeds_by_topology[topology] = _Speeds(topology_points)

    found = []
    for failed in failed_points:
        if failed.cell not in measured_cells:
            speeds = speeds_by_topology.get(failed.topology, all_speeds)
            low, high = speeds.around(failed.concurrency)
            found.append(Gap(failed, low, high, is_whole_topology=speeds is all_speeds))
    return found


class _Speeds:
    """The interactivities that some points reached, by concurrency."""

    def __init__(self, points: Iterable[Point]) -> None:
        self._speeds: dict[int, list[float]] = {}
        for point in points:
            if point.concurrency:
                self._speeds.setdefault(point.concurrency, []).append(point.performance.interactivity)
        self._concurrencies = sorted(self._speeds)

    def around(self, concurrency: int | None) -> tuple[float, float]:
        """Return the range between the speeds at the next higher and the next lower concurrency."""
        if concurrency is None:
            return 0, math.inf

        low = 0.0
        higher = bisect.bisect_right(self._concurrencies, concurrency)
        if higher < len(self._concurrencies):
            low = min(self._speeds[self._concurrencies[higher]])

        high = math.inf
        lower = bisect.bisect_left(self._concurrencies, concurrency) - 1
        if lower >= 0:
            high = max(self._speeds[self._concurrencies[lower]])
        return min(low, high), max(low, high)
