"""Answers what each arm and draft length delivers at a target speed for each user."""

from __future__ import annotations

from collections.abc import Sequence

from synthaccept.groups import grouped
from synthaccept.report import coverage, notes, pairing
from synthaccept.report.frontier import Frontier, frontier_of
from synthaccept.report.pairing import Pairing
from synthaccept.report.point import Point, excluded, usable
from synthaccept.report.rows import ReportRow, naming_points
from synthaccept.values import counted


def answers(points: Sequence[Point], targets: Sequence[float]) -> list[ReportRow]:
    """Return a row for each target, arm and draft length of one workload. For each target, the best comes first."""
    if not targets:
        return []

    lacking = coverage.lacking_cells(points)
    twins = {}
    for paired in pairing.pairings(points, lambda point: point.draft_length):
        if paired.is_forced_against_real:
            twins[paired.first.arm, paired.first.draft_length] = paired

    choices = []
    for key, members in grouped(points, lambda point: (point.arm, point.draft_length)).items():
        lacking_cells = len(lacking.get(members[0].series, ()))
        choices.append(_Choice(members, frontier_of(members, points), twins.get(key), lacking_cells))

    rows = []
    for target in targets:
        ranking = [choice.row(target) for choice in choices]
        ranking.sort(key=lambda row: row["tput_per_gpu"] or 0, reverse=True)
        _qualify_winners(ranking)
        rows += ranking
    return rows


def _qualify_winners(ranking: Sequence[ReportRow]) -> None:
    """Add a note to the best forced row, and to the best of the others, if a rival of it lacks points."""
    for winner, *rivals in grouped(ranking, lambda row: bool(row["forced"])).values():
        if winner["tput_per_gpu"] and any(not rival["complete"] for rival in rivals):
            winner["note"] = notes.joined([winner["note"], "a rival lacks points, and may be better"])


class _Choice:
    """The points of one arm at one draft length."""

    def __init__(
        self, points: Sequence[Point], frontier: Frontier, against_twin: Pairing | None, lacking_cells: int
    ) -> None:
        self._points = points
        self._frontier = frontier
        self._against_twin = against_twin
        self._lacking_cells = lacking_cells

    def row(self, target: float) -> ReportRow:
        best = self._frontier.best_point(target)
        throughput = self._frontier.throughput_at(target)
        corners = self._frontier.segment_at(target)

        doubts: list[str | None] = []
        if best and self._frontier.has_gap_at(target):
            throughput = best.tput_per_gpu
            corners = None
            doubts.append("a lower bound, since a point nearby failed")
        if self._frontier.is_all_faster_than(target):
            doubts.append("a lower bound, since its busiest point is faster")
        if best:
            doubts.append(notes.about_points(corners or [best]))
        else:
            doubts.append(self._why_not_reached())
        missing = self._what_is_missing()

        overstatement, overstatement_note = None, None
        if best and self._against_twin:
            overstatement, overstatement_note = _overstatement(self._against_twin, target)

        return {
            "interactivity": target,
            **naming_points(self._points),
            "tput_per_gpu": throughput,
            "interpolated": corners is not None,
            "measured": _measured(best),
            "complete": not missing,
            "note": notes.joined([*doubts, *missing]),
            "twin": self._against_twin.first.baseline if self._against_twin else None,
            "overstatement": overstatement,
            "overstatement_note": overstatement_note,
        }

    def _why_not_reached(self) -> str:
        if self._frontier.corners:
            return f"reaches only {self._frontier.interactivities[-1]:,.1f}"
        if usable(self._points):
            return "no point is within the limit on TTFT"
        return "no point was measured"

    def _what_is_missing(self) -> list[str]:
        missing = []
        failed = excluded(self._points)
        if failed:
            missing.append(f"{counted(len(failed), 'point')} failed")
        if self._lacking_cells:
            missing.append(f"lacks {counted(self._lacking_cells, 'point')} that other arms have")
        return missing


def _overstatement(against_twin: Pairing, target: float) -> tuple[float | None, str | None]:
    """Return by what share the forced throughput exceeds the real one, on the points that both have, and its note."""
    if not against_twin.pairs:
        return None, "it has no measured twin"

    forced_frontier, real_frontier = against_twin.frontiers
    forced = forced_frontier.throughput_at(target)
    real = real_frontier.throughput_at(target)
    note = against_twin.frontier_note(forced_frontier.has_gap_at(target) or real_frontier.has_gap_at(target))

    if not forced:
        return None, notes.joined(["no point that has a twin reaches this speed", note])
    if not real:
        return None, notes.joined(["its twin does not reach this speed", note])
    if forced_frontier.is_all_faster_than(target) or real_frontier.is_all_faster_than(target):
        note = notes.joined(["the pairs do not go down to this speed", note])
    return forced / real - 1, note


def _measured(point: Point | None) -> ReportRow | None:
    if point is None:
        return None
    return {
        "topology": point.topology,
        "concurrency": point.concurrency,
        "gpus": point.gpus,
        "interactivity": point.performance.interactivity,
        "tput_per_gpu": point.tput_per_gpu,
        "tpot_ms": point.tpot_ms,
        "ttft_ms": point.ttft_ms,
        "verdict": point.verdict,
    }
