"""Compares the draft lengths that ran one cell, among them speculation off, which is k = 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from synthaccept.groups import grouped
from synthaccept.report import notes, references
from synthaccept.report.point import Point, usable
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

    doubts = [notes.about_points(rivals)]
    if any(notes.difference(winner, rival) for rival in rivals):
        doubts.append(notes.UNLIKE_SETUPS)
    absent = sorted(planned - {point.draft_length for point in rivals})
    if absent:
        doubts.insert(0, f"without k={', '.join(str(k) for k in absent)}")

    return {
        **naming_point(winner),
        "among": among,
        "interactivity": winner.performance.interactivity,
        "x_axis": winner.x_axis,
        "note": notes.joined(doubts),
    }


def break_even(points: Sequence[Point]) -> Iterator[ReportRow]:
    """Divide each step time by the TPOT with speculation off, which gives the AL at which the step pays for itself."""
    for point, plain in _against_speculation_off(points):
        if point.step_ms and plain.tpot_ms:
            doubts = [notes.about_points([point])]
            if notes.difference(point, plain):
                doubts.append(notes.UNLIKE_SETUPS)
            yield {
                **naming_point(point),
                "step_ms": point.step_ms,
                "break_even": point.step_ms / plain.tpot_ms,
                "note": notes.joined(doubts),
            }


def _against_speculation_off(points: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    """Yield each point that speculates, with the most similar point of its cell that does not."""
    for rivals in _cells(points):
        plain_points = [point for point in rivals if point.draft_length == 0]
        for point in rivals:
            if plain_points and point.draft_length != 0:
                alike = [plain for plain in plain_points if not notes.difference(point, plain)]
                yield point, (alike or plain_points)[0]


def unlike_rivals(points: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    """Yield two points for each cell whose draft lengths are ranked although they differ in something else too."""
    for rivals in _cells(points):
        known = [point for point in rivals if point.draft_length is not None]
        for other in known:
            if other.draft_length != known[0].draft_length and notes.difference(known[0], other):
                yield known[0], other
                break


def _cells(points: Sequence[Point]) -> list[list[Point]]:
    """Return the sets of measured points that ran on the same topology, at the same concurrency."""
    with_concurrency = [point for point in usable(points) if point.concurrency]
    return list(grouped(with_concurrency, lambda point: (point.run, point.cell)).values())
