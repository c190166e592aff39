"""Finds the holes in a workload's grid that no failed job accounts for, such as results that were never copied."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from synthaccept.groups import distinct, grouped
from synthaccept.report.point import Cell, Point


def lacking_cells(points: Sequence[Point]) -> dict[str, list[Cell]]:
    """Return the cells that each series lacks and another has, where draft lengths are ranked against each other.

    With one draft length, the pairing of twins says what is left out.
    """
    lacking = {}
    for run_points in grouped(points, lambda point: point.run).values():
        if len({point.draft_length for point in run_points} - {None}) < 2:
            continue

        all_cells = distinct(point.cell for point in run_points if point.concurrency)
        for series, members in grouped(run_points, lambda point: point.series).items():
            own_cells = {point.cell for point in members}
            # A job that failed with no known concurrencies accounts for its whole topology.
            cells = [cell for cell in all_cells if cell not in own_cells and (cell.topology, None) not in own_cells]
            if cells:
                lacking[series] = cells
    return lacking


def thin_cells(points: Sequence[Point]) -> dict[str, list[Cell]]:
    """Return the cells that each series ran less often than another did. A failed run counts as one."""
    thin: dict[str, list[Cell]] = {}
    for (_run, cell), members in grouped(points, lambda point: (point.run, point.cell)).items():
        runs: Counter[str] = Counter()
        for point in members:
            runs[point.series] += point.repeats

        most = max(runs.values())
        for series, count in runs.items():
            if count < most:
                thin.setdefault(series, []).append(cell)
    return thin
