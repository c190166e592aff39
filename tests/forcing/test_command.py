"""`exec` starts a server with its switch set or removed."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import PROGRAM, SGLANG_LENGTH, TRT_TOKENS, load, save, trtllm, vllm

REAL = vllm()["speculative-config"]
FORCED = vllm(al=2.27)["speculative-config"]
DRAFTS = ["--speculative-algo", "EAGLE", "--speculative-num-steps=2", "a b; $c"]
SGLANG_SERVER = ["sglang", "serve", "--tp", "8", "dsv4", *DRAFTS]

STAND_IN = """\
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
print(json.dumps({"pid": os.getpid(), "args": sys.argv[1:], "env": dict(os.environ)}), flush=True)
time.sleep(float(os.environ["LIFE"]))
sys.exit(7)
"""
"""A server that says how it was started. It exits with 42 on SIGTERM, or with 7 after LIFE seconds."""


def start_stand_in(*args, **env):
    save(f"#!{sys.executable}\n{STAND_IN}", "sglang").chmod(0o755)
    command = [PROGRAM, "exec", "--model", "dsv4", "--", "./sglang", "serve", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"LIFE": "0"} | env)


@pytest.fixture
def printed(run_json):
    """Returns what `exec --print` would start."""

    def invoke(*words, **env):
        return run_json("exec", "--print", *words, **env)

    return invoke


def test_it_becomes_the_server():
    with start_stand_in(*DRAFTS, LIFE="60") as process:
        server = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGTERM)

    assert server["pid"] == process.pid
    assert server["args"] == ["serve", *DRAFTS]
    assert server["env"][SGLANG_LENGTH] == "2.27"
    assert process.returncode == 42


def test_an_evaluation_loses_an_inherited_switch():
    with start_stand_in(*DRAFTS, EVAL_ONLY="true", **{SGLANG_LENGTH: "3"}) as process:
        server = json.load(process.stdout)

    assert SGLANG_LENGTH not in server["env"]
    assert process.returncode == 7


def test_a_server_that_does_not_speculate_never_starts():
    with start_stand_in("--port", "1") as process:
        output = process.stdout.read()

    assert output == ""
    assert process.returncode == 1


DOTTED_SWITCH = ["-sc.rejection_sample_method", "synthetic", "-sc.synthetic_acceptance_length", "2.27"]
JSON_SWITCH = ["--speculative-config", '{"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}']


@pytest.mark.parametrize(
    ("real", "forced"),
    [
        ([f"--speculative_config={REAL}"], [f"--speculative_config={FORCED}"]),
        (["-sc", "{}", "-sc", REAL], ["-sc", "{}", "-sc", FORCED]),
        (["-sc.num_speculative_tokens=2"], ["-sc.num_speculative_tokens=2", *DOTTED_SWITCH]),
        (["--spec-tokens", "2"], ["--spec-tokens", "2", *JSON_SWITCH]),
    ],
)
def test_vllms_spellings_behind_a_wrapper(printed, real, forced):
    server = ["srun", "--nodes=1", "/opt/bin/vllm", "serve", "deepseek-ai/DeepSeek-V4-Pro"]

    assert printed("--", *server, *real)["argv"] == server + forced
    assert printed("--real", "--", *server, *forced)["argv"] == server + real


def test_the_draft_length_can_come_from_a_config_file(printed):
    save(trtllm(3), "engine.yaml")

    launch = printed("--", "trtllm-serve", "dsv4", "--extra_llm_api_options", "engine.yaml")

    assert launch["env"] == {TRT_TOKENS: "1.49"}


def test_a_config_file_is_overridden_by_a_flag_and_not_edited(printed):
    config = {"model": "dsv4", "speculative-config": json.loads(REAL)}
    save(config, "vllm.yaml")
    server = ["./start", "--config", "vllm.yaml"]

    forced = printed("--framework", "vllm", "--", *server)["argv"]
    real_again = printed("--real", "--framework=vllm", "--", *forced)["argv"]

    assert forced == [*server, "--speculative-config", FORCED]
    assert real_again == server
    assert load("vllm.yaml") == config


def test_a_switch_in_a_config_file_cannot_be_removed(run):
    save({"speculative-config.rejection_sample_method": "synthetic"}, "vllm.yaml")

    refused = run("exec", "--real", "--", "vllm", "serve", "--config", "vllm.yaml", status=1)

    assert "remove it there" in refused.stderr


def test_dynamos_dotted_flags_beat_tensorrt_llms_file(printed):
    save(trtllm(3), "engine.yaml")
    server = ["python", "-m", "dynamo.trtllm", "--model=dsv4", "--extra-engine-args=engine.yaml"]

    launch = printed("--", *server, "--trtllm.speculative_config.max_draft_len", "1")

    assert launch["env"] == {TRT_TOKENS: "0.79"}


def test_print_shows_what_is_removed(printed):
    launch = printed("--real", "--", "sglang", "serve", **{SGLANG_LENGTH: "2"})

    assert launch["env"] == {SGLANG_LENGTH: None}


@pytest.mark.parametrize("flag", ["--is-prefill-worker", '--kv-transfer-config={"kv_role":"kv_producer"}'])
def test_a_prefill_server_too_short_for_the_length_stays_real(printed, flag):
    server = ["vllm", "serve", flag, "-sc", REAL]

    assert printed("--al", "3.5", "--", *server)["argv"] == server


def test_the_model_can_follow_a_flag_that_takes_no_value(printed):
    launch = printed("--", "vllm", "serve", "--trust-remote-code", "dsv4", "-sc", REAL)

    assert launch["argv"][-1] == FORCED


def test_an_unknown_command_is_refused(run):
    refused = run("exec", "--", "sleep", "1", status=1)

    assert "name its engine with --framework" in refused.stderr


def test_an_evaluation_on_the_forced_server_is_refused(run):
    refused = run("exec", "--", "vllm", "serve", "dsv4", "-sc", REAL, status=1, RUN_EVAL="1")

    assert "RUN_EVAL" in refused.stderr


def test_real_and_a_length_exclude_each_other(run):
    refused = run("exec", "--real", "--al", "2", "--", "vllm", "serve", status=2)

    assert "--real" in refused.stderr


def test_a_program_that_is_absent_is_named():
    done = subprocess.run([PROGRAM, "exec", "--real", "--", "./vllm", "serve"], capture_output=True, text=True)

    assert done.returncode == 1
    assert done.stderr == "error: cannot start ./vllm: No such file or directory\n"


@pytest.mark.parametrize(
    "words",
    [
        ["--", "env", f"{SGLANG_LENGTH}=3", *SGLANG_SERVER],
        ["--real", "--framework=vllm", "--", "bash", "-c", f"vllm serve -sc '{FORCED}'"],
    ],
)
def test_a_wrapper_that_sets_a_switch_itself_is_refused(run, words):
    assert "that would win" in run("exec", "--print", *words, status=1).stderr
