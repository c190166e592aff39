"""A log or a metrics file is divided into launches, and one contrary launch makes the whole a mismatch."""

import random

import pytest
from engine_output import atom_lines, sglang_forced_lines, sglang_real_lines, sglang_start, vllm_line, vllm_metrics
from support import save

from synthaccept import verify
from synthaccept.evidence import evidence_file

# Each list counts the steps that accepted 0, 1, 2 and 3 drafts. The first two have a mean of 2.27.
FORCED = [0, 7300, 2700, 0]
REAL = [3000, 3000, 2300, 1700]
LOWER = [0, 8300, 1700, 0]
HIGHER = [0, 6300, 3700, 0]

PREFIXES = {
    "kubectl": "[pod/decode-{}/main] ",
    "kubectl with times": "[pod/decode-{}/main] 2026-08-21T10:15:02.123456789Z ",
    "stern": "decode-7d9f-x{} main ",
    "compose": "decode-{}  | ",
    "srun": " {}: ",
    "grep": "logs/n{}_decode_w0.out:",
    "ray": "(ServeReplica pid=40{}, ip=10.0.0.1) ",
}


def of_pods(prefix, texts):
    """Return the lines of several pods, which take turns."""
    lines_of_each = [text.splitlines(keepends=True) for text in texts]
    log = ""
    for turn in zip(*lines_of_each, strict=True):
        for number, line in enumerate(turn):
            log += prefix.format(number) + line
    return log


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
@pytest.mark.parametrize("output", [vllm_line, atom_lines])
def test_seven_forced_pods_and_a_real_one_are_neither_forced_nor_real(prefix, output):
    log = save(of_pods(prefix, [output(FORCED) * 3] * 7 + [output(REAL) * 3]), "all.log")

    as_real = verify(log, real=True)
    as_forced = verify(log, al=2.27)

    assert (as_real.verdict, as_forced.verdict) == ("mismatch", "mismatch")
    assert len(as_real.reasons) == 7
    assert as_real.shape == "unknown"
    assert [worker["drafts"] for worker in as_real.workers] == [30_000] * 8


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
def test_sglangs_pods_are_told_apart_too(prefix):
    rng = random.Random(1)
    pods = [sglang_forced_lines(rng, 2.27, count=80), sglang_real_lines(rng, REAL, count=80)]
    log = save(of_pods(prefix, [sglang_start() + lines for lines in pods]), "all.log")

    assert verify(log, real=True).verdict == "mismatch"
    assert verify(log, al=2.27).verdict == "mismatch"


@pytest.mark.parametrize("chunk_bytes", [100, 1 << 20])
@pytest.mark.parametrize(
    ("start", "output"),
    [
        ("(APIServer pid=311) INFO non-default args: {'speculative_config': {'method': 'synthetic'}}\n", vllm_line),
        ("(APIServer pid=311) INFO VllmWorker for m has been initialized\n", vllm_line),
        ("[atom 10:15:02] Engine kwargs: {}\n", atom_lines),
    ],
    ids=["vllm serve", "dynamo", "atom"],
)
def test_two_launches_whose_errors_cancel_out_are_a_mismatch(monkeypatch, chunk_bytes, start, output):
    monkeypatch.setattr(evidence_file, "CHUNK_BYTES", chunk_bytes)
    log = save(start + output(LOWER) * 2 + start + output(HIGHER) * 2, "server.log")

    verdict = verify(log, al=2.27)

    assert verdict.acceptance_length == pytest.approx(2.27)
    assert [reason.partition(":")[0] for reason in verdict.reasons] == [
        "server.log (launch 1)",
        "server.log (launch 2)",
    ]


def test_a_forced_launch_of_sglang_before_a_real_one_is_a_mismatch_as_real():
    rng = random.Random(1)
    forced = sglang_start() + sglang_forced_lines(rng, 2.27, count=80)
    real = sglang_start() + sglang_real_lines(rng, REAL, count=200)

    assert verify(save(real, "real.log"), real=True).verdict == "verified"
    assert verify(save(forced + real, "both.log"), real=True).verdict == "mismatch"


def test_a_forced_launch_that_never_served_is_still_judged():
    forced = "non-default args: {'speculative_config': {'rejection_sample_method': 'synthetic'}}\n"
    real = "non-default args: {'speculative_config': {'method': 'mtp'}}\n"

    assert verify(save(forced + real + vllm_line(REAL), "server.log"), real=True).verdict == "mismatch"


