"""What the readings of a run show, for and against what is claimed of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.evidence import pooling, shapes, spread
from synthaccept.evidence.claim import Claim
from synthaccept.evidence.pooling import PooledReadings
from synthaccept.evidence.reading import LAUNCH, RESULT, Reading

SHAPE_SHARE = 0.1
"""The tests of shape may add this share to the chance of a false mismatch."""


class Findings(NamedTuple):
    """Each is worded as a reason for the user."""

    contradictions: list[str]
    doubts: list[str]
    """Why the claim is not shown, although nothing contradicts it."""
    shape: str
    notes: tuple[str, ...] = ()
    """What the user should know about a claim that is verified."""


class Part(NamedTuple):
    """A reading that is judged by itself, and what its counts say about its shape."""

    reading: Reading
    log_odds: float
    """The log odds that it is forced."""
    launch_log_odds: float
    """Their mean over the ranks of its launch, among which luck could single one out."""
    likely_threshold: float
    sure_threshold: float
    """The log odds, either way, that count as likely and as sure. They rise with the number of parts."""

    @property
    def is_likely_forced(self) -> bool:
        return self.launch_log_odds > self.likely_threshold or self.is_surely_forced

    @property
    def is_surely_forced(self) -> bool:
        return self.log_odds > self.sure_threshold

    @property
    def is_likely_real(self) -> bool:
        return self.launch_log_odds < -self.likely_threshold or self.is_surely_real

    @property
    def is_surely_real(self) -> bool:
        return self.log_odds < -self.sure_threshold and not spread.only_repeat(self.reading.counts.lines)


def parts(pooled: PooledReadings, claim: Claim) -> list[Part]:
    """Return each reading that has drafts, and then the total of several that were all forced alike."""
    readings = list(pooled.with_drafts)
    if pooled.total and len(pooled.summed) > 1 and len({reading.counts.rates for reading in pooled.summed}) == 1:
        readings.append(pooled.total)
    replies = [reading for reading in pooled.with_drafts if reading.kind == RESULT and reading.counts.requests == 1]
    if len(replies) > 1 and pooled.summed[0].kind != RESULT:  # each may be too short to show a shape
        readings.append(pooling.total(replies)._replace(name="all replies"))
    if not readings:
        return []

    likely = shapes.LIKELY + math.log(len(pooling.by_launch(pooled.summed)))
    sure = math.log(len(readings) / (SHAPE_SHARE * claim.alpha))

    all_parts = []
    for ranks in pooling.by_launch(readings):
        odds = [shapes.log_odds(rank) for rank in ranks]
        for rank, own_odds in zip(ranks, odds, strict=True):
            all_parts.append(Part(rank, own_odds, sum(odds) / len(odds), likely, sure))
    return all_parts


def described_shape(reading: Reading) -> str:
    """Return the words for what a reading's shape was told by."""
    counts = reading.counts
    if not counts.positions:
        _mean, variance = spread.mean_and_variance(counts.lines)
        return f"its {sum(counts.lines.values()):,} lines have a standard deviation of {math.sqrt(variance):.3f}"
    return "the rates by position are " + ", ".join(f"{count / counts.drafts:.3f}" for count in counts.positions)


def shape(pooled: PooledReadings, parts: Sequence[Part], claim: Claim) -> str:
    """Return the shape of the whole run. It is unknown if nothing tells, or if its parts differ."""
    looks_forced = any(part.is_likely_forced for part in parts)
    if any(part.is_surely_real for part in parts):
        return _one_of(looks_forced, is_real=True)
    if any(part.is_surely_forced for part in parts):
        return shapes.FORCED

    launch_says_forced = any(reading.counts.forced for reading in pooled.readings)
    launch_says_real = launch_shows_real(pooled, parts, claim)
    if launch_says_forced or launch_says_real:
        return _one_of(launch_says_forced, launch_says_real)
    return _one_of(looks_forced, is_real=False)


def _one_of(is_forced: bool, is_real: bool) -> str:
    if is_forced == is_real:
        return shapes.UNKNOWN
    return shapes.FORCED if is_forced else shapes.REAL


def launch_shows_real(pooled: PooledReadings, parts: Sequence[Part], claim: Claim) -> bool:
    """Return whether a launch with no switch, or an engine that says that it has none, shows that the run was real."""
    for reading in pooled.readings:
        if reading.counts.forced is False and _is_believed(reading, parts, claim):
            return True
    return False


def _is_believed(without_switch: Reading, parts: Sequence[Part], claim: Claim) -> bool:
    if without_switch.kind != LAUNCH:  # an engine's own word counts once it has verified drafts
        return bool(parts)

    if without_switch.switch_is_variable and not claim.inherits_nothing:  # the counts must show that it inherited none
        return any(part.is_likely_real for part in parts)
    return True
