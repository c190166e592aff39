"""The rows of the report's comparisons, under the keys that `report --json` prints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from synthaccept.groups import distinct
from synthaccept.report.point import Point

ReportRow = dict[str, Any]


def naming_point(point: Point) -> ReportRow:
    """Return the start of a row that is about one point."""
    return {
        "workload": point.workload,
        "arm": point.arm,
        "acceptance": point.acceptance,
        "topology": point.topology,
        "concurrency": point.concurrency,
        "draft_length": point.draft_length,
    }


def naming_points(points: Sequence[Point]) -> ReportRow:
    """Return the start of a row that is about some points of one arm. Its draft length is None if they have several."""
    first = points[0]
    draft_lengths = {point.draft_length for point in points}
    stated = [point for point in points if point.forced is not None]
    return {
        "workload": first.workload,
        "arm": first.arm,
        "acceptance": ", ".join(distinct(point.acceptance for point in stated or points)),
        "forced": (stated or points)[0].forced,
        "draft_length": first.draft_length if len(draft_lengths) == 1 else None,
        "x_axis": first.x_axis,
    }
