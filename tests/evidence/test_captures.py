"""What was captured from a real vLLM, once forced to 2.27 and once at its own acceptance."""

import json

import pytest
from support import CAPTURES, save

from synthaccept import verify

EARLIER_SCRAPE = "metrics-after-c1.txt"
LAST_SCRAPE = "metrics-after-c4-temp0.8.txt"
EXIT_CODES = {"verified": 0, "mismatch": 1, "unverified": 3}


@pytest.mark.parametrize("source", [LAST_SCRAPE, "server.log", ""], ids=["metrics", "log", "folder"])
@pytest.mark.parametrize(
    ("option", "verdict"), [("--al=2.27", "verified"), ("--al=2.49", "mismatch"), ("--real", "mismatch")]
)
def test_the_forced_run_verifies_only_at_its_own_length(run, source, option, verdict):
    done = run("verify", CAPTURES / "synthetic" / source, option, status=EXIT_CODES[verdict])

    assert done.stdout.startswith(verdict)


@pytest.mark.parametrize("source", [LAST_SCRAPE, "server.log", "result-c1.json"])
def test_the_real_run_verifies_as_real(run, source):
    done = run("verify", CAPTURES / "real" / source, "--real", status=0)

    assert done.stdout.startswith("verified")


def test_the_real_run_does_not_pass_for_a_forced_one(run):
    done = run("verify", CAPTURES / "real" / EARLIER_SCRAPE, "--al=2.755", status=1)

    assert done.stdout.startswith("mismatch")


@pytest.mark.parametrize(
    ("source", "option"),
    [
        ("synthetic/result-c1.json", "--al=2.27"),
        ("synthetic/metrics-before.txt", "--al=2.27"),
        ("real/metrics-before.txt", "--real"),
    ],
)
def test_too_few_drafts_leave_a_run_unverified(run, source, option):
    done = run("verify", CAPTURES / source, option, status=3)

    assert done.stdout.startswith("unverified")


def test_the_scrapes_and_the_result_of_one_server_count_once(run):
    sources = [CAPTURES / "synthetic" / name for name in (LAST_SCRAPE, EARLIER_SCRAPE, "result-c1.json")]

    verdict = json.loads(run("verify", *sources, "--al", "2.27", "--json").stdout)

    assert verdict["drafts"] == 449
    assert verdict["acceptance_length"] == 1 + 566 / 449
    assert verdict["half_width"] == pytest.approx(3.2905 * (0.27 * 0.73 / 449) ** 0.5, rel=1e-4)


def test_an_earlier_scrape_is_subtracted():
    verdict = verify(CAPTURES / "synthetic" / LAST_SCRAPE, al=2.27, since=CAPTURES / "synthetic" / EARLIER_SCRAPE)

    assert verdict.drafts == 449 - 111


def test_an_earlier_scrape_of_another_server_is_not_subtracted():
    verdict = verify(CAPTURES / "synthetic" / LAST_SCRAPE, al=2.27, since=CAPTURES / "real" / EARLIER_SCRAPE)

    assert verdict.drafts == 449


def test_appended_results_are_found_under_the_load_generators_own_name():
    result = (CAPTURES / "synthetic/result-c1.json").read_text().strip()
    save(f"{result}\n{result}", "bench/openai-infqps-concurrency1-gpt2-20261225.json")

    verdict = verify("bench", al=2.27)

    assert verdict.drafts == 2 * json.loads(result)["spec_decode_num_drafts"]
