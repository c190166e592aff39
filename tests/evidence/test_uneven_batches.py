"""SGLang's counters give only the mean batch size, although a few large batches can outweigh all the others."""

import numpy as np
import pytest
from engine_output import series, sglang_line, sglang_start
from support import save

from synthaccept import verify

LINES_BY_BATCH = {1: 180, 64: 3}
"""A benchmark that sends about as many prompts at a concurrency of 1 as at 64. A line covers 40 steps."""


def counters(drafts, tokens, batches):
    return (
        series("sglang:cuda_graph_passes_total", 'mode="decode_cuda_graph"', float(batches))
        + series("sglang:realtime_tokens_total", 'mode="decode"', float(tokens))
        + series("sglang:realtime_spec_verify_calls_total", "", float(drafts))
    )


def save_run(seed):
    """Save the log and the last scrape of a run that is forced to 2.27."""
    rng = np.random.default_rng(seed)
    log = sglang_start()
    drafts = 0
    tokens = 0
    for batch, line_count in LINES_BY_BATCH.items():
        for long_steps in rng.binomial(40, 0.27, line_count):
            log += sglang_line(2 + long_steps / 40, batch, rank="TP0")
            drafts += 40 * batch
            tokens += (80 + long_steps) * batch

    save(log, "job/server.log")
    save(counters(drafts, tokens, 40 * sum(LINES_BY_BATCH.values())), "job/metrics.txt")


@pytest.mark.parametrize("seed", range(40))
def test_an_honest_run_is_no_mismatch_by_its_counters_and_its_log_verifies_it(seed):
    save_run(seed)

    assert verify("job/metrics.txt", al=2.27).verdict != "mismatch"
    assert verify("job", al=2.27).verdict == "verified"


def test_counters_that_fit_only_if_the_batches_were_uneven_ask_for_the_log():
    verdict = verify(save(counters(15_000, 2.32 * 15_000, 7300), "metrics.txt"), al=2.27)

    assert verdict.verdict == "unverified"
    assert "give the log" in verdict.reasons[0]


@pytest.mark.parametrize(("drafts", "length", "batches"), [(600, 2.9, 300), (80_000, 2.32, 20_000)])
def test_a_large_error_or_a_long_run_is_a_mismatch_all_the_same(drafts, length, batches):
    assert verify(save(counters(drafts, length * drafts, batches), "metrics.txt"), al=2.27).verdict == "mismatch"