def test_a_launch_that_cannot_tell_is_not_covered_by_a_real_one():
    other_process = vllm_line([0, 0, 0, 9000]).replace("pid=311", "pid=7")

    verdict = verify(save(other_process + vllm_line(REAL), "server.log"), real=True)

    assert verdict.verdict == "unverified"
    assert verdict.reasons[0].startswith("server.log (APIServer pid=7):")


def test_pods_whose_lines_cannot_be_told_apart_are_not_verified_as_real():
    verdict = verify(save(vllm_line(FORCED) * 7 + vllm_line(REAL), "all.log"), real=True)

    assert verdict.verdict == "unverified"
    assert "give each one's log" in verdict.reasons[0]


def test_a_prefill_pod_may_stay_real():
    prefill = "[pod/prefill-0/main] non-default args: {'port': 8000}\n"

    assert verify(save(f"{prefill}[pod/decode-0/main] {vllm_line(FORCED)}", "all.log"), al=2.27).verdict == "verified"


def test_one_contrary_launch_is_found_among_very_many():
    start = "(APIServer pid=311) INFO VllmWorker for m has been initialized\n"
    launches = [start + vllm_line(REAL)] * 300
    launches[200] = start + vllm_line(FORCED)

    verdict = verify(save("".join(launches), "server.log"), real=True)

    assert verdict.verdict == "mismatch"
    assert verdict.drafts == 300 * 10_000
    assert len(verdict.workers) < 110


@pytest.mark.parametrize("times", [(1, 2), (None, None)], ids=["created anew", "reset"])
def test_a_metrics_file_is_divided_where_its_counters_start_again(times):
    scrapes = vllm_metrics(FORCED, created=times[0]) + vllm_metrics([300, 300, 230, 170], created=times[1])

    verdict = verify(save(scrapes, "metrics.txt"), real=True)

    assert verdict.drafts == 11_000
    assert verdict.reasons[0].startswith("metrics.txt (launch 1):")


def test_the_scrapes_of_two_servers_that_take_turns_count_once():
    scrapes = (vllm_metrics(FORCED, created=1) + vllm_metrics(FORCED, created=2)) * 3

    assert verify(save(scrapes, "metrics.txt"), al=2.27).drafts == 20_000


@pytest.mark.parametrize("path", ["n0_decode_w0.out.1", "workers/n1_decode_w1.out", "workers/n1_agg_w0.out.2"])
def test_the_logs_of_relaunched_and_moved_workers_are_read(path):
    save(vllm_line(FORCED), "7/logs/n0_decode_w0.out")
    save(vllm_line(REAL), f"7/logs/{path}")

    assert verify("7", al=2.27).reasons[0].startswith(f"7/logs/{path}:")


def test_many_small_launches_that_cannot_tell_are_not_covered_by_a_real_one():
    pods = [vllm_line([0, 0, 0, 9000])] * 24 + [vllm_line(REAL)]

    assert verify(save(of_pods(PREFIXES["kubectl"], pods), "all.log"), real=True).verdict == "unverified"


@pytest.mark.parametrize(
    ("pod", "verdict"),
    [
        ("dsv4-VllmPrefillWorker-0", "verified"),
        ("chunked-prefill-0", "mismatch"),
        ("prefill-heavy-decode-0", "mismatch"),
    ],
)
def test_only_a_prefill_workers_pod_is_left_out_and_it_is_named(pod, verdict):
    log = save(f"[pod/{pod}/main] {vllm_line(FORCED)}[pod/base-0/main] {vllm_line(REAL)}", "all.log")

    result = verify(log, real=True)

    assert result.verdict == verdict
    assert pod in result.reasons[0]


def test_another_engines_pod_is_found_in_the_thick_of_a_long_log(monkeypatch):
    monkeypatch.setattr(evidence_file, "CHUNK_BYTES", 1 << 21)
    real = f"[pod/a-0/main] {vllm_line(REAL)}" * 7000
    forced = of_pods("[pod/b-{}/main] ", [atom_lines(FORCED)])

    assert verify(save(real + forced + real, "all.log"), real=True).verdict == "mismatch"
