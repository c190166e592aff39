"""The error rates of the verdict, from simulations of each engine's own way of drawing.

A long step is one that emits floor(AL) + 1 tokens.
"""

import bisect
import functools
import itertools
import math
import random
from collections import Counter

import pytest
from engine_output import atom_metrics, sglang_line, trtllm_metrics, vllm_metrics

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import ServerSetup
from synthaccept.evidence import metrics, scrapes, verdicts
from synthaccept.evidence.reading import LOG, Reading

METRICS_OUTPUTS = [vllm_metrics, trtllm_metrics, atom_metrics]

SGLANG_INTERVAL = 40
"""How many draws one line of SGLang's log covers by default."""


def binomial_probability(successes, draws, chance):
    failures = draws - successes
    log_of_ways = math.lgamma(draws + 1) - math.lgamma(successes + 1) - math.lgamma(failures + 1)
    return math.exp(log_of_ways + successes * math.log(chance) + failures * math.log1p(-chance))


@functools.cache
def binomial_table(draws, chance):
    """Return the numbers of successes within eight standard deviations, and their cumulative probabilities."""
    mean = draws * chance
    reach = 8 * math.sqrt(mean * (1 - chance)) + 8
    outcomes = range(max(0, int(mean - reach)), min(draws, int(mean + reach)) + 1)
    probabilities = [binomial_probability(successes, draws, chance) for successes in outcomes]
    return outcomes, list(itertools.accumulate(probabilities))


def draw_long_steps(rng, draws, length):
    """Return how many steps are long in one simulated run that is forced to `length`."""
    outcomes, cumulative = binomial_table(draws, length % 1)
    return outcomes[bisect.bisect(cumulative, rng.random() * cumulative[-1])]


@functools.cache
def metrics_are_a_mismatch(output, draws, long_steps, whole_length, claimed):
    steps = [0] * 5
    steps[whole_length - 1] = draws - long_steps
    steps[whole_length] = long_steps

    (scrape,) = scrapes.parse(output(steps).splitlines(keepends=True), ServerSetup())
    totals = metrics.ServerTotals("server")
    totals.add(scrape)
    return verdicts.judge(totals.readings(), claimed, tolerance=0.1).verdict == "mismatch"


def share_of_mismatches(output, draws, actual, claimed, runs):
    rng = random.Random(1)
    mismatches = 0
    for _ in range(runs):
        long_steps = draw_long_steps(rng, draws, actual)
        if metrics_are_a_mismatch(output, draws, long_steps, int(actual), claimed):
            mismatches += 1
    return mismatches / runs


@pytest.mark.parametrize("output", METRICS_OUTPUTS)
@pytest.mark.parametrize(
    ("length", "draws"), [(2.27, 40), (2.27, 449), (1.79, 5000), (3.01, 300), (2.99, 2000), (3.51, 20_000)]
)
def test_at_most_one_right_run_in_a_thousand_is_a_mismatch(output, length, draws):
    assert share_of_mismatches(output, draws, actual=length, claimed=length, runs=20_000) <= 0.001


@pytest.mark.parametrize("output", METRICS_OUTPUTS)
@pytest.mark.parametrize("error", [-0.05, 0.05])
def test_a_small_error_is_caught(output, error):
    assert share_of_mismatches(output, draws=100_000, actual=3.51 + error, claimed=3.51, runs=200) > 0.99


def sglang_log_is_a_mismatch(rng, lines, actual, claimed):
    """Simulate one log of SGLang, in which each draw serves a whole batch, and judge it."""
    intervals = Counter()
    for _ in range(lines):
        batch = rng.choice([1, 8, 64])
        long_steps = draw_long_steps(rng, SGLANG_INTERVAL, actual)
        intervals[batch, long_steps] += 1

    log = ""
    for (batch, long_steps), times in intervals.items():
        log += sglang_line(int(actual) + long_steps / SGLANG_INTERVAL, batch) * times

    counts = registry.find("sglang").read_log(log.encode(), ServerSetup(), {})
    return verdicts.judge([Reading("log", LOG, None, counts)], claimed, tolerance=0.1).verdict == "mismatch"


def test_at_most_one_right_sglang_run_in_a_thousand_is_a_mismatch():
    rng = random.Random(1)

    mismatches = sum(sglang_log_is_a_mismatch(rng, lines=20, actual=2.27, claimed=2.27) for _ in range(4000))

    assert mismatches <= 4


@pytest.mark.parametrize("error", [-0.05, 0.05])
def test_a_small_error_is_caught_in_sglangs_log(error):
    rng = random.Random(1)

    for _ in range(60):
        assert sglang_log_is_a_mismatch(rng, lines=2500, actual=3.51 + error, claimed=3.51)
