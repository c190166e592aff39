"""Pairs each point with its twin. Arms are compared on those pairs alone, and a note says what that leaves out."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence

from synthaccept.groups import distinct, grouped
from synthaccept.report import notes
from synthaccept.report.frontier import Frontier
from synthaccept.report.point import Point, excluded, usable
from synthaccept.values import counted


def assign_twins(points: Sequence[Point]) -> None:
    """Set the `twin` of each measured point that has one."""
    measured = usable(points)
    by_place = grouped(measured, lambda point: (point.run, point.arm, point.workload, point.cell))

    for (run, _arm, workload, cell), members in by_place.items():
        alike_groups = grouped(members, lambda point: (point.baseline, point.draft_length, point.setup))
        for (baseline, _k, _setup), alike in alike_groups.items():
            if baseline is not None:
                twin = _twin(alike[0], by_place.get((run, baseline, workload, cell), []))
                for point in alike:
                    point.twin = twin


def _twin(point: Point, candidates: Sequence[Point]) -> Point | None:
    """Return the one candidate that is most like the point. None if several are, or if none can have had its k."""
    closest = [other for other in candidates if _may_have_one_k(point.draft_length, other.draft_length)]
    if len(closest) > 1:
        closest = [other for other in closest if not notes.difference(point, other)]
    if len(closest) > 1:
        closest = [other for other in closest if other.setup == point.setup]

    if len(closest) != 1:
        return None
    return closest[0]


def _may_have_one_k(first: int | None, second: int | None) -> bool:
    return first is None or second is None or first == second


def _at_the_draft_lengths_of(points: Sequence[Point], others: Sequence[Point]) -> list[Point]:
    """Return those of the others that may have one of these points' draft lengths."""
    draft_lengths = {point.draft_length for point in points}
    fitting = []
    for other in others:
        if any(_may_have_one_k(k, other.draft_length) for k in draft_lengths):
            fitting.append(other)
    return fitting


class Pairing:
    """Some points of one arm and workload, set against those of their baseline."""

    def __init__(self, points: Sequence[Point], baseline_arm_points: Sequence[Point]) -> None:
        self.points = points
        self.first = points[0]
        self.baseline_points = _at_the_draft_lengths_of(points, baseline_arm_points)
        self._has_another_k = bool(baseline_arm_points) and not self.baseline_points
        if self._has_another_k and not self.is_forced:
            first_series = baseline_arm_points[0].series
            self.baseline_points = [other for other in baseline_arm_points if other.series == first_series]

        self.pairs = [(point, point.twin) for point in points if point.twin]
        self.paired = [point for point, _twin in self.pairs]
        self.twins = distinct(twin for _point, twin in self.pairs)

        both_arms = [*points, *self.baseline_points]
        compared = {*self.paired, *self.twins}
        self.failed = excluded(both_arms)
        self.unpaired = [point for point in usable(both_arms) if point not in compared]

    @property
    def is_forced(self) -> bool:
        return any(point.forced for point in self.points)

    @property
    def is_forced_against_real(self) -> bool:
        return self.is_forced and any(point.forced is False for point in self.baseline_points)

    @property
    def shares_a_cell(self) -> bool:
        """Whether the two arms were meant to run some cell, whatever came of it."""
        return not {point.cell for point in self.points}.isdisjoint(point.cell for point in self.baseline_points)

    @property
    def compares_whole_frontiers(self) -> bool:
        """Arms that are not forced and cannot be twins are rival deployments, which the user has set side by side."""
        return not self.is_forced and (self._has_another_k or not self.shares_a_cell)

    @functools.cached_property
    def split_by_ttft(self) -> list[Point]:
        """The paired points that are on the other side of the limit on TTFT than their twins."""
        return [point for point, twin in self.pairs if point.too_slow != twin.too_slow]

    @functools.cached_property
    def frontiers(self) -> tuple[Frontier, Frontier]:
        """The frontiers of the arm and of its baseline, over the points that both have."""
        if self.compares_whole_frontiers:
            return Frontier(self.points), Frontier(self.baseline_points)

        own_points = list(self.failed)
        twins = list(self.failed)
        for point, twin in self.pairs:
            if not point.too_slow and not twin.too_slow:
                own_points.append(point)
                twins.append(twin)
        return Frontier(own_points), Frontier(twins)

    @functools.cached_property
    def left_out(self) -> str | None:
        """What the comparison leaves out, in words."""
        if self.compares_whole_frontiers:
            counts = {"failed point": len(self.failed)}
        else:
            paired_cells = {point.cell for point in self.paired}
            lost_cells = {point.cell for point in self.failed} - paired_cells
            counts = {
                "failed pair": len(lost_cells),
                "failed repeat": sum(point.cell in paired_cells for point in self.failed),
                "unpaired point": sum(point.cell not in lost_cells for point in self.unpaired),
            }

        parts = [counted(count, noun) for noun, count in counts.items() if count]
        if not parts:
            return None
        return f"leaves out {' and '.join(parts)}"

    @functools.cached_property
    def note(self) -> str | None:
        """What a reader must know about any figure that comes from this pairing."""
        if self.compares_whole_frontiers:
            measured = usable([*self.points, *self.baseline_points])
            difference = "another draft length" if self._has_another_k else "other topologies"
            return notes.joined([f"{difference} than its baseline", self.left_out, notes.about_points(measured)])

        parts = [self.left_out, notes.about_points([*self.paired, *self.twins])]
        for point, twin in self.pairs:
            parts += notes.about_pair(point, twin)
        return notes.joined(parts)

    def frontier_note(self, has_gap: bool) -> str | None:
        """Return the note for a figure that is read from the two frontiers."""
        parts = []
        if has_gap:
            parts.append("read across a failed point")
        if self.split_by_ttft:
            parts.append(f"leaves out {counted(len(self.split_by_ttft), 'pair')} with one side over the limit on TTFT")
        return notes.joined([*parts, self.note])


def pairings(points: Sequence[Point], part_of_arm: Callable[[Point], Hashable]) -> list[Pairing]:
    """Return a pairing for each part of an arm that has a baseline. The points are those of one workload."""
    by_arm = grouped(points, lambda point: (point.run, point.arm))
    found = []
    for (run, _arm), arm_points in by_arm.items():
        parts = grouped(arm_points, lambda point: (point.baseline, part_of_arm(point)))
        for (baseline, _part), members in parts.items():
            if baseline is not None:
                found.append(Pairing(members, by_arm.get((run, baseline), [])))
    return found
