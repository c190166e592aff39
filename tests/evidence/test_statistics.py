"""The error rates of the verdict, from each engine's own way of drawing."""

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
from synthaccept.evidence import metrics, verdicts
from synthaccept.evidence.reading import LOG, Reading

OUTPUTS = [vllm_metrics, trtllm_metrics, atom_metrics]


@functools.cache
def binomial(draws, chance):
    """The counts that can occur, with their cumulative probability."""
    spread = 8 * math.sqrt(draws * chance * (1 - chance)) + 8
    counts = range(max(0, int(draws * chance - spread)), min(draws, int(draws * chance + spread)) + 1)
    logs = (
        math.lgamma(draws + 1)
        - math.lgamma(n + 1)
        - math.lgamma(draws - n + 1)
        + n * math.log(chance)
        + (draws - n) * math.log1p(-chance)
        for n in counts
    )
    return counts, list(itertools.accumulate(map(math.exp, logs)))


def draw(rng, draws, chance):
    counts, cumulative = binomial(draws, chance)
    return counts[bisect.bisect(cumulative, rng.random() * cumulative[-1])]


@functools.cache
def mismatches(output, draws, long, floor, claimed):
    steps = [0] * 5
    steps[floor - 1 : floor + 1] = draws - long, long
    server = metrics.Server("server")
    server.add(*metrics.scrapes(output(steps).splitlines(keepends=True), ServerSetup()))
    return verdicts.judge(list(server.readings()), claimed, 0.1).verdict == "mismatch"


def share_of_mismatches(output, draws, true, claimed, runs):
    rng = random.Random(1)
    return sum(mismatches(output, draws, draw(rng, draws, true % 1), int(true), claimed) for _ in range(runs)) / runs


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("length", "draws"), [(2.27, 40), (2.27, 449), (1.79, 5000), (3.01, 300), (2.99, 2000), (3.51, 20_000)]
)
def test_false_mismatches_are_within_the_interval(output, length, draws):
    assert share_of_mismatches(output, draws, length, length, 20_000) <= 0.001


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("error", [-0.05, 0.05])
def test_a_small_error_is_caught(output, error):
    assert share_of_mismatches(output, 100_000, 3.51 + error, 3.51, 200) > 0.99


def sglang_mismatches(rng, lines, true, claimed):
    """Each line is 40 draws, and each draw serves a whole batch."""
    intervals = Counter((rng.choice([1, 8, 64]), draw(rng, 40, true % 1)) for _ in range(lines))
    log = "".join(sglang_line(int(true) + long / 40, batch) * times for (batch, long), times in intervals.items())
    counts = registry.find("sglang").read_log(log.encode(), ServerSetup(), {})
    return verdicts.judge([Reading("log", LOG, None, counts)], claimed, 0.1).verdict == "mismatch"


def test_sglang():
    rng = random.Random(1)
    assert sum(sglang_mismatches(rng, 20, 2.27, 2.27) for _ in range(4000)) <= 4
    assert all(sglang_mismatches(rng, 2500, 3.51 + error, 3.51) for error in (-0.05, 0.05) for _ in range(60))
