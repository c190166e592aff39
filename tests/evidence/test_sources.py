"""Which files are read, and which are refused."""

import gzip
import subprocess
from pathlib import Path

import pytest
from engine_output import vllm_line
from support import CAPTURES, PROGRAM, job, save

from synthaccept import verify

# Each list counts the steps that accepted 0, 1, 2 and 3 drafts. Both have a mean of 2.27.
FORCED = [0, 7300, 2700, 0]
REAL = [3000, 3000, 2300, 1700]


@pytest.fixture
def log():
    return save(vllm_line(FORCED), "server.log")


def test_prefill_and_services_are_left_out():
    save(vllm_line(FORCED), "7/n0_decode_w0.out")
    save("up\n", "7/n0_nginx.out")
    save(vllm_line(REAL), "7/prefill.log")
    producer = save("non-default args: {'kv_transfer_config': KVTransferConfig(kv_role='kv_producer')}\n", "first.log")

    verdict = verify(["7", producer], al=2.27)

    assert verdict.reasons == ["no drafts from first.log"]


def test_a_folder_with_evidence_only_below_it_says_that_it_has_none():
    save((CAPTURES / "synthetic/result-c1.json").read_text(), "bench/openai-infqps-concurrency1-gpt2-20261225.json")

    verdict = verify(".", al=2.27)

    assert "holds no server log" in verdict.reasons[0]


def test_an_absent_file_is_refused(run):
    refusal = run("verify", "absent", "--real", status=1)

    assert "No such file" in refusal.stderr


def test_a_log_is_no_earlier_scrape(run, log):
    refusal = run("verify", log, "--real", "--since", log, status=1)

    assert "an earlier scrape" in refusal.stderr


def test_an_earlier_scrape_cannot_be_subtracted_from_a_log(run, log):
    refusal = run("verify", log, "--real", "--since", CAPTURES / "real/metrics-after-c4-temp0.8.txt", status=1)

    assert "metrics only" in refusal.stderr


def test_a_sweeps_folder_is_refused(run):
    save("{}", "run/run.json")

    refusal = run("verify", "run", "--real", status=1)

    assert "sweep status" in refusal.stderr


def test_a_compressed_file_is_refused(run, log):
    Path("log.gz").write_bytes(gzip.compress(log.read_bytes()))

    refusal = run("verify", "log.gz", "--real", status=1)

    assert "compressed" in refusal.stderr


def test_utf_16_is_refused_even_beside_a_good_log(run, log):
    Path("wide").write_text(vllm_line(REAL), "utf-16")

    refusal = run("verify", log, "wide", "--al=2.27", status=1)

    assert "UTF-16" in refusal.stderr


def test_a_link_to_itself_is_refused(run):
    Path("loop").symlink_to("loop")

    refusal = run("verify", "loop", "--real", status=1)

    assert "symbolic links" in refusal.stderr


@pytest.mark.parametrize(
    ("text", "engine"),
    [
        ("[08/21/2026-10:15:02] [TRT-LLM] [I] loading\n", "TensorRT-LLM"),
        ("[2026-08-21 10:15:02 TP0] Prefill batch, #new-seq: 1\n", "SGLang"),
        ("[atom 10:15:02] loading\n", "ATOM"),
        ("# HELP trtllm_e2e_request_latency_seconds Latency\n", "TensorRT-LLM"),
    ],
)
def test_the_advice_is_for_the_engine_that_wrote_the_file(text, engine):
    (advice,) = verify(save(text, "output"), al=2.27).reasons

    assert advice.startswith(f"for evidence from {engine}:")


def test_an_earlier_scrape_cannot_be_subtracted_from_a_jobs_scrapes(run):
    scrapes = save('{"endpoint_url": "a", "text": ""}\n', "raw_prometheus.jsonl")

    refusal = run("verify", scrapes, "--real", "--since", CAPTURES / "real/metrics-before.txt", status=1)

    assert "one server's metrics only" in refusal.stderr


@pytest.mark.parametrize("log", ["server.log", "7/logs/n0_decode_w0.out"], ids=["local", "srtctl"])
def test_a_sweeps_job_stands_for_its_latest_attempt(log):
    save("{}", "job/job.json")
    for attempt, drafts in (9, 1000), (10, 2000):
        save(vllm_line([0, drafts, 0]), f"job/attempt-{attempt}/{log}")
        if log != "server.log":
            save("", f"job/attempt-{attempt}/srtctl.log")
            save(job(), f"job/attempt-{attempt}/7/config.yaml")

    assert verify("job", al=2).drafts == 2000


def test_a_dash_stands_for_standard_input():
    verdict = subprocess.check_output([PROGRAM, "verify", "-", "--al", "2"], input=vllm_line([0, 900, 0]), text=True)

    assert verdict.startswith("verified")
