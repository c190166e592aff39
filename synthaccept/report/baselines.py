"""Chooses the baseline of the arms that the user names. A sweep records the baseline of each of its jobs."""

from __future__ import annotations

from collections.abc import Sequence

from synthaccept.groups import grouped
from synthaccept.report.point import Point


class _Group:
    """The points of one arm that have one workload and draft length."""

    def __init__(self, points: Sequence[Point]) -> None:
        self.points = points
        self.arm = points[0].arm
        self.workload = points[0].workload
        self.draft_length = points[0].draft_length
        self.is_real = any(point.forced is False for point in points)
        self.cells = {point.cell for point in points}
        self.longest_forced_length = max(point.acceptance_length or 0 for point in points)

    def may_draft_as(self, other: _Group) -> bool:
        """Return whether the two may have one draft length. An unknown k is still at least the forced AL minus 1."""
        if other.draft_length is None:
            return True
        if self.draft_length is None:
            return self.longest_forced_length <= other.draft_length + 1
        return self.draft_length == other.draft_length

    def likeness(self, other: _Group) -> tuple[bool, bool]:
        """Return whether the two share a cell, and then whether they have the same k. More is more alike.

        The cell of a failed point counts too, so that a failure cannot change the baseline.
        """
        return not self.cells.isdisjoint(other.cells), self.draft_length == other.draft_length


def assign(points: Sequence[Point]) -> None:
    """Give each arm that speculates the real arm that is most like it. If no arm is real, any earlier one serves."""
    speculating = [point for point in points if point.draft_length != 0]
    by_key = grouped(speculating, lambda point: (point.arm, point.workload, point.draft_length))
    groups = [_Group(group_points) for group_points in by_key.values()]

    candidates = _Candidates(groups)
    twins: set[tuple[str, str]] = set()

    # The real arms go last, since one that is another arm's twin gets no baseline of its own.
    for group in sorted(groups, key=lambda group: group.is_real):
        if group.is_real and (group.arm, group.workload) in twins:
            continue
        baseline = candidates.best_for(group)
        if baseline:
            twins.add((baseline.arm, baseline.workload))
            for point in group.points:
                point.baseline = baseline.arm


class _Candidates:
    """The groups that can be a baseline: the real ones, or all if none is real."""

    def __init__(self, all_groups: Sequence[_Group]) -> None:
        groups = [group for group in all_groups if group.is_real] or all_groups
        self._all_are_real = all(group.is_real for group in all_groups)
        self._by_workload = grouped(groups, lambda group: group.workload)
        self._by_arm = grouped(groups, lambda group: group.arm)
        self._arm_order = {arm: index for index, arm in enumerate(self._by_arm)}

    def best_for(self, group: _Group) -> _Group | None:
        """Return the first of the groups that are most like this one, or None if that would be a guess."""
        fitting = [other for other in self._by_workload.get(group.workload, []) if self._can_serve(other, group)]
        if not fitting and self._all_are_real:  # with nothing forced, the user is comparing draft lengths
            fitting = [other for other in self._by_workload[group.workload] if self._comes_before(other, group)][:1]
        if not fitting:
            # Then the first arm is still its baseline, if only so that a warning can say why they were not compared.
            first_arm = next(iter(self._by_arm.values()))
            return next((other for other in first_arm if self._can_serve(other, group)), None)

        closest = max(group.likeness(other) for other in fitting)
        best = [other for other in fitting if group.likeness(other) == closest]
        if len({other.draft_length for other in best}) > 1:
            return None
        return max(best, key=lambda other: len(group.cells & other.cells))

    def _can_serve(self, candidate: _Group, group: _Group) -> bool:
        return self._comes_before(candidate, group) and group.may_draft_as(candidate)

    def _comes_before(self, candidate: _Group, group: _Group) -> bool:
        """An arm that is a candidate itself is compared only with an earlier one."""
        own_place = self._arm_order.get(group.arm, len(self._arm_order))
        return self._arm_order[candidate.arm] < own_place
