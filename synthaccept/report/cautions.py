"""The warnings about one workload: what could not be compared, and what was compared but may mislead."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from synthaccept.groups import distinct, grouped
from synthaccept.report import coverage, draft_lengths, notes, references
from synthaccept.report.pairing import Pairing
from synthaccept.report.phrases import places, shortened
from synthaccept.report.point import Point, usable
from synthaccept.text import data
from synthaccept.values import counted

WIDEST_REPEAT_RATIO = 1.25
"""Results whose throughputs are further apart than this may be no repeats."""

WIDEST_FORCED_SPREAD = 0.1
"""Runs whose realised ALs are further apart than this were not forced to one length."""


def about_pairings(pairings: Sequence[Pairing]) -> Iterator[str]:
    for pairing in pairings:
        if not pairing.baseline_points or not usable([*pairing.points, *pairing.baseline_points]):
            continue
        both_arms = f"{pairing.first.series} and {pairing.baseline_points[0].series}"

        if pairing.compares_whole_frontiers and pairing.shares_a_cell:
            yield f"{both_arms} differ in their draft length, so only their frontiers are compared"
        elif not pairing.shares_a_cell:
            outcome = "so only their frontiers are" if pairing.compares_whole_frontiers else "so they are not"
            example = _unlike_cells(pairing.first, pairing.baseline_points[0])
            yield f"{both_arms} share no topology and concurrency ({example}), {outcome} compared"
        elif not pairing.pairs:
            yield f"{both_arms} are not compared, since no measured point of one has a single twin in the other"
        elif pairing.left_out:
            cells = places(point.cell for point in pairing.failed + pairing.unpaired)
            yield f"the comparison of {both_arms} {pairing.left_out} ({cells})"

        yield from _about_pairs(pairing, both_arms)


def _unlike_cells(point: Point, other: Point) -> str:
    if point.recipe and other.recipe and point.topology != other.topology:
        paths = data.differences(point.recipe.launches, other.recipe.launches)
        if paths:
            return f"their recipes differ in {shortened([data.dotted(path) for path in paths])}"
    return f"{places([point.cell])} against {places([other.cell])}"


def _about_pairs(pairing: Pairing, both_arms: str) -> Iterator[str]:
    if pairing.split_by_ttft:
        cells = places(point.cell for point in pairing.split_by_ttft)
        yield f"only one of {both_arms} is within the limit on TTFT on {cells}, so their uplift leaves that out"

    for point, twin in pairing.pairs:
        difference = notes.difference(point, twin)
        if difference:
            yield f"{both_arms} differ in more than acceptance ({difference})"
            break
    if any(None in (point.draft_length, twin.draft_length) for point, twin in pairing.pairs):
        yield f"{both_arms} are not known to have one draft length; give --draft-length"


def about_missing_twins(points: Sequence[Point], pairings: Sequence[Pairing], any_is_forced: bool) -> Iterator[str]:
    """Yield a warning for each forced arm that has no real one, and for the reverse."""
    in_a_pairing: set[Point] = set()
    for pairing in pairings:
        if pairing.is_forced_against_real:
            in_a_pairing.update(pairing.points, pairing.baseline_points)

    alone = [point for point in usable(points) if point.draft_length != 0 and point not in in_a_pairing]
    for (arm, k), members in grouped(alone, lambda point: (point.arm, point.draft_length)).items():
        at_k = f" at k={k}" if k else ""
        if members[0].forced and k is None:
            yield f"{arm} has no real twin, or its draft length is needed to choose one; see --draft-length"
        elif members[0].forced:
            yield f"{arm} has no real twin{at_k}, so nothing says how far it overstates"
        elif members[0].forced is False and any_is_forced:
            yield f"{arm} has no forced twin{at_k}"


def about_the_grid(points: Sequence[Point]) -> Iterator[str]:
    for point in points:
        throughput = point.tput_per_gpu_range
        if throughput and throughput.high > WIDEST_REPEAT_RATIO * throughput.low:
            yield (
                f"{point.series}, {point.topology}, concurrency {point.concurrency}: its {point.repeats} repeats "
                f"differ by {throughput.high / throughput.low - 1:.0%}; if they are different set-ups, give each an arm"
            )

    unlike_rivals = list(draft_lengths.unlike_rivals(points))
    if unlike_rivals:
        point, other = unlike_rivals[0]
        difference = notes.difference(point, other)
        yield f"{point.series} and {other.series} differ in more than their draft length ({difference})"

    for series, cells in coverage.lacking_cells(points).items():
        yield f"{series} lacks {counted(len(cells), 'point')} that other arms have ({places(cells)})"
    for series, cells in coverage.thin_cells(points).items():
        yield f"{series} has fewer repeats than other arms at {counted(len(cells), 'point')} ({places(cells)})"


def about_points(points: Sequence[Point]) -> Iterator[str]:
    """Yield what is doubtful about the points that are used, with one warning for each series and cause."""
    for series, members in _by_series(usable(points)).items():
        unverified = [point for point in members if point.is_unverified]
        if unverified:
            share = f"{len(unverified):,} of {counted(len(members), 'point')}"
            yield f"{series}: the acceptance of {share} is unverified: {unverified[0].verdict_reason or 'no evidence'}"

        unstated = [point for point in members if point.forced and not point.acceptance_length]
        lengths = [point.realised_acceptance_length for point in unstated if point.realised_acceptance_length]
        if lengths and max(lengths) - min(lengths) > WIDEST_FORCED_SPREAD:
            yield f"{series} holds several forced lengths, {min(lengths):.2f} to {max(lengths):.2f}; give each an arm"

        lossy = [point for point in members if point.failed_requests]
        if lossy:
            worst = max(lossy, key=lambda point: point.lost_share)
            yield (
                f"{series}: requests were lost at {counted(len(lossy), 'point')}, at most {worst.lost_share:.1%}: "
                f"{counted(worst.failed_requests, 'request')} on {places([worst.cell])}"
            )

        for caution in distinct(caution for point in members for caution in point.cautions):
            yield f"{series} ({places(point.cell for point in members if caution in point.cautions)}): {caution}"


def about_reference_values(points: Sequence[Point], projects_to_reference: bool) -> Iterator[str]:
    """Yield a warning for each draft length that a ranking or a projection leaves out, for lack of its reference."""
    speculating = [point for point in usable(points) if point.draft_length != 0]

    forced_by_k = grouped([point for point in speculating if point.forced], lambda point: point.draft_length)
    for k, members in forced_by_k.items():
        if k and len(forced_by_k) > 1 and not any(references.is_at_reference(point) for point in members):
            first = members[0]
            known = "no curve gives its reference value; see --reference and --curve"
            if first.reference_value and not first.acceptance_length:
                known = f"it is not shown to be at its reference value, {first.reference_value:g}; see --al"
            elif first.reference_value:
                known = f"its reference value is {first.reference_value:g}"
            yield f"the best draft length leaves out {first.series}, which is {first.acceptance} at k={k}: {known}"

    if projects_to_reference:
        unprojected = [point for point in speculating if not point.reference_value or not point.step_ms]
        for series, members in _by_series(unprojected).items():
            lack = "no curve gives one for its model and draft length; see --reference, --curve and --draft-length"
            if members[0].reference_value:
                lack = "its own acceptance length is not known"
            yield f"{series} is not projected to a reference value: {lack}"


def about_unshared_workloads(points: Sequence[Point]) -> Iterator[str]:
    """Yield a warning for each named arm that shares no workload with the arm that it would be compared with."""
    arms = grouped([point for point in points if not point.run], lambda point: point.arm)
    workloads = {}
    for arm, members in arms.items():
        workloads[arm] = {point.workload for point in members}

    for arm, members in arms.items():
        for other in _counterparts(members, workloads):
            if workloads[arm].isdisjoint(workloads[other]):
                example = f"{members[0].workload} against {arms[other][0].workload}"
                yield f"{arm} and {other} share no workload ({example}); if the model is the same, give --model"


def _counterparts(members: Sequence[Point], workloads_by_arm: Mapping[str, set[str]]) -> list[str]:
    """Return an arm's baselines. Speculation off has none, so it gets the first other arm if it can meet no arm."""
    if any(point.draft_length != 0 for point in members):
        return distinct(point.baseline for point in members if point.baseline)

    arm = members[0].arm
    others = [other for other in workloads_by_arm if other != arm]
    for other in others:
        if workloads_by_arm[arm] & workloads_by_arm[other]:
            return []
    return others[:1]


def _by_series(points: Iterable[Point]) -> dict[str, list[Point]]:
    return grouped(points, lambda point: point.series)
