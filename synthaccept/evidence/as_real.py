"""Judges readings against the claim that the run was not forced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from synthaccept.evidence import findings, pooling, shapes
from synthaccept.evidence.claim import Claim
from synthaccept.evidence.findings import Findings, Part
from synthaccept.evidence.pooling import PooledReadings
from synthaccept.evidence.reading import LAUNCH, METRICS, RESULT, Reading

MOST_UNTOLD_SHARE = 0.05
"""Launches that show no shape of their own, as when they only warmed up, may together have this share of the drafts."""

MOST_TWO_POINT_SHARE = 0.25
"""If more of a log's drafts lie in intervals that look forced, it may hold the lines of several servers."""


def judge(pooled: PooledReadings, claim: Claim) -> Findings:
    parts = findings.parts(pooled, claim)
    shape = findings.shape(pooled, parts, claim)

    forced_parts = [part for part in parts if part.is_surely_forced]
    if not forced_parts and not claim.is_running and not findings.launch_shows_real(pooled, parts, claim):
        forced_parts = [part for part in parts if part.is_likely_forced]

    contradictions: list[str] = []
    for part in forced_parts:
        if part.reading.name != pooling.TOTAL_NAME or not contradictions:
            contradictions.append(
                f"{part.reading.name}: {findings.described_shape(part.reading)}, the shape of a forced run"
            )
    for reading in pooled.readings:
        if reading.counts.forced:
            contradictions.append(f"{reading.name}: it was launched with the switch on")

    return Findings(contradictions, list(_doubts(pooled, parts, claim, shape)), shape)


def _doubts(pooled: PooledReadings, parts: Sequence[Part], claim: Claim, shape: str) -> Iterator[str]:
    if not parts:
        if any(reading.kind == METRICS for reading in pooled.readings):
            yield "its counters are still zero"
        elif shape != shapes.REAL and any(reading.kind == LAUNCH for reading in pooled.readings):
            yield "the launch shows no switch, but the job may have inherited its variable"
        return

    if shape != shapes.REAL:
        injector = parts[0].reading.injector
        advice = f"; {injector.shape_advice}" if injector else ""
        yield f"the counts cannot tell real from forced{advice}"
        return

    yield from _parts_that_may_be_forced(pooled, parts, claim)


def _parts_that_may_be_forced(pooled: PooledReadings, parts: Sequence[Part], claim: Claim) -> Iterator[str]:
    """Yield a doubt for each launch that the evidence of real acceptance elsewhere does not speak for."""
    launches = [reading for reading in pooled.readings if reading.kind == LAUNCH]
    if launches and findings.launch_shows_real(pooled, parts, claim):  # those lines cover every worker of the job
        return

    for ranks in _launches_without_a_shape(pooled, parts):
        yield f"{ranks[0].name}: its own counts cannot tell real from forced"

    for reading in pooled.with_drafts:
        counts = reading.counts
        is_mixed = len(counts.positions) > 1 and counts.two_point_drafts > MOST_TWO_POINT_SHARE * counts.drafts
        if is_mixed and counts.forced is None:
            yield f"{reading.name}: many of its lines look forced; if several servers wrote it, give each one's log"


def _launches_without_a_shape(pooled: PooledReadings, parts: Sequence[Part]) -> list[list[Reading]]:
    """Return those of several launches that are not shown to be real, unless they have next to no drafts in all."""
    real_names = {part.reading.name for part in parts if part.is_likely_real or part.reading.counts.forced is False}
    launches = pooling.by_launch(reading for reading in pooled.surely_distinct if reading.kind != RESULT)

    untold = []
    untold_drafts = 0.0
    for ranks in launches:
        if not any(rank.name in real_names for rank in ranks):
            untold.append(ranks)
            untold_drafts += sum(rank.counts.drafts for rank in ranks)

    all_drafts = sum(reading.counts.drafts for reading in pooled.surely_distinct)
    if len(launches) == 1 or untold_drafts <= MOST_UNTOLD_SHARE * all_drafts:
        return []
    return untold
