"""`report`: the frontier of each arm, and what the gap between arms means."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.report import comparison, frontier, readers
from synthaccept.report.arms import Arm
from synthaccept.report.point import Point

UNLIKE = 1.25
"""Repeats further apart than this may be no repeats."""


@dataclasses.dataclass
class Report:
    points: list[Point]
    comparison: dict[str, list[comparison.Row]]
    unread: list[str]

    @functools.cached_property
    def warnings(self) -> list[str]:
        unlike = [
            f"{point.arm}, {point.topology}, concurrency {point.concurrency}: its {point.repeats} repeats differ by "
            f"{high / low - 1:.0%}; if they are different set-ups, give each an arm of its own"
            for point in self.points
            for low, high in filter(None, [point.tput_per_gpu_range])
            if high > UNLIKE * low
        ]
        costs = [row["warning"] for row in self.comparison["split"] if row["warning"]]
        return [*comparison.unmatched(self.points), *unlike, *costs]

    def as_json(self) -> dict[str, Any]:
        return {
            "points": [vars(point) for point in self.points],
            **self.comparison,
            "projection_assumes": comparison.ASSUMPTION,
            "warnings": self.warnings,
            "unread": self.unread,
        }


def build(run_folders: Iterable[str], arms: Iterable[Arm], project: Iterable[float] = ()) -> Report:
    reader = readers.Reader(list(run_folders), arms)
    if not reader.points:
        raise Refusal("there is no result to report", way_out="\n  ".join(reader.unread[:10]))
    points = frontier.pool(reader.points)
    frontier.mark(points)
    return Report(points, comparison.compare(points, list(project)), reader.unread)
