"""`report`: the frontier of each arm, and what the gap between arms means."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.report import comparison, frontier, readers
from synthaccept.report.point import Point


@dataclasses.dataclass
class Report:
    points: list[Point]
    comparison: dict[str, list[comparison.Row]]
    unread: list[str]

    @property
    def warnings(self) -> list[str]:
        return [row["warning"] for row in self.comparison["split"] if row["warning"]]

    def as_json(self) -> dict[str, Any]:
        assumption = {"projection_assumes": comparison.ASSUMPTION}
        return {
            "points": [vars(point) for point in self.points],
            **self.comparison,
            **assumption,
            "unread": self.unread,
        }


def build(run_folders: Iterable[str], arms: Iterable[readers.Arm], project: Iterable[float] = ()) -> Report:
    reader = readers.Reader(list(run_folders), arms)
    if not reader.points:
        raise Refusal("there is no result to report", way_out="\n  ".join(reader.unread[:10]))
    points = frontier.pool(reader.points)
    frontier.mark(points)
    return Report(points, comparison.compare(points, list(project)), reader.unread)
