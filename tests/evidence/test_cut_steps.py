"""Short outputs and warm-up traffic give no false verdict, either way."""

import pytest
from engine_output import series, vllm_line, vllm_metrics
from support import job, save, vllm

from synthaccept import verify


def padded(length, k, output_tokens, requests=3000):
    """Return the steps of a forced vLLM decode worker, on which each request first accepts none of its drafts."""
    drawn = requests * (output_tokens - 1) / length
    steps = [0] * (k + 1)
    steps[int(length) - 1] = round(drawn * (1 - length % 1))
    steps[int(length)] = round(drawn * (length % 1))
    steps[0] += requests
    return steps


def with_requests(steps, requests=3000):
    return vllm_metrics(steps) + series("vllm:request_success_total", 'engine="0",finished_reason="length"', requests)


@pytest.mark.parametrize("output", [vllm_line, vllm_metrics, with_requests])
@pytest.mark.parametrize(("length", "k"), [(1.79, 1), (1.79, 3), (2.27, 2), (2.27, 3), (3.78, 3), (5.5, 7)])
def test_placeholders_at_128_tokens_change_no_verdict(output, length, k):
    evidence = save(output(padded(length, k, 128)), "evidence")

    assert verify(evidence, al=length).verdict == "verified"
    assert verify(evidence, al=round(length - 0.05, 2)).verdict == "mismatch"
    assert verify(evidence, al=round(length + 0.05, 2)).verdict == "mismatch"
    assert verify(evidence, real=True).verdict != "verified"


@pytest.mark.parametrize(("length", "k"), [(1.79, 1), (2.27, 2), (3.78, 3)])
def test_counted_requests_explain_the_placeholders_of_very_short_outputs(length, k):
    scrape = save(with_requests(padded(length, k, 32)), "metrics.txt")

    assert verify(scrape, al=length).verdict == "verified"
    assert verify(scrape, real=True).verdict != "verified"


def test_the_recipes_output_length_explains_them_in_a_log():
    save(job(args=vllm(2), benchmark={"type": "sa-bench", "osl": 32}), "7/config.yaml")
    save(vllm_line(padded(2.6, 2, 32)), "7/logs/n0_decode_w0.out")

    assert verify("7", real=True).verdict == "unverified"
    assert verify("7", al=2.6).verdict == "verified"


def test_the_verdict_says_why_its_mean_is_low():
    verdict = verify(save(with_requests(padded(3.78, 3, 128)), "metrics.txt"), al=3.78)

    assert verdict.acceptance_length == pytest.approx(3.70, abs=0.005)
    assert "without those 2.9%, it is 3.780" in verdict.reasons[0]


def test_more_short_steps_than_the_requests_explain_are_a_mismatch():
    scrape = save(with_requests(padded(3.78, 3, 128), requests=100), "metrics.txt")

    assert verify(scrape, al=3.78).verdict == "mismatch"


def test_outputs_so_short_that_cuts_hide_the_length_are_unverified():
    verdict = verify(save(with_requests(padded(1.79, 1, 4)), "metrics.txt"), al=1.79)

    assert verdict.verdict == "unverified"
    assert "too short" in verdict.reasons[0]


def test_a_real_run_that_nearly_always_accepts_all_is_not_verified_at_the_mean_of_its_long_steps():
    scrape = save(vllm_metrics([3000, 2500, 2000, 92_500]), "metrics.txt")

    assert verify(scrape, al=3.98).verdict == "unverified"


def test_a_launch_that_only_warmed_up_spoils_nothing():
    warm_up = vllm_line([6, 13, 5]).replace("pid=311", "pid=7")

    assert verify(save(warm_up + vllm_line([0, 7300, 2700]), "server.log"), al=2.27).verdict == "verified"


def test_a_shape_alone_does_not_show_that_a_quarter_of_the_steps_were_placeholders():
    verdict = verify(save(vllm_line([28_000, 0, 52_560, 19_440]), "server.log"), al=3.27)

    assert verdict.verdict == "unverified"
    assert "give the metrics" in verdict.reasons[0]


@pytest.mark.parametrize("output", [vllm_line, vllm_metrics])
@pytest.mark.parametrize("steps", [[97_000, 2910, 87, 3], [97_000, 2960, 40, 0], [80_000, 19_920, 80, 0]])
def test_a_real_run_that_accepts_next_to_nothing_is_not_taken_for_forced(output, steps):
    assert verify(save(output(steps), "evidence"), real=True).verdict == "unverified"


@pytest.mark.parametrize("drafts", [1000, 10_000])
def test_fewer_requests_may_run_than_at_the_scrape_that_is_subtracted(drafts):
    def scrape(all_drafts, running):
        steps = [0, 0.73 * all_drafts, 0.27 * all_drafts, 0]
        return with_requests(steps, 100) + series("vllm:num_requests_running", 'engine="0"', running)

    before = save(scrape(100_000, running=64), "before.txt")
    after = save(scrape(100_000 + drafts, running=54), "after.txt")

    assert verify(after, since=before, al=2.27).verdict == "verified"


@pytest.mark.parametrize("output", [vllm_line, vllm_metrics])
def test_rates_that_rise_from_one_position_to_the_next_do_not_show_forcing(output):
    assert verify(save(output([1000, -500, 0, 500]), "evidence"), al=2).shape == "unknown"
