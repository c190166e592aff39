"""Tests counts against the distribution that every engine draws from when it is forced.

A step emits floor(AL) + 1 tokens with probability f = AL - floor(AL), and otherwise floor(AL). Here `length` is the
AL that is tested for, and `alpha` is the chance that a test fails on counts that are right. docs/verify.md has the
method.
"""

from __future__ import annotations

import functools
import math
from statistics import NormalDist

from synthaccept.engine_api.counts import Counts

ALPHA = 0.001
"""The chance of a false mismatch, which makes each half-width one of 99.9%."""

MOST_CUT_SHARE = 0.02
"""The largest share of steps that may be cut short at a request's end."""

LEAST_ALLOWANCE = 0.005
MOST_ALLOWANCE = 0.025
"""The bounds on how far the steps that are cut short may lower the mean."""

SPARE_SHORT_STEPS = 2
"""How many short steps are allowed beyond their share and its noise, which matters only in a small sample."""

RATE_ROUNDING = 0.001
"""How far a logged rate can be from the true one."""

FLOAT_ERROR = 1e-9
"""How far floating-point arithmetic can move a length."""

LEAST_FITTING_INTERVALS = 0.8
"""The share of drafts that must lie in intervals whose mean forcing can give. Start-up spoils a few."""

NEAR_ABSENCE = 10
"""Steps are nearly absent if a real run would have this many times as many."""

BISECTION_STEPS = 16
"""Enough to find a probability to four decimal places."""


@functools.cache
def _z_score(alpha: float) -> float:
    """Return how many standard deviations a two-sided normal interval reaches to each side."""
    return NormalDist().inv_cdf(1 - alpha / 2)


def half_width(counts: Counts, length: float, alpha: float = ALPHA) -> float:
    """Return the half-width of the confidence interval for the mean of a run that is forced to `length`."""
    fraction = length % 1
    return _half_width(fraction * (1 - fraction), counts.draws, alpha)


def real_half_width(counts: Counts) -> float | None:
    """Return the half-width for a real run, from the spread that its counts by position show. None if it has none."""
    if not counts.positions:
        return None

    # A step that accepts n drafts is counted at the first n positions, and the first n odd numbers add up to n squared.
    sum_of_squares = sum((2 * position + 1) * count for position, count in enumerate(counts.positions))
    variance = max(sum_of_squares / counts.drafts - (counts.mean - 1) ** 2, 0)
    return _half_width(variance, counts.draws, ALPHA)


def _half_width(variance: float, draws: float, alpha: float) -> float:
    normal = _z_score(alpha) * math.sqrt(variance / draws)
    # At a whole length the draws do not vary. What is left is the share of odd steps that could go unseen.
    unseen_share = -math.log(alpha) / draws
    return max(normal, unseen_share)


def mean_fits(counts: Counts, length: float, alpha: float) -> bool:
    """Return whether the mean is as near to `length` as noise, rounding and steps cut short can explain."""
    # The normal interval leaves out that counts are whole, and that a rare outcome is skewed.
    small_sample = (0.5 + (_z_score(alpha) ** 2 - 1) / 6) / counts.draws
    margin = half_width(counts, length, alpha) + small_sample + counts.rounding

    error = counts.mean - length
    return -margin - _allowance_for_cut_steps(counts, length) <= error <= margin + FLOAT_ERROR


def _allowance_for_cut_steps(counts: Counts, length: float) -> float:
    """Return how far the steps that were cut short at a request's end may have lowered the mean."""
    cut_share = MOST_CUT_SHARE
    if counts.positions and counts.drafted:  # then the counts bound how many steps were cut
        short_share = _share_of_short_steps(counts, int(length) - 1)
        cut_share = min(cut_share, max(_unproposed_per_step(counts), 2 * short_share))

    allowance = cut_share * (length - 1)
    return min(max(allowance, LEAST_ALLOWANCE), MOST_ALLOWANCE)


def _share_of_short_steps(counts: Counts, fewest_accepted: int) -> float:
    """Return the share of steps that accepted fewer drafts than `fewest_accepted`, or 0 if the counts do not say."""
    if not 0 < fewest_accepted <= len(counts.positions):
        return 0
    return 1 - counts.positions[fewest_accepted - 1] / counts.drafts


def _unproposed_per_step(counts: Counts) -> float:
    """Return how many of a step's k drafts were not even proposed, as at a request's end. 0 if that is not known."""
    if not counts.drafted:
        return 0
    return len(counts.positions) - counts.drafted / counts.drafts


def shape_fits(counts: Counts, length: float, alpha: float) -> bool:
    """Return whether the rates by position are 1, ..., 1, f, 0, ..., as forcing gives. True if there are none."""
    most_accepted = math.ceil(length - FLOAT_ERROR) - 1
    if any(count > RATE_ROUNDING * counts.drafts for count in counts.positions[most_accepted:]):
        return False

    short_steps = _share_of_short_steps(counts, int(length) - 1) * counts.drafts
    cut_steps = MOST_CUT_SHARE * counts.drafts
    return short_steps <= cut_steps + _z_score(alpha) * math.sqrt(cut_steps) + SPARE_SHORT_STEPS


def intervals_fit(counts: Counts, length: float) -> bool:
    """Return whether most intervals have a mean between the two whole lengths that forcing gives.

    This stands in for the shape with SGLang, which reports only the mean of each interval. True if there are none.
    """
    # An interval's index is the floor plus the ceiling of its mean.
    first = 2 * math.floor(length - MOST_ALLOWANCE)
    last = 2 * math.ceil(length)
    fitting = sum(counts.intervals[first : last + 1])
    return fitting >= LEAST_FITTING_INTERVALS * sum(counts.intervals)


def looks_forced(counts: Counts) -> bool | None:
    """Return whether the rates by position are those of some forced length, or None if they cannot tell.

    They cannot tell if a real run could well have them too.
    """
    if len(counts.positions) < 2:
        return None

    # Forced steps accept one of two neighbouring numbers of drafts: the most that is seen, or one fewer.
    most_accepted = sum(count > RATE_ROUNDING * counts.drafts for count in counts.positions)
    if not shape_fits(counts, most_accepted + 0.5, ALPHA):
        return False

    short_share = _share_of_short_steps(counts, most_accepted - 1)
    other_steps = max(short_share - _unproposed_per_step(counts), 0) * counts.drafts
    if_real = _other_steps_if_real(counts, most_accepted)

    # Real drafts are often much surer at first than later, so only a near absence of the other steps tells.
    if other_steps < min(if_real / NEAR_ABSENCE, if_real - _z_score(ALPHA) * math.sqrt(if_real)):
        return True
    return None


def _other_steps_if_real(counts: Counts, most_accepted: int) -> float:
    """Return how many steps of a real run with this mean would accept neither `most_accepted` drafts nor one fewer.

    The real run is taken to accept each draft with the same chance.
    """
    k = len(counts.positions)
    chance = _chance_of_acceptance(counts.mean, k)

    share = 1 - chance ** max(most_accepted - 1, 0)  # the steps that accept fewer
    if most_accepted < k:
        share += chance ** (most_accepted + 1)  # and those that accept more
    return counts.drafts * share


def _chance_of_acceptance(mean: float, k: int) -> float:
    """Return the chance p of accepting each of k drafts for which the AL, 1 + p + ... + p^k, is `mean`."""
    low = 0.0
    high = 1.0
    for _ in range(BISECTION_STEPS):
        chance = (low + high) / 2
        if sum(chance**position for position in range(k + 1)) < mean:
            low = chance
        else:
            high = chance
    return chance
