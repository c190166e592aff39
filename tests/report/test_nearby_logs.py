"""Logs and metrics beside loose results are evidence, unless they may be another run's."""

import json
import shutil

import pytest
from made_up_results import result
from support import CAPTURES, columns, save

WITHOUT_COUNTS = json.dumps(result(users=4, step_ms=30, length=2.27))


@pytest.fixture(autouse=True)
def forced_log(scratch):
    """The folder `out` holds the log of a real vLLM that was forced to 2.27 at k = 3."""
    save((CAPTURES / "synthetic/server.log").read_bytes(), "out/server.log")


@pytest.mark.parametrize("file", ["out/result.json", "out/c4/result.json"])
@pytest.mark.parametrize(("name", "verdict"), [("2.27", "verified"), ("2.9", "mismatch"), ("real", "mismatch")])
def test_the_log_gives_the_verdict(only_point, file, name, verdict):
    save(WITHOUT_COUNTS, file)

    assert only_point(f"--arm={name}=out", "--gpus=1")["verdict"] == verdict


def test_metrics_give_the_verdict_too(only_point):
    save(WITHOUT_COUNTS, "scraped/result.json")
    shutil.copy(CAPTURES / "synthetic/metrics-after-c4-temp0.8.txt", "scraped")

    assert only_point("--arm=2.27=scraped", "--gpus=1")["verdict"] == "verified"


def test_the_log_says_what_the_name_does_not(only_point):
    config = {"num_speculative_tokens": 3, "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 2.27}
    launch = f"INFO [startup.py:96] non-default args: { {'speculative_config': config} }\n"
    save(launch + (CAPTURES / "synthetic/server.log").read_text(), "out/server.log")
    save(WITHOUT_COUNTS, "out/result.json")

    point = only_point("--arm=mine=out", "--gpus=1")

    assert (point["acceptance"], point["draft_length"], point["verdict"]) == ("forced 2.27", 3, "verified")


def test_drafts_contradict_an_arm_that_is_named_off(only_point):
    save(WITHOUT_COUNTS, "out/result.json")

    assert only_point("--arm=off=out", "--gpus=1")["status"] == "mismatch"


def test_a_results_own_counts_give_its_length(only_point):
    save(json.dumps(result(users=4, step_ms=30, length=2.2701, k=3)), "out/result.json")

    assert only_point("--arm=2.27=out", "--gpus=1")["realised_acceptance_length"] == pytest.approx(2.2701)


@pytest.mark.parametrize(("neighbour", "verdict"), [("forced-c8.json", "verified"), ("real-c4.json", "unverified")])
def test_a_picked_file_gets_the_log_only_if_its_neighbours_are_of_its_run(only_point, neighbour, verdict):
    save(WITHOUT_COUNTS, "out/forced-c4.json")
    save(WITHOUT_COUNTS, f"out/{neighbour}")

    assert only_point("--arm=2.27=out/forced-c4.json", "--gpus=1")["verdict"] == verdict


def test_a_log_between_two_arms_is_not_used(report):
    save(WITHOUT_COUNTS, "out/a.json")
    save(WITHOUT_COUNTS, "out/b.json")

    document = report("--arm=2.27=out/a.json", "--arm=real=./out/b.json", "--gpus=1")

    assert columns(document["points"], "verdict") == ["unverified"] * 2
    assert any("beside other runs too" in line for line in document["warnings"])


def test_a_log_above_the_given_folder_is_not_used(only_point):
    save(WITHOUT_COUNTS, "out/real/result.json")

    assert only_point("--arm=real=out/real", "--gpus=1")["verdict"] == "unverified"


def test_evidence_that_cannot_be_read_is_named(report):
    save(WITHOUT_COUNTS, "out/result.json")
    save("text".encode("utf-16"), "out/other.log")

    document = report("--arm=2.27=out", "--gpus=1")

    assert any("out/other.log was not used: the file is UTF-16" in line for line in document["warnings"])
