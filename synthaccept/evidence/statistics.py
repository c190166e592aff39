"""Tests of counts against the distribution that every engine draws from when forced.

A step emits floor(AL) + 1 tokens with probability f = AL - floor(AL), else floor(AL). docs/verify.md has the method.
"""

from __future__ import annotations

import functools
import math
from statistics import NormalDist

from synthaccept.engine_api.counts import Counts

ALPHA = 0.001
CUT_SHARE = 0.02
"""The most steps that may be cut short at a request's end."""
LEAST_ALLOWANCE, MOST_ALLOWANCE = 0.005, 0.025
"""How far those steps may lower the mean."""
PRINTED = 0.001
"""How far a logged rate can be from the true one."""


@functools.cache
def z_score(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def half_width(counts: Counts, length: float, alpha: float = ALPHA) -> float:
    """Of the mean. At a whole length the draws do not vary, and it is the share of odd ones that could go unseen."""
    fraction = length % 1
    return max(z_score(alpha) * math.sqrt(fraction * (1 - fraction) / counts.draws), -math.log(alpha) / counts.draws)


def real_half_width(counts: Counts) -> float | None:
    """From the spread that the positions show."""
    if not counts.positions:
        return None
    square = sum((2 * position + 1) * count for position, count in enumerate(counts.positions)) / counts.drafts
    variance = max(square - (counts.mean - 1) ** 2, 0)
    return max(z_score(ALPHA) * math.sqrt(variance / counts.draws), -math.log(ALPHA) / counts.draws)


def _short_share(counts: Counts, certain: int) -> float:
    """Of steps that accepted fewer drafts than every forced step does."""
    return 1 - counts.positions[certain - 1] / counts.drafts if 0 < certain <= len(counts.positions) else 0


def _unproposed(counts: Counts) -> float:
    """Draft tokens a step that were not even proposed, as at a request's end. 0 if the engine does not say."""
    return counts.drafted and len(counts.positions) - counts.drafted / counts.drafts


def mean_fits(counts: Counts, length: float, alpha: float) -> bool:
    cut = CUT_SHARE
    if counts.positions and counts.drafted:  # then the counts bound how many steps were cut
        cut = min(cut, max(_unproposed(counts), 2 * _short_share(counts, int(length) - 1)))
    allowance = min(max(cut * (length - 1), LEAST_ALLOWANCE), MOST_ALLOWANCE)
    # Whole counts, and the skew of a rare outcome, which the normal interval leaves out.
    small_sample = (0.5 + (z_score(alpha) ** 2 - 1) / 6) / counts.draws
    margin = half_width(counts, length, alpha) + small_sample + counts.rounding
    return -margin - allowance <= counts.mean - length <= margin + 1e-9


def shape_fits(counts: Counts, length: float, alpha: float) -> bool:
    """Rates by position are 1, ..., 1, f, 0, ... True if there are none."""
    longest = math.ceil(length - 1e-9) - 1
    if any(count > PRINTED * counts.drafts for count in counts.positions[longest:]):
        return False
    expected = CUT_SHARE * counts.drafts
    short = _short_share(counts, int(length) - 1) * counts.drafts
    return short <= expected + z_score(alpha) * math.sqrt(expected) + 2


def intervals_fit(counts: Counts, length: float) -> bool:
    """A forced interval's mean lies between the two whole lengths. Start-up spoils a few."""
    lowest = math.floor(length - MOST_ALLOWANCE) * 2
    inside = sum(counts.intervals[lowest : 2 * math.ceil(length) + 1])
    return inside >= 0.8 * sum(counts.intervals)


def looks_forced(counts: Counts) -> bool | None:
    """Whether the shape is that of some forced length. None if a real run could well have it too."""
    k = len(counts.positions)
    if k < 2:
        return None
    # Forced steps end at one of two neighbouring lengths: the longest that is seen, or one less.
    longest = sum(count > PRINTED * counts.drafts for count in counts.positions)
    if not shape_fits(counts, longest + 0.5, ALPHA):
        return False
    # A real run of this mean, if each draft is accepted with the same chance, has this many steps of other lengths.
    low, high = 0.0, 1.0
    for _ in range(16):
        chance = (low + high) / 2
        too_low = sum(chance**position for position in range(k + 1)) < counts.mean
        low, high = (chance, high) if too_low else (low, chance)
    expected = counts.drafts * (1 - chance ** max(longest - 1, 0) + chance ** (longest + 1) * (longest < k))
    # Real drafts are often much surer at first than later, so only a near absence of those steps tells.
    seen = max(_short_share(counts, longest - 1) - _unproposed(counts), 0) * counts.drafts
    return True if seen < min(expected / 10, expected - z_score(ALPHA) * math.sqrt(expected)) else None
