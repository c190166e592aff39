"""What the launch lines in a job's log prove, and what they do not."""

import shlex

import pytest
from engine_output import sglang_line, trtllm_metrics, vllm_line, vllm_metrics
from support import SGLANG_LENGTH, TRT_TOKENS, job, save, trtllm, vllm

from synthaccept import verify

FORCED = [0, 7300, 2700, 0]
"""The steps that accepted 0, 1, 2 and 3 drafts, in a run that is forced to 2.27."""


def vllm_command(program, al):
    return f"{program} -sc {shlex.quote(vllm(al=al)['speculative-config'])}"


@pytest.mark.parametrize(
    ("env", "claimed", "verdict"),
    [
        ("", None, "verified"),
        (f"{SGLANG_LENGTH}=2.27", None, "mismatch"),
        (f"{SGLANG_LENGTH}=2.27", 2.27, "verified"),
        (f"{SGLANG_LENGTH}=2.28", 2.27, "mismatch"),
        ("", 2.27, "mismatch"),
    ],
)
@pytest.mark.parametrize("level", ["[INFO]", "| INFO |"], ids=["a real job", "srtctl's mock"])
def test_the_decode_launch_decides_where_there_is_no_shape(launch_lines, env, claimed, verdict, level):
    prefill = launch_lines("prefill", vllm_command("python3 -m dynamo.vllm", al=1.5))
    decode = launch_lines("decode", "python3 -m dynamo.sglang", env, level)
    unreadable = launch_lines("x", "etcd '")
    save(prefill + decode + unreadable, "7/logs/sweep_7.log")
    save(sglang_line(2.27) * 50, "7/logs/n1_decode_w0.out")

    assert verify("7", al=claimed, real=claimed is None).verdict == verdict


def test_a_switch_among_the_arguments_cannot_have_been_inherited(launch_lines):
    save(launch_lines("decode", vllm_command("vllm serve", al=None)), "7/logs/sweep_7.log")
    save(vllm_line(FORCED), "7/logs/n0_decode_w0.out")

    assert verify("7", al=2.27).verdict == "mismatch"


def test_a_worker_that_was_launched_real_is_named_even_without_counts(launch_lines):
    forced = launch_lines("decode", vllm_command("vllm serve", al=2.27))
    real = launch_lines("decode", vllm_command("vllm serve", al=None))
    save(forced + real, "7/logs/sweep_7.log")
    save(vllm_line(FORCED), "7/logs/n0_decode_w0.out")

    verdict = verify("7", al=2.27)

    assert verdict.reasons == ["7/logs/sweep_7.log (decode worker 0): it was launched with no switch"]


def test_a_launch_whose_config_file_is_not_shown_proves_nothing(launch_lines):
    save(launch_lines("decode", "vllm serve m --config engine.yaml"), "7/logs/sweep_7.log")
    save(vllm_line([2100, 7900]), "7/logs/n0_decode_w0.out")

    assert verify("7", real=True).verdict == "unverified"
    assert verify("7", al=1.79).verdict == "verified"


def test_launches_whose_lines_are_mixed_prove_nothing(launch_lines):
    decode = launch_lines("decode", "trtllm-serve", f"{TRT_TOKENS}=1.27")
    prefill = launch_lines("prefill", "trtllm-serve")
    mixed = ""
    for decode_line, prefill_line in zip(decode.splitlines(), prefill.splitlines(), strict=True):
        mixed += f"{decode_line}\n{prefill_line}\n"
    save(mixed, "7/logs/sweep_7.log")
    save(trtllm_metrics(FORCED), "7/logs/metrics.txt")

    assert verify("7", al=2.27).verdict == "verified"


def test_a_launch_with_no_switch_among_its_arguments_verifies_a_job_as_real(launch_lines):
    save(launch_lines("decode", vllm_command("vllm serve", al=None)), "8/logs/sweep_8.log")

    assert verify("8", real=True).verdict == "verified"


def test_a_launch_with_no_switch_proves_nothing_if_the_job_failed(launch_lines):
    launch = launch_lines("decode", vllm_command("vllm serve", al=None))
    save(launch + "✗ Sweep failed (exit code: 1)\n", "8/logs/sweep_8.log")

    assert verify("8", real=True).verdict == "unverified"


def test_a_launch_with_no_switch_proves_nothing_while_the_counters_are_zero(launch_lines):
    save(launch_lines("decode", vllm_command("vllm serve", al=None)), "8/logs/sweep_8.log")
    save(vllm_metrics([0, 0, 0]), "8/logs/metrics.txt")

    verdict = verify("8", real=True)

    assert verdict.verdict == "unverified"
    assert "its counters are still zero" in verdict.reasons


@pytest.mark.parametrize("command", ["trtllm-serve", "python3 -m dynamo.sglang"])
def test_a_launch_alone_does_not_show_that_no_variable_was_inherited(launch_lines, command):
    save(launch_lines("decode", command), "8/logs/sweep_8.log")

    verdict = verify("8", real=True)

    assert verdict.verdict == "unverified"
    assert "may have inherited" in verdict.reasons[-1]


def test_a_launch_and_lines_of_one_whole_length_are_not_verified_as_real(launch_lines):
    save(launch_lines("decode", "python3 -m dynamo.sglang"), "8/logs/sweep_8.log")
    save(sglang_line(3) * 200, "8/logs/n1_decode_w0.out")

    assert verify("8", real=True).verdict == "unverified"


def test_a_switch_in_the_engines_own_file_is_not_missed_in_the_launch(launch_lines):
    save(job("trtllm", trtllm(3) | {"env_overrides": {TRT_TOKENS: "1.27"}}), "8/config.yaml")
    save(launch_lines("decode", "python3 -m dynamo.trtllm --extra-engine-args /logs/e.yaml"), "8/logs/sweep_8.log")

    assert verify("8", al=2.27).verdict == "unverified"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "  \n"])
def test_vllms_arguments_are_read_however_their_line_ends(line_end):
    echo = "non-default args: {'speculative_config': {'rejection_sample_method': 'synthetic'}}"
    log = save(echo + line_end + vllm_line([3000, 3000, 2300, 1700]), "server.log")

    assert verify(log, real=True).verdict == "mismatch"


def test_a_contradiction_is_the_first_reason_even_before_any_draft_is_counted():
    echo = "non-default args: {'speculative_config': {'rejection_sample_method': 'synthetic'}}\n"
    log = save(f"[pod/prefill-0/main] {echo}[pod/decode-0/main] {echo}", "all.log")

    assert verify(log, real=True).reasons == [
        "all.log: it was launched with the switch on",
        "all.log (pod/prefill-0/main): it was left out, as a prefill worker",
    ]
