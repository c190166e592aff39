"""Compares the draft lengths that ran one cell, among them speculation off, which is k = 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from synthaccept.report import references
from synthaccept.report.pairing import joined_notes, unverified_note
from synthaccept.report.point import Point, grouped, usable
from synthaccept.report.rows import ReportRow, naming_point


def best(points: Sequence[Point]) -> Iterator[ReportRow]:
    """Yield the best k in each cell of a workload: among the real points, and among those at their reference value.

    Any other forced length says nothing of k. Speculation off competes in both.
    """
    speculation_off = [point for point in points if point.draft_length == 0]
    speculating = [point for point in points if point.draft_length]
    real = [point for point in speculating if point.forced is False]
    at_reference = [point for point in speculating if references.is_at_reference(point)]

    for among, contenders in (("real", real), ("forced to the reference", at_reference)):
        for run_points in grouped(contenders + speculation_off, lambda point: point.run).values():
            planned = {point.draft_length or 0 for point in run_points}
            for rivals in _cells([point for point in run_points if not point.too_slow]):
                if len({point.draft_length for point in rivals}) > 1:
                    yield _best_row(rivals, among, planned)


def _best_row(rivals: Sequence[Point], among: str, planned: set[int]) -> ReportRow:
    winner = max(rivals, key=lambda point: point.performance)

    notes = [unverified_note(rivals)]
    absent = sorted(planned - {point.draft_length for point in rivals})
    if absent:
        notes.insert(0, f"without k={', '.join(str(k) for k in absent)}")

    return {
        **naming_point(winner),
        "among": among,
        "interactivity": winner.performance.interactivity,
        "x_axis": winner.x_axis,
        "note": joined_notes(notes),
    }


def break_even(points: Sequence[Point]) -> Iterator[ReportRow]:
    """Divide each step time by the TPOT with speculation off, which gives the AL at which the step pays for itself."""
    for rivals in _cells(points):
        tpots_when_off = [point.tpot_ms for point in rivals if point.draft_length == 0 and point.tpot_ms]
        for point in rivals:
            if tpots_when_off and point.step_ms:
                yield {
                    **naming_point(point),
                    "step_ms": point.step_ms,
                    "break_even": point.step_ms / tpots_when_off[0],
                    "note": unverified_note([point]),
                }


def _cells(points: Sequence[Point]) -> list[list[Point]]:
    """Return the sets of measured points that ran on the same topology, at the same concurrency."""
    with_concurrency = [point for point in usable(points) if point.concurrency]
    return list(grouped(with_concurrency, lambda point: (point.run, point.cell)).values())
