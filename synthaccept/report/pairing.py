"""Pairs each point with its twin. Arms are compared on those pairs alone, and a note says what that leaves out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

from synthaccept.report.frontier import Frontier
from synthaccept.report.point import Point, distinct, excluded, grouped, usable
from synthaccept.values import counted


def assign_twins(points: Sequence[Point]) -> None:
    """Set the `twin` of each measured point that has one."""
    measured = usable(points)
    by_place = grouped(measured, lambda point: (point.run, point.arm, point.workload, point.cell))
    for point in measured:
        if point.baseline is not None:
            point.twin = _twin(point, by_place.get((point.run, point.baseline, point.workload, point.cell), []))


def _twin(point: Point, candidates: Sequence[Point]) -> Point | None:
    """Return the one candidate that is most like the point. None if several are, or if none can have had its k."""
    closest = [other for other in candidates if _may_have_one_k(point.draft_length, other.draft_length)]
    closest = [other for other in closest if other.conditions == point.conditions] or closest
    closest = [other for other in closest if other.setup == point.setup] or closest
    if len(closest) != 1:
        return None
    return closest[0]


def _may_have_one_k(first: int | None, second: int | None) -> bool:
    return first is None or second is None or first == second


class Pairing:
    """Some points of one arm and workload, set against those of their baseline."""

    def __init__(self, points: Sequence[Point], baseline_arm_points: Sequence[Point]) -> None:
        self.points = points
        self.first = points[0]
        draft_lengths = {point.draft_length for point in points}
        self.baseline_points = []
        for other in baseline_arm_points:
            if any(_may_have_one_k(k, other.draft_length) for k in draft_lengths):
                self.baseline_points.append(other)

        self.pairs = [(point, point.twin) for point in points if point.twin]
        self.paired = [point for point, _twin in self.pairs]
        self.twins = distinct(twin for _point, twin in self.pairs)

        both_arms = [*points, *self.baseline_points]
        compared = {*self.paired, *self.twins}
        self.failed = excluded(both_arms)
        self.unpaired = [point for point in usable(both_arms) if point not in compared]

    @property
    def baseline_name(self) -> str:
        if not self.baseline_points:
            return self.first.baseline or ""
        return self.baseline_points[0].series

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
        """Arms that are not forced and share no cell are rival deployments, which the user has set side by side."""
        return not self.is_forced and not self.shares_a_cell

    def frontiers(self) -> tuple[Frontier, Frontier]:
        """Return the frontiers of the arm and of its baseline, over the points that both have."""
        if self.compares_whole_frontiers:
            return Frontier(self.points), Frontier(self.baseline_points)
        return Frontier([*self.paired, *self.failed]), Frontier([*self.twins, *self.failed])

    @property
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

    @property
    def has_unknown_k(self) -> bool:
        return any(None in (point.draft_length, twin.draft_length) for point, twin in self.pairs)

    @property
    def unlike_pairs(self) -> list[tuple[Point, Point]]:
        """The pairs whose results show that they differ in more than acceptance."""
        return [(point, twin) for point, twin in self.pairs if point.conditions != twin.conditions]

    @property
    def note(self) -> str | None:
        """What a reader must know about any figure that comes from this pairing."""
        if self.compares_whole_frontiers:
            measured = usable([*self.points, *self.baseline_points])
            return joined_notes(["other topologies than its baseline", self.left_out, unverified_note(measured)])

        notes = [self.left_out, unverified_note([*self.paired, *self.twins])]
        if not self.failed and any(point.repeats != twin.repeats for point, twin in self.pairs):
            notes.append("one side has fewer repeats")
        if self.has_unknown_k:
            notes.append("k is not known")
        if self.unlike_pairs:
            notes.append("the set-ups differ")
        return joined_notes(notes)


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


def unverified_note(points: Sequence[Point]) -> str | None:
    count = sum(point.is_unverified for point in points)
    if not count:
        return None
    if count == len(points):
        return "unverified"
    return f"{count:,} of {len(points):,} points unverified"


def joined_notes(notes: Iterable[str | None]) -> str | None:
    return "; ".join(distinct(note for note in notes if note)) or None
