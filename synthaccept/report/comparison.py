"""Explains the gap between arms. docs/report.md has the method of each comparison.

All but the uplift rest on one formula: step time = TPOT x realised acceptance length.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.forcing.length import GIVEN
from synthaccept.report import frontier
from synthaccept.report.point import Performance, Point, grouped, usable

ReportRow = dict[str, Any]
"""One row of a table of the report, under the keys that `report --json` prints."""

MOST_UPLIFT_ROWS = 7
"""At how many interactivities two frontiers are compared."""

LEAST_NOISE = 0.03
"""The difference in step cost that counts as noise where there are no repeats to measure it."""

CHOSEN_BY_USER = (GIVEN, "--arm")
"""The sources of a forced length that is not the reference value."""

MOST_PROJECTED_DRAFTS = 16
"""By default, no point is projected further than this many accepted drafts."""

PROJECTION_ASSUMES = "the step time and the time to first token stay as measured, at the same concurrency"


class Comparisons(NamedTuple):
    uplift: list[ReportRow]
    """How much more throughput an arm has than its baseline, at equal interactivity."""
    split: list[ReportRow]
    """How much of a point's gain in interactivity comes from acceptance, and how much from step cost."""
    best_draft_length: list[ReportRow]
    break_even: list[ReportRow]
    """The AL at which a speculative step pays for itself."""
    projection: list[ReportRow]
    """What each point would have measured at other ALs."""


def compare(points: Sequence[Point], project_to: Sequence[float]) -> Comparisons:
    """Compare the points that were not excluded. Their frontiers must have been marked."""
    points = usable(points)
    comparisons = Comparisons(uplift=[], split=[], best_draft_length=[], break_even=[], projection=[])

    comparisons.uplift.extend(_uplift(points))
    for matching in _matching_points(points):
        comparisons.split.extend(_split(matching))
        comparisons.best_draft_length.extend(_best_draft_length(matching))
        comparisons.break_even.extend(_break_even(matching))
    for point in points:
        comparisons.projection.extend(_projection(point, project_to))
    return comparisons


def _matching_points(points: Sequence[Point]) -> list[list[Point]]:
    """Return the sets of points that ran the same workload on the same topology, at the same concurrency."""
    with_concurrency = [point for point in points if point.concurrency]
    groups = grouped(with_concurrency, lambda point: (point.run, point.workload, point.topology, point.concurrency))
    return list(groups.values())


def _naming_columns(point: Point) -> ReportRow:
    """Return the start of a row, which says what point the row is about."""
    return {
        "workload": point.workload,
        "arm": point.arm,
        "acceptance": point.acceptance,
        "topology": point.topology,
        "concurrency": point.concurrency,
    }


def _step_ms(point: Point) -> float | None:
    """Return how long one verification step took, or None if the point's AL is not known."""
    length = point.realised_acceptance_length or point.acceptance_length
    if not length:
        return None
    return 1000 * length / point.performance.interactivity


def _uplift(points: Sequence[Point]) -> Iterator[ReportRow]:
    """Compare each arm's frontier with its baseline's, for each workload."""
    arms = grouped(points, lambda point: (point.workload, point.arm))
    for (workload, arm), arm_points in arms.items():
        baseline = arm_points[0].baseline
        if baseline is None or (workload, baseline) not in arms:
            continue

        corners = frontier.corners(arm_points)
        baseline_corners = frontier.corners(arms[workload, baseline])
        acceptance = ", ".join(dict.fromkeys(point.acceptance for point in arm_points))
        for interactivity in _shared_interactivities(corners, baseline_corners):
            throughput = frontier.throughput_at(corners, interactivity)
            baseline_throughput = frontier.throughput_at(baseline_corners, interactivity)
            yield {
                "workload": workload,
                "arm": arm,
                "acceptance": acceptance,
                "baseline": baseline,
                "interactivity": interactivity,
                "tput_per_gpu": throughput,
                "baseline_tput_per_gpu": baseline_throughput,
                "uplift": throughput / baseline_throughput - 1,
            }


def _shared_interactivities(first: list[Performance], second: list[Performance]) -> list[float]:
    """Return an even sample of the corners of two frontiers, from where both reach. Nothing is extrapolated."""
    if not first or not second:
        return []

    lowest = max(first[0].interactivity, second[0].interactivity)
    highest = min(first[-1].interactivity, second[-1].interactivity)
    shared = sorted({corner.interactivity for corner in first + second if lowest <= corner.interactivity <= highest})
    if len(shared) <= MOST_UPLIFT_ROWS:
        return shared

    last = len(shared) - 1
    return [shared[round(row * last / (MOST_UPLIFT_ROWS - 1))] for row in range(MOST_UPLIFT_ROWS)]


def _split(matching: Sequence[Point]) -> Iterator[ReportRow]:
    """Split the gain of each point that has a twin in its baseline."""
    by_arm = grouped(matching, lambda point: point.arm)
    for point in matching:
        if point.baseline is None:
            continue
        twin = _twin(point, by_arm.get(point.baseline, []))
        if twin is None:
            continue

        step_ms = _step_ms(point)
        twin_step_ms = _step_ms(twin)
        if step_ms and twin_step_ms:
            yield _split_row(point, twin, step_ms, twin_step_ms)


