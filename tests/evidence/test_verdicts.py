"""Which verdict the counts get. A list of steps counts those that accepted 0 drafts, 1 draft, and so on."""

import pytest
from engine_output import vllm_line, vllm_metrics
from support import save

from synthaccept import Refusal, verify

# Each list counts the steps that accepted 0, 1, 2 and 3 drafts. Both have a mean of 2.27.
FORCED = [0, 7300, 2700, 0]
REAL = [3000, 3000, 2300, 1700]


def test_steps_that_are_cut_short_are_allowed():
    log = save(vllm_line([5_000, 725_000, 270_000, 0], drafted=2_985_000), "server.log")

    assert verify(log, al=2.27).verdict == "verified"


def test_a_close_length_is_a_mismatch_if_no_steps_were_cut_short():
    scrape = save(vllm_metrics([0, 510_000, 490_000, 0]), "metrics.txt")

    assert verify(scrape, al=2.51).verdict == "mismatch"


@pytest.mark.parametrize(
    ("steps", "verdict"), [([0, 0, 5, 0], "unverified"), ([0, 0, 500, 0], "verified"), ([0, 0, 450, 50], "mismatch")]
)
def test_a_whole_length_needs_enough_steps_and_no_longer_ones(steps, verdict):
    scrape = save(vllm_metrics(steps), "metrics.txt")

    assert verify(scrape, al=3).verdict == verdict


@pytest.mark.parametrize(
    "steps", [[200, 800], [0, 0, 0, 900], [0, 2, 1, 0]], ids=["one draft", "all accepted", "three steps"]
)
def test_a_shape_that_cannot_tell_real_from_forced_is_unverified(steps):
    scrape = save(vllm_metrics(steps), "metrics.txt")

    assert verify(scrape, real=True).verdict == "unverified"


def test_a_real_run_whose_first_draft_is_nearly_sure_is_not_called_forced():
    nearly_sure = save(vllm_line([150, 1350, 8500]), "nearly.log")
    sure = save(vllm_line([0, 1650, 8350]), "sure.log")

    assert verify(nearly_sure, real=True).verdict == "unverified"
    assert verify(sure, real=True).verdict == "mismatch"


@pytest.fixture
def forced_job():
    """The folder of a job with four forced decode workers, and a prefill worker that is real."""
    for index in range(4):
        save(vllm_line(FORCED), f"7/logs/n{index}_decode_w{index}.out")
    save(vllm_line(REAL), "7/logs/n9_prefill_w0.out")
    return "7"


def test_an_idle_worker_among_forced_ones_is_named(forced_job):
    save("idle\n", "7/logs/n5_decode_w4.out")

    verdict = verify(forced_job, al=2.27)

    assert verdict.verdict == "verified"
    assert verdict.drafts == 40_000
    assert verdict.reasons == ["no drafts from 7/logs/n5_decode_w4.out"]


def test_a_real_worker_among_forced_ones_is_a_mismatch_and_is_named(forced_job):
    save(vllm_line([30, 30, 23, 17]), "7/logs/n5_decode_w4.out")

    verdict = verify(forced_job, al=2.27)

    assert verdict.verdict == "mismatch"
    assert len(verdict.reasons) == 1
    assert verdict.reasons[0].startswith("7/logs/n5_decode_w4.out:")


def test_the_json_has_every_field_of_the_verdict_in_order():
    verdict = verify(save(vllm_line(FORCED), "server.log"), al=2.27)

    assert list(verdict.as_json().items()) == list(verdict._asdict().items())


def test_the_command_needs_a_length_or_real(run):
    run("verify", save(vllm_line(FORCED), "server.log"), status=2)


def test_the_function_needs_a_length_or_real():
    log = save(vllm_line(FORCED), "server.log")

    with pytest.raises(Refusal, match="either"):
        verify(log)
