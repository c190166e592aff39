"""Tells forced from real by the lines of a log that gives only the mean length of each few steps.

If one draw serves a whole batch, a forced line varies as much at any batch size, and while the batch is steady its mean
is a multiple of 1 / steps. In a real run each request goes its own way: a line varies more than a forced one at a batch
of one, and less at a large batch. The lines are fitted both ways, and the better fit wins.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from synthaccept.engine_api.counts import Counts, Line
from synthaccept.engine_api.law import two_point_variance
from synthaccept.evidence import statistics

LOGGED_PARTS = 100
"""A line is taken to give its mean to two decimals, as SGLang's do."""

STEADY_SHARES = (0.9, 0.5, 0.0)
"""The shares of lines, of which each fit tries all, during which the batch kept its size."""

MOST_UNEVENNESS = 4
"""A batch that changes its size can make a forced line's variance this many times as large."""

CUT_VARIANCE = 0.03**2
"""What the steps that were cut short can add to that variance."""

LEAST_REAL_SHARE = 0.5
"""A real step has at least this share of the variance that it would have if each draft had the same chance."""

OUTLIER_SHARE = 0.05
OUTLIER_WIDTH = 4
"""Either fit lets a few lines lie this many times as far out."""

LEAST_ODDS_OF_A_LINE = 0.1
"""Neither fit is exact, so a smaller lead than this for each line shows nothing, however long the log is."""

SMALLEST_CHANCE = 1e-6
"""No single line counts for more than this."""


class Fit(NamedTuple):
    """One way in which the lines may have come about."""

    steady_variance: Callable[[Line], float]
    uneven_variance: Callable[[Line], float]
    draws: Callable[[Line], int]
    """The mean of a steady line is a whole number over this one."""


def log_odds(counts: Counts) -> float:
    """Return the logarithm of how many times as likely the lines are if the run was forced as if it was real."""
    line_count = sum(counts.lines.values())
    if line_count < 2:
        return 0

    mean, variance = mean_and_variance(counts.lines)
    forced = _best_log_chance(counts.lines, mean, [_forced_fit(mean, variance)])
    real = _best_log_chance(counts.lines, mean, _real_fits(counts, mean, variance))

    lead = forced - real
    if abs(lead) < LEAST_ODDS_OF_A_LINE * line_count or (lead > 0 and only_repeat(counts.lines)):
        return 0
    return lead / (counts.ranks or 1)  # the ranks of a forced server repeat each other's lines


def mean_and_variance(lines: Mapping[Line, int]) -> tuple[float, float]:
    line_count = sum(lines.values())
    mean = sum(line.length * repeats for line, repeats in lines.items()) / line_count
    variance = sum((line.length - mean) ** 2 * repeats for line, repeats in lines.items()) / line_count
    return mean, variance


def only_repeat(lines: Mapping[Line, int]) -> bool:
    """Return whether the lines repeat one or two means that are not whole. That is too few to show a spread."""
    means = {line.length for line in lines}
    return len(means) <= 2 and not all(mean.is_integer() for mean in means)


def _forced_fit(mean: float, variance: float) -> Fit:
    step_variance = two_point_variance(mean)

    def steady_variance(line: Line) -> float:
        return step_variance / line.steps

    def uneven_variance(line: Line) -> float:
        least = steady_variance(line)
        if line.steps == 1:  # a single step has but one batch size
            return least
        return min(max(variance, least), MOST_UNEVENNESS * least + CUT_VARIANCE)

    return Fit(steady_variance, uneven_variance, draws=lambda line: line.steps)


def _real_fits(counts: Counts, mean: float, variance: float) -> list[Fit]:
    """Return fits in which the variance comes from single steps, from requests that differ, or half from each."""
    geometric = statistics.geometric_rates(mean, statistics.draft_length(counts, mean))
    least_step_variance = max(LEAST_REAL_SHARE * statistics.variance_of(geometric), two_point_variance(mean))

    # A line's variance is a step's, over the number of steps that all its requests ran.
    line_count = sum(counts.lines.values())
    usual_weight = sum(repeats / _real_draws(line) for line, repeats in counts.lines.items()) / line_count

    def fit(share_from_steps: float) -> Fit:
        step_variance = share_from_steps * variance / usual_weight

        def line_variance(line: Line) -> float:
            fitted = step_variance / _real_draws(line) + (1 - share_from_steps) * variance
            return max(fitted, least_step_variance / _real_draws(line))

        return Fit(line_variance, line_variance, _real_draws)

    return [fit(1), fit(0.5), fit(0)]


def _real_draws(line: Line) -> int:
    return line.steps * line.batch_size


def _best_log_chance(lines: Mapping[Line, int], mean: float, fits: list[Fit]) -> float:
    # A batch of one is steady even in a sweep whose larger batches never are, so each gets its own share.
    of_one = {line: repeats for line, repeats in lines.items() if line.batch_size == 1}
    of_several = {line: repeats for line, repeats in lines.items() if line.batch_size > 1}
    return max(_log_chance(of_one, mean, fit) + _log_chance(of_several, mean, fit) for fit in fits)


def _log_chance(lines: Mapping[Line, int], mean: float, fit: Fit) -> float:
    """Return the logarithm of the chance of these lines, at the share of steady ones that suits them best."""
    totals = dict.fromkeys(STEADY_SHARES, 0.0)
    for line, repeats in lines.items():
        if_steady = _chance(line.length, mean, fit.steady_variance(line), fit.draws(line))
        if_uneven = _chance(line.length, mean, fit.uneven_variance(line), LOGGED_PARTS)
        for share in STEADY_SHARES:
            chance = share * if_steady + (1 - share) * if_uneven
            totals[share] += repeats * math.log(chance + SMALLEST_CHANCE)
    return max(totals.values())


def _chance(length: float, mean: float, variance: float, parts: int) -> float:
    """Return the chance that a normal value is logged as `length`, once it is rounded to a multiple of 1 / `parts`."""
    parts = min(parts, LOGGED_PARTS)
    nearest = round(length * parts) / parts
    if round(nearest, 2) != round(length, 2):
        return 0

    low = nearest - 0.5 / parts - mean
    high = nearest + 0.5 / parts - mean
    chance = 0.0
    for share, width in ((1 - OUTLIER_SHARE, 1), (OUTLIER_SHARE, OUTLIER_WIDTH)):
        scale = width * math.sqrt(2 * variance) + SMALLEST_CHANCE
        chance += share * (math.erf(high / scale) - math.erf(low / scale)) / 2
    return chance
