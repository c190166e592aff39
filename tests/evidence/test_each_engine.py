"""The logs and metrics of each engine, as its source code writes them."""

import json

import pytest
from engine_output import atom_lines, atom_metrics, sglang_line, trtllm_metrics, vllm_line, vllm_metrics
from support import TRT_TOKENS, job, save, sglang, trtllm, vllm

from synthaccept import verify

# Each list counts the steps that accepted 0, 1, 2 and 3 drafts. Both have a mean of 2.27.
FORCED = [0, 7300, 2700, 0]
REAL = [3000, 3000, 2300, 1700]

OUTPUTS_WITH_POSITIONS = [vllm_metrics, vllm_line, trtllm_metrics, atom_metrics, atom_lines]

TRTLLM_TOTALS = "trtllm_spec_decode_num_draft_tokens_total 3000\ntrtllm_spec_decode_num_accepted_tokens_total 1270\n"
"""TensorRT-LLM's counters without positions. At k = 3 they have a mean of 2.27."""


@pytest.mark.parametrize("output", OUTPUTS_WITH_POSITIONS)
def test_a_forced_run_is_measured_and_verified(output):
    verdict = verify(save(output(FORCED), "forced"), al=2.27)

    assert verdict.verdict == "verified"
    assert verdict.acceptance_length == pytest.approx(2.27)
    assert verdict.drafts == 10_000
    assert verdict.per_position == pytest.approx([1, 0.27, 0])


@pytest.mark.parametrize("output", OUTPUTS_WITH_POSITIONS)
def test_the_shape_tells_real_from_forced_at_the_same_mean(output):
    forced = save(output(FORCED), "forced")
    real = save(output(REAL), "real")

    assert verify(real, al=2.27).verdict == "mismatch"
    assert verify(real, real=True).verdict == "verified"
    assert verify(forced, real=True).verdict == "mismatch"


def test_sglang_draws_once_for_a_whole_batch():
    lines = sglang_line(2.2, batch=30) + sglang_line(2.48, batch=10) + sglang_line(0)
    log = save(lines * 10, "server.log")

    verdict = verify(log, al=2.27)

    assert verdict.verdict == "verified"
    assert verdict.acceptance_length == pytest.approx(2.27)
    assert verdict.drafts == 16_000
    assert verdict.draws == 640


def test_two_means_cannot_show_whether_sglang_was_real():
    lines = sglang_line(2.2, batch=30) + sglang_line(2.48, batch=10) + sglang_line(0)
    log = save(lines * 10, "server.log")

    assert verify(log, real=True).verdict == "unverified"


@pytest.mark.parametrize("start_up", ["ServerArgs(decode_log_interval=1)", "server_args={'decode_log_interval': 1}"])
def test_sglangs_start_up_line_gives_its_interval(start_up):
    log = save(f"{start_up}\n" + sglang_line(2, batch=500) * 10, "server.log")

    assert verify(log, al=2.27).verdict == "unverified"


def test_sglang_intervals_that_forcing_cannot_give_are_a_mismatch():
    log = save((sglang_line(1.4) + sglang_line(3.14)) * 100, "server.log")

    assert verify(log, al=2.27).verdict == "mismatch"


def gauge_of_eight_ranks(length):
    return "".join(f'sglang:spec_accept_length{{tp_rank="{rank}"}} {length}\n' for rank in range(8))


def gauge_scrapes(lengths, is_idle=False):
    """Return a scrape of SGLang's gauge for each length. The throughput changes each time, unless it is idle."""
    text = ""
    for number, length in enumerate(lengths, start=1):
        throughput = 0 if is_idle else number
        text += f"sglang:spec_accept_length {length}\nsglang:gen_throughput {throughput}\n"
    return text


def test_sglangs_gauge_is_one_interval_whatever_the_ranks():
    verdict = verify(save(gauge_of_eight_ranks(2.3), "metrics.txt"), al=2.27)

    assert verdict.verdict == "unverified"
    assert verdict.draws == 40
    assert verdict.workers == [{"name": "metrics.txt", "acceptance_length": 2.3, "drafts": 40}]


