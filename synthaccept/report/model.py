"""The report, and the steps that build it from run folders and named arms."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.report import arms, cautions, comparison, frontier, workloads
from synthaccept.report.arms import Arm
from synthaccept.report.collector import PointCollector
from synthaccept.report.comparison import Comparisons
from synthaccept.report.point import Point
from synthaccept.runs.folder import RunFolder

MOST_MESSAGES = 10
"""How many lines of a long list of warnings, or of unread files, are shown."""


@dataclasses.dataclass(frozen=True)
class Report:
    points: list[Point]
    """There is at least one."""
    comparisons: Comparisons
    warnings: list[str]
    unread: list[str]
    """A line for each file or folder that was passed over, which says why."""

    def as_json(self) -> dict[str, Any]:
        """Return the document that `report --json` prints."""
        return {
            "points": [point.as_json() for point in self.points],
            "uplift": self.comparisons.uplift,
            "split": self.comparisons.split,
            "best_draft_length": self.comparisons.best_draft_length,
            "break_even": self.comparisons.break_even,
            "projection": self.comparisons.projection,
            "projection_assumes": comparison.PROJECTION_ASSUMES,
            "warnings": self.warnings,
            "unread": self.unread,
        }


def build_report(run_folders: Sequence[str], named_arms: Sequence[Arm], project_to: Sequence[float] = ()) -> Report:
    """Read the results, find the frontier of each arm, and compare the arms."""
    collector = _collect(run_folders, named_arms)
    if not collector.points:
        raise Refusal("there is no result to report", way_out="\n  ".join(collector.unread[:MOST_MESSAGES]))

    workloads.settle_lengths(collector.points)
    points = frontier.pool_repeats(collector.points)
    frontier.mark(points)

    comparisons = comparison.compare(points, project_to)
    return Report(
        points=points,
        comparisons=comparisons,
        warnings=cautions.warnings(points, comparisons),
        unread=collector.unread,
    )


def _collect(run_folders: Sequence[str], named_arms: Sequence[Arm]) -> PointCollector:
    collector = PointCollector()
    for arm in named_arms:
        collector.add_arm(arm)

    # These two steps come before the run folders are read, since a sweep has its own arms and baselines.
    arms.split_mixed_arms(collector.points)
    arms.assign_baseline(collector.points)

    for path in run_folders:
        arm_prefix = f"{path}: " if len(run_folders) > 1 else ""
        collector.add_run_folder(RunFolder(path), arm_prefix)
    return collector
