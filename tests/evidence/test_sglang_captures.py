"""What was captured from a real SGLang: forced to 2.27 on one rank and on two, and at its own acceptance."""

import pytest
from support import CAPTURES, SHARED

from synthaccept import verify

LAST_SCRAPE = "metrics-after-c4.txt"


@pytest.fixture(params=[CAPTURES / "sglang", SHARED / "captures/sglang"], ids=["excerpts", "whole"])
def captures(request):
    if not request.param.exists():
        pytest.skip("the whole captures are not here")
    return request.param


def test_the_forced_run_verifies_with_its_shape(captures):
    verdict = verify(captures / "forced", al=2.27)

    assert (verdict.verdict, verdict.shape) == ("verified", "forced")
    assert "only the mean" not in str(verdict)


def test_the_last_scrape_alone_gives_the_exact_mean_and_no_shape(captures):
    verdict = verify(captures / "forced" / LAST_SCRAPE, al=2.27)

    assert (verdict.verdict, verdict.shape) == ("verified", "unknown")
    assert verdict.acceptance_length == pytest.approx(1408 / 625)
    assert "only the mean was confirmed" in str(verdict)


def test_counters_claim_no_more_draws_than_their_batches_gave(captures):
    # The run had 285 batches of one request, and 85 of four.
    true_draws = 625**2 / (285 + 85 * 4**2)

    assert verify(captures / "forced" / LAST_SCRAPE, al=2.27).draws <= true_draws


def test_an_earlier_scrape_is_subtracted_from_the_counters(captures):
    verdict = verify(captures / "forced" / LAST_SCRAPE, al=2.27, since=captures / "forced/metrics-after-c1.txt")

    assert verdict.drafts == 625 - 285
    assert verdict.acceptance_length == pytest.approx((1408 - 648) / (625 - 285))


@pytest.mark.parametrize("source", ["", "server.log", "generate.json"], ids=["folder", "log", "reply"])
def test_the_forced_run_is_a_mismatch_as_real(captures, source):
    verdict = verify(captures / "forced" / source, real=True)

    assert (verdict.verdict, verdict.shape) == ("mismatch", "forced")


def test_the_real_run_is_a_mismatch_at_its_own_mean(captures):
    verdict = verify(captures / "real", al=3.6)

    assert (verdict.verdict, verdict.shape) == ("mismatch", "real")
    assert verdict.acceptance_length == pytest.approx(3.6, abs=0.03)


def test_the_real_run_verifies_as_real(captures):
    assert verify(captures / "real", real=True).verdict == "verified"


@pytest.mark.parametrize("source", ["server.log", LAST_SCRAPE, "metrics-before.txt", "result-c1.jsonl"])
def test_means_alone_do_not_verify_a_short_run_as_real(captures, source):
    verdict = verify(captures / "real" / source, real=True)

    assert verdict.verdict == "unverified"
    assert "/generate" in verdict.reasons[0]


@pytest.mark.parametrize(("source", "draws"), [("", 160), ("server.log", 160), ("metrics-after.txt", 172)])
def test_two_ranks_give_the_draws_of_one(captures, source, draws):
    verdict = verify(captures / "forced-dp2" / source, al=2.27)

    assert (verdict.drafts, verdict.draws) == (2 * draws, draws)


def test_replies_that_may_have_shared_a_batch_give_the_draws_of_one(captures):
    verdict = verify(sorted(captures.glob("forced-dp2/generate-*.json")), al=2.27)

    assert (verdict.drafts, verdict.draws) == (2 * 169, 169)


def test_each_interval_of_the_gauge_counts_once_although_it_comes_back_after_a_pause(captures):
    logged_intervals = 9

    assert verify(captures / "forced/metrics-every-2s.txt", al=2.27).drafts == logged_intervals * 40


def test_the_running_means_of_one_server_are_not_added_up(captures):
    results = sorted(captures.glob("forced/result-*.jsonl"))

    verdict = verify(results, al=2.27)

    assert verdict.verdict == "verified"
    assert len(verdict.workers) == 1
    assert verify(results, al=2.99).verdict == "mismatch"


def test_a_real_reply_does_not_outweigh_a_forced_log(captures):
    verdict = verify([captures / "forced/server.log", captures / "real/generate.json"], real=True)

    assert (verdict.verdict, verdict.shape) == ("mismatch", "unknown")