def test_sglangs_gauge_counts_once_while_nothing_changes():
    scrapes = "".join(gauge_of_eight_ranks(length) for length in (0, 2.3, 2.3, 2.2))

    assert verify(save(scrapes, "metrics.txt"), al=2.27).draws == 80


def test_sglangs_gauge_counts_equal_lengths_if_the_throughput_changes():
    lengths = ([2] * 9 + [3]) * 60

    verdict = verify(save(gauge_scrapes(lengths), "metrics.txt"), al=2.1)

    assert verdict.verdict == "verified"
    assert verdict.acceptance_length == pytest.approx(2.1)
    assert verdict.draws == 600


def test_sglangs_gauge_counts_nothing_while_the_server_is_idle():
    scrapes = save(gauge_scrapes([2.3] * 600, is_idle=True), "metrics.txt")

    assert verify(scrapes, al=2.27).drafts == 0


def test_sglang_gauges_that_forcing_cannot_give_are_a_mismatch():
    scrapes = save(gauge_scrapes([1.5, 3.5, 1.75, 3.25] * 50), "metrics.txt")

    assert verify(scrapes, al=2.5).verdict == "mismatch"


def test_the_jobs_recipe_gives_sglangs_interval():
    save(job("sglang", sglang(decode_log_interval=10)), "7/config.yaml")
    log = save(sglang_line(2.3) * 5, "7/logs/n0_decode_w0.out")
    scrapes = save(gauge_scrapes([2.3, 2]), "7/logs/metrics.txt")

    assert verify(log, al=2.27).draws == 50
    assert verify(scrapes, al=2.27).draws == 20


def test_tensorrt_llms_totals_need_a_draft_length():
    scrape = save(TRTLLM_TOTALS, "metrics.txt")

    assert "--draft-length" in verify(scrape, al=2.27).reasons[0]
    assert verify(scrape, al=2.27, draft_length=3).verdict == "verified"


def test_the_jobs_recipe_gives_tensorrt_llms_draft_length():
    save(job("trtllm", trtllm(3)), "7/config.yaml")
    save(TRTLLM_TOTALS, "7/logs/metrics.txt")

    assert verify("7", al=2.27).verdict == "verified"


def test_tensorrt_llms_warning_that_it_ignores_the_switch_is_reported():
    log = save(f"{TRT_TOKENS} must be a valid integer, got '1.49'\n", "server.log")

    assert "ignores it" in verify(log, al=2.49).reasons[0]


@pytest.mark.parametrize(
    ("launched_at", "steps", "claimed", "verdict"),
    [
        (2.27, [0, 70, 30], 2.3, "mismatch"),
        (2.27, [210, 790], None, "mismatch"),
        (None, [210, 790], 1.79, "mismatch"),
        (None, [210, 790], None, "verified"),
    ],
)
def test_vllms_echo_of_its_arguments_decides_where_the_counts_fit(launched_at, steps, claimed, verdict):
    arguments = {"port": 8411, "speculative_config": json.loads(vllm(al=launched_at)["speculative-config"])}
    echo = f"INFO 12-25 08:55:39 [startup.py:96] non-default args: {arguments}\n"
    without_echo = save(vllm_line(steps), "without.log")
    with_echo = save(echo + vllm_line(steps), "with.log")

    assert verify(without_echo, al=claimed, real=claimed is None).verdict != "mismatch"
    assert verify(with_echo, al=claimed, real=claimed is None).verdict == verdict


@pytest.mark.parametrize(("claimed", "verdict"), [(2.27, "verified"), (2.29, "mismatch")])
def test_atoms_start_up_line_gives_its_exact_length(claimed, verdict):
    start_up = "Forced speculative acceptance ON: mean acceptance length 2.2700 over 3 draft positions\n"
    log = save(start_up + atom_lines([0, 730, 270, 0]), "server.log")

    assert verify(log, al=claimed).verdict == verdict
