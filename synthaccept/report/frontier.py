"""The Pareto frontier of some points, and the gaps that failed points leave in its line.

The page has the same rules in render/page/frontier.js, since its reader chooses the points.
"""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from synthaccept.groups import distinct, grouped
from synthaccept.report.point import Performance, Point, excluded, usable


class Gap(NamedTuple):
    """Where a failed point would have lain, going by its neighbours in concurrency."""

    topology: str
    draft_length: int | None
    low: float
    high: float
    """The range of its interactivity."""
    ceiling: float
    """The most throughput that it can have had."""

    def breaks(self, left: Point, right: Point) -> bool:
        """Return whether it may lie between two neighbouring corners, given that their range overlaps its own.

        A line within another topology was measured, whatever the failed point would have shown.
        """
        if self.topology in (left.topology, right.topology):
            return True
        return left.topology != right.topology and self.ceiling > right.performance.tput_per_gpu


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

    def is_all_faster_than(self, interactivity: float) -> bool:
        return bool(self.corners) and interactivity < self.interactivities[0]

    def has_gap_at(self, interactivity: float) -> bool:
        segment = self.segment_at(interactivity)
        return segment is not None and segment[1] in self._after_a_break

    def pieces(self) -> list[list[Point]]:
        """Return the runs of corners that a line may join."""
        pieces: list[list[Point]] = []
        for corner in self.corners:
            if pieces and corner not in self._after_a_break:
                pieces[-1].append(corner)
            else:
                pieces.append([corner])
        return pieces

    @functools.cached_property
    def _after_a_break(self) -> set[Point]:
        """The corners that no line joins to the corner before them."""
        corners = set()
        for gap in self.gaps:
            first = max(bisect.bisect_right(self.interactivities, gap.low), 1)
            last = min(bisect.bisect_left(self.interactivities, gap.high), len(self.corners) - 1)
            for index in range(first, last + 1):
                if gap.breaks(self.corners[index - 1], self.corners[index]):
                    corners.add(self.corners[index])
        return corners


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
    in_any_topology = _Neighbours(measured)
    by_topology = {}
    for topology, topology_points in grouped(measured, lambda point: point.topology).items():
        by_topology[topology] = _Neighbours(topology_points)

    gaps = []
    for failed in failed_points:
        if failed.cell in measured_cells:
            continue
        if failed.topology in by_topology:
            gaps.append(by_topology[failed.topology].gap_of(failed))
        else:  # other topologies hint at its speed, but say nothing of its throughput
            gaps.append(in_any_topology.gap_of(failed)._replace(ceiling=math.inf))
    return distinct(gaps)


class _Neighbours:
    """What some points measured, by concurrency."""

    def __init__(self, points: Iterable[Point]) -> None:
        self._lowest: dict[int, Performance] = {}
        self._highest: dict[int, Performance] = {}
        for point in sorted(points, key=lambda point: point.performance):
            if point.concurrency:
                self._lowest.setdefault(point.concurrency, point.performance)
                self._highest[point.concurrency] = point.performance
        self._concurrencies = sorted(self._lowest)

    def gap_of(self, failed: Point) -> Gap:
        """Return the gap between the next higher concurrency and the next lower, on both axes."""
        busier = Performance(0, math.inf)
        quieter = Performance(math.inf, 0)
        if failed.concurrency:
            higher = bisect.bisect_right(self._concurrencies, failed.concurrency)
            if higher < len(self._concurrencies):
                busier = self._lowest[self._concurrencies[higher]]
            lower = bisect.bisect_left(self._concurrencies, failed.concurrency) - 1
            if lower >= 0:
                quieter = self._highest[self._concurrencies[lower]]

        low, high = sorted([busier.interactivity, quieter.interactivity])
        return Gap(failed.topology, failed.draft_length, low, high, max(busier.tput_per_gpu, quieter.tput_per_gpu))
