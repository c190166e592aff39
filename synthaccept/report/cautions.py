"""The warnings of a report: what could not be compared, and what was compared but may mislead."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from synthaccept.report.comparison import Comparisons
from synthaccept.report.point import Point, grouped, usable

WIDEST_REPEAT_RATIO = 1.25
"""Results whose throughputs are further apart than this may be no repeats."""


def warnings(points: Sequence[Point], comparisons: Comparisons) -> list[str]:
    """Return the warnings about arms, then those about repeats, and then those about step cost."""
    about_step_cost = [row["warning"] for row in comparisons.split if row["warning"]]
    return [*_unmatched_arms(points), *_unlike_repeats(points), *about_step_cost]


def _unmatched_arms(points: Sequence[Point]) -> Iterator[str]:
    """Say why an arm is not compared with its baseline, where a reader would expect it to be."""
    arms = grouped(usable(points), lambda point: point.arm)
    for arm_points in arms.values():
        for baseline in grouped(arm_points, lambda point: point.baseline):
            if baseline is not None and baseline in arms:
                yield from _why_unmatched(arm_points, arms[baseline])


def _why_unmatched(points: Sequence[Point], baseline_points: Sequence[Point]) -> Iterator[str]:
    """Yield one warning if no point of an arm matches a point of its baseline."""
    first = points[0]
    first_of_baseline = baseline_points[0]
    both_arms = f"{first.arm} and {first_of_baseline.arm}"

    if _workloads(points).isdisjoint(_workloads(baseline_points)):
        example = f"{first.workload} against {first_of_baseline.workload}"
        yield f"{both_arms} share no workload ({example}); if the model is the same, give --model"
    elif _operating_conditions(points).isdisjoint(_operating_conditions(baseline_points)):
        example = f"{first.topology} against {first_of_baseline.topology}"
        yield f"{both_arms} share no topology and concurrency ({example}), so their gap is not split"


def _workloads(points: Sequence[Point]) -> set[str]:
    return {point.workload for point in points}


def _operating_conditions(points: Sequence[Point]) -> set[tuple[str, str, int | None]]:
    return {(point.workload, point.topology, point.concurrency) for point in points}


def _unlike_repeats(points: Sequence[Point]) -> Iterator[str]:
    """Yield a warning for each point whose repeats differ too much in throughput."""
    for point in points:
        throughput = point.tput_per_gpu_range
        if throughput and throughput.high > WIDEST_REPEAT_RATIO * throughput.low:
            difference = throughput.high / throughput.low - 1
            yield (
                f"{point.arm}, {point.topology}, concurrency {point.concurrency}: its {point.repeats} repeats differ "
                f"by {difference:.0%}; if they are different set-ups, give each an arm of its own"
            )