def _twin(point: Point, candidates: Sequence[Point]) -> Point | None:
    """Return the one candidate that drafts as the point does, as far as that is known. None if none or several do."""
    same_k = []
    for candidate in candidates:
        if point.draft_length is None or candidate.draft_length in (None, point.draft_length):
            same_k.append(candidate)

    same_setup = [candidate for candidate in same_k if candidate.setup == point.setup]
    closest = same_setup or same_k
    if len(closest) != 1:
        return None
    return closest[0]


def _split_row(point: Point, twin: Point, step_ms: float, twin_step_ms: float) -> ReportRow:
    """Split a gain in interactivity in two: (1 + gain) = (1 + from acceptance) x (1 + from step cost)."""
    gain_factor = point.performance.interactivity / twin.performance.interactivity
    step_cost_factor = twin_step_ms / step_ms
    noise = max(LEAST_NOISE, math.hypot(_step_noise(point), _step_noise(twin)))

    warning = None
    excess = step_ms / twin_step_ms - 1
    if abs(excess) > noise:
        direction = "longer" if excess > 0 else "shorter"
        warning = (
            f"{point.arm}, {point.topology}, concurrency {point.concurrency}: a step is {abs(excess):.1%} "
            f"{direction} than in {twin.arm}, beyond the noise of {noise:.1%}, "
            "so acceptance alone does not explain the gap"
        )

    return {
        **_naming_columns(point),
        "baseline": twin.arm,
        "gain": gain_factor - 1,
        "from_acceptance": gain_factor / step_cost_factor - 1,
        "from_step_cost": step_cost_factor - 1,
        "step_ms": step_ms,
        "baseline_step_ms": twin_step_ms,
        "noise": noise,
        "warning": warning,
    }


def _step_noise(point: Point) -> float:
    """Return the uncertainty of a step time as a share of it, from the range of its repeats and its AL's half-width."""
    from_repeats = 0.0
    if point.interactivity_range:
        from_repeats = point.interactivity_range.half / point.performance.interactivity
    from_length = (point.half_width or 0) / (point.realised_acceptance_length or 1)
    return math.hypot(from_repeats, from_length)


def _best_draft_length(matching: Sequence[Point]) -> Iterator[ReportRow]:
    """Find the best k among the real points, and among those forced to their reference value.

    A length that the user chose says nothing of k. Speculation off competes in both, as k = 0.
    """
    speculation_off = [point for point in matching if point.draft_length == 0]
    speculating = [point for point in matching if point.draft_length and point.source not in CHOSEN_BY_USER]

    for among, forced in (("real", False), ("forced to the reference", True)):
        contenders = [point for point in speculating if point.forced is forced]
        rivals = contenders + speculation_off
        if len({point.draft_length for point in rivals}) < 2:
            continue

        best = max(rivals, key=lambda point: point.performance)
        yield {
            **_naming_columns(best),
            "among": among,
            "draft_length": best.draft_length,
            "interactivity": best.performance.interactivity,
        }


def _break_even(matching: Sequence[Point]) -> Iterator[ReportRow]:
    """Divide each step time by the TPOT with speculation off, which gives the AL at which the step pays for itself."""
    speculation_off = [point for point in matching if point.draft_length == 0]
    if not speculation_off:
        return

    interactivity_when_off = speculation_off[0].performance.interactivity
    for point in matching:
        step_ms = _step_ms(point)
        if step_ms:
            yield {**_naming_columns(point), "step_ms": step_ms, "break_even": step_ms * interactivity_when_off / 1000}


def _projection(point: Point, project_to: Sequence[float]) -> Iterator[ReportRow]:
    """Project a point to each AL that its draft length can reach."""
    step_ms = _step_ms(point)
    if not step_ms:
        return

    for length in project_to or _default_projections(point):
        if point.draft_length and length > point.draft_length + 1:
            continue
        yield {
            **_naming_columns(point),
            "projected_to": length,
            "interactivity": 1000 * length / step_ms,
            "tput_per_gpu": _projected_throughput(point, tpot_ms=step_ms / length),
        }


def _default_projections(point: Point) -> Sequence[float]:
    """Return the whole lengths from 1 to k + 1 for a forced point, and none for any other."""
    if not point.forced or not point.draft_length:
        return []
    longest = min(point.draft_length, MOST_PROJECTED_DRAFTS) + 1
    return range(1, longest + 1)


def _projected_throughput(point: Point, tpot_ms: float) -> float | None:
    """Return the throughput per GPU at another TPOT, or None if the time that a request takes is not known."""
    if not point.ttft_ms or not point.osl:
        return None

    # Each user starts a request when the last one ends, so throughput is inverse to the time that a request takes.
    measured = point.performance
    measured_tpot_ms = 1000 / measured.interactivity
    measured_request_ms = point.ttft_ms + (point.osl - 1) * measured_tpot_ms
    projected_request_ms = point.ttft_ms + (point.osl - 1) * tpot_ms
    return measured.tput_per_gpu * measured_request_ms / projected_request_ms
