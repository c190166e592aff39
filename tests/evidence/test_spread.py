"""How the spread of SGLang's lines tells forced from real."""

import random

import numpy as np
import pytest
from engine_output import sglang_forced_lines, sglang_line, sglang_real_lines, sglang_start
from simulated_engines import sglang
from simulated_engines.traffic import Run
from support import save

from synthaccept import verify

REAL = [3000, 3000, 2300, 1700]
"""The steps that accepted 0, 1, 2 and 3 drafts, in a real run whose mean is 2.27."""

SETTINGS = [(1, 40), (64, 40), (1, 1), (16, 1), (4, 10)]
"""Batch sizes, each with the number of steps in a line."""


@pytest.mark.parametrize(("batch", "interval"), SETTINGS)
def test_a_forced_log_shows_its_shape(batch, interval):
    lines = sglang_forced_lines(random.Random(1), 2.27, count=400, batch=batch, interval=interval)
    log = save(sglang_start(interval) + lines, "server.log")

    verdict = verify(log, al=2.27)

    assert (verdict.verdict, verdict.shape) == ("verified", "forced")
    assert verify(log, real=True).verdict == "mismatch"


def test_long_lines_of_large_batches_vary_as_unlike_real_requests_would_and_show_no_shape():
    lines = sglang_forced_lines(random.Random(1), 2.27, count=400, batch=64, interval=100)
    log = save(sglang_start(100) + lines, "server.log")

    verdict = verify(log, al=2.27)

    assert (verdict.verdict, verdict.shape) == ("verified", "unknown")
    assert verify(log, real=True).verdict == "unverified"


@pytest.mark.parametrize("al", [3.51, 3.78])
@pytest.mark.parametrize("batch", [4, 16])
def test_a_forced_sweep_whose_batches_are_steady_only_at_one_request_is_not_taken_for_real(al, batch, tmp_path):
    run = Run(al=al, drafts=135_000, output_tokens=256, batch=batch, sweep=True)
    log = tmp_path / "server.log"
    sglang.write_log(run, np.random.default_rng(0), log)

    assert verify(log, al=al).verdict == "verified"
    assert verify(log, real=True).verdict != "verified"


@pytest.mark.parametrize(("batch", "interval"), [*SETTINGS, (64, 100)])
def test_a_real_log_is_a_mismatch_although_its_mean_fits(batch, interval):
    lines = sglang_real_lines(random.Random(1), REAL, count=200, batch=batch, interval=interval)
    log = save(sglang_start(interval) + lines, "server.log")

    verdict = verify(log, al=2.27)

    assert (verdict.verdict, verdict.shape) == ("mismatch", "real")
    assert verify(log, real=True).verdict == "verified"


@pytest.mark.parametrize("start", ["", sglang_start(steps=2), sglang_start(steps=3)], ids=["no k", "k=2", "k=3"])
def test_lines_of_one_whole_length_are_never_verified_as_real(start):
    log = save(start + sglang_line(3) * 500, "server.log")

    assert verify(log, real=True).verdict != "verified"
    assert verify(log, al=3).verdict == "verified"


@pytest.mark.parametrize("interval", [1, 10])
def test_a_short_interval_is_told_from_the_means_if_the_log_has_lost_its_start(interval):
    log = save(sglang_forced_lines(random.Random(1), 2.27, count=400, batch=1, interval=interval), "server.log")

    verdict = verify(log, al=2.27)

    assert (verdict.verdict, verdict.draws) == ("verified", 400 * interval)


def with_clock(lines, interval):
    """Return the lines of a batch of 32, with the times and throughputs of a server that logs one each minute."""
    log = ""
    for number, line in enumerate(lines.splitlines()):
        throughput = interval * 32 * 2.27 / 60
        log += f"{line.replace('10:15:02', f'10:{number:02}:02')}, gen throughput (token/s): {throughput:.2f}\n"
    return log


@pytest.mark.parametrize(("interval", "counted_steps"), [(3, 3), (7, 7), (50, 40), (1000, 40)])
def test_another_interval_is_told_from_the_clock_and_is_not_taken_for_a_real_run(interval, counted_steps):
    lines = sglang_forced_lines(random.Random(1), 2.27, count=59, interval=interval)
    log = save(with_clock(lines, interval), "server.log")

    verdict = verify(log, al=2.27, tolerance=0.2)

    assert (verdict.verdict, verdict.draws) == ("verified", 59 * counted_steps)
    assert verify(log, real=True).verdict == "unverified"


def test_a_log_whose_clock_shows_the_default_interval_shows_its_shape():
    lines = sglang_real_lines(random.Random(1), REAL, count=59)

    assert verify(save(with_clock(lines, interval=40), "server.log"), real=True).verdict == "verified"
