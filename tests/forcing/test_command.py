import json
import os
import signal
import subprocess
import sys

import pytest
from support import PROGRAM, ROOT, SGLANG_LENGTH, TRT_TOKENS, job, load, save, trtllm, vllm

REAL, FORCED = (vllm(al=al)["speculative-config"] for al in (None, 2.27))
SERVER = """\
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(42))
print(json.dumps([os.getpid(), sys.argv[1:], dict(os.environ)]), flush=True)
time.sleep(float(os.environ["LIFE"]))
sys.exit(7)
"""
DRAFTS = ["--speculative-algo", "EAGLE", "--speculative-num-steps=2", "a b; $c"]


def start(*args, **env):
    save(f"#!{sys.executable}\n{SERVER}", "sglang").chmod(0o755)
    command = [PROGRAM, "exec", "--model", "dsv4", "--", "./sglang", "serve", *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"LIFE": "0"} | env)


def test_it_becomes_the_server():
    with start(*DRAFTS, LIFE="60") as process:
        pid, args, env = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGTERM)
    assert (pid, args, env[SGLANG_LENGTH], process.returncode) == (process.pid, ["serve", *DRAFTS], "2.27", 42)


def test_an_evaluation_loses_an_inherited_switch():
    with start(*DRAFTS, EVAL_ONLY="true", **{SGLANG_LENGTH: "3"}) as process:
        assert SGLANG_LENGTH not in json.load(process.stdout)[2]
    assert process.returncode == 7


def test_a_server_that_does_not_speculate_never_starts():
    with start("--port", "1") as process:
        assert process.stdout.read() == ""
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([f"--speculative_config={REAL}"], [f"--speculative_config={FORCED}"]),
        (["-sc", "{}", "-sc", REAL], ["-sc", "{}", "-sc", FORCED]),
        (
            ["-sc.num_speculative_tokens=2"],
            [
                "-sc.num_speculative_tokens=2",
                "-sc.rejection_sample_method",
                "synthetic",
                "-sc.synthetic_acceptance_length",
                "2.27",
            ],
        ),
        (
            ["--spec-tokens", "2"],
            [
                "--spec-tokens",
                "2",
                "--speculative-config",
                '{"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}',
            ],
        ),
    ],
)
def test_vllms_spellings_behind_a_wrapper(run, before, after):
    head = ["srun", "--nodes=1", "/opt/bin/vllm", "serve", "deepseek-ai/DeepSeek-V4-Pro"]
    assert json.loads(run("exec", "--print", "--", *head, *before).stdout)["argv"] == head + after
    assert json.loads(run("exec", "--print", "--real", "--", *head, *after).stdout)["argv"] == head + before


def test_config_files_are_read_and_not_edited(run):
    save(trtllm(3), "engine.yaml")
    printed = run("exec", "--print", "--", "trtllm-serve", "dsv4", "--extra_llm_api_options", "engine.yaml").stdout
    assert json.loads(printed)["env"] == {TRT_TOKENS: "1.49"}
    save({"model": "dsv4", "speculative-config": json.loads(REAL)}, "vllm.yaml")
    printed = run("exec", "--print", "--framework", "vllm", "--", "./start", "--config=vllm.yaml").stdout
    assert json.loads(printed)["argv"][2:] == ["--speculative-config", FORCED]
    printed = run("exec", "--print", "--real", "--framework=vllm", "--", *json.loads(printed)["argv"]).stdout
    assert json.loads(printed)["argv"] == ["./start", "--config=vllm.yaml"]
    assert load("vllm.yaml")["speculative-config"] == json.loads(REAL)
    save({"speculative-config.rejection_sample_method": "synthetic"}, "vllm.yaml")
    assert "remove it there" in run("exec", "--real", "--", "vllm", "serve", "--config=vllm.yaml", status=1).stderr


def test_print_shows_what_is_removed(run):
    printed = run("exec", "--real", "--print", "--", "sglang", "serve", **{SGLANG_LENGTH: "2"}).stdout
    assert json.loads(printed)["env"] == {SGLANG_LENGTH: None}


@pytest.mark.parametrize("flag", ["--is-prefill-worker", '--kv-transfer-config={"kv_role":"kv_producer"}'])
def test_a_prefill_server_too_short_for_the_length_stays_real(run, flag):
    words = ["vllm", "serve", flag, "-sc", REAL]
    assert json.loads(run("exec", "--al", "3.5", "--print", "--", *words).stdout)["argv"] == words


def test_refusals(run):
    assert "name its engine with --framework" in run("exec", "--", "sleep", "1", status=1).stderr
    assert "RUN_EVAL" in run("exec", "--", "vllm", "serve", "dsv4", "-sc", REAL, status=1, RUN_EVAL="1").stderr
    run("exec", "--real", "--al", "2", "--", "vllm", "serve", status=2)
    absent = subprocess.run([PROGRAM, "exec", "--real", "--", "./vllm", "serve"], capture_output=True, text=True)
    assert (absent.returncode, absent.stderr) == (1, "error: cannot start ./vllm: No such file or directory\n")


TOY = (ROOT / "docs/engines.md").read_text().partition("```python\n")[2].partition("```")[0]


@pytest.mark.install
def test_an_injector_from_another_package():
    save(TOY, "toy/toy.py")
    save(
        '[project]\nname = "toy"\nversion = "1"\n[project.entry-points."synthaccept.injectors"]\ntoy = "toy:Toy"\n',
        "toy/pyproject.toml",
    )
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", "site", "./toy"], check=True)
    env = os.environ | {"PYTHONPATH": "site"}
    subprocess.run([PROGRAM, "inject", save(job("toy", {"drafts": 2}))], env=env, check=True)
    assert load()["backend"]["decode_environment"] == {"TOY_AL": "2.27"}
    printed = subprocess.check_output([PROGRAM, "exec", "--print", "--", "toy", "serve", "dsv4", "--drafts=3"], env=env)
    assert json.loads(printed)["env"] == {"TOY_AL": "2.49"}
    subprocess.run([PROGRAM, "strip", "recipe.yaml"], env=env, check=True)
    assert load() == job("toy", {"drafts": 2})


def test_wrappers_that_would_undo_the_switch(run):
    server = ["sglang", "serve", "--tp", "8", "dsv4", *DRAFTS]
    assert "that would win" in run("exec", "--print", "--", "env", f"{SGLANG_LENGTH}=3", *server, status=1).stderr
    script = ["bash", "-c", f"vllm serve -sc '{FORCED}'"]
    assert "that would win" in run("exec", "--print", "--real", "--framework=vllm", "--", *script, status=1).stderr
    assert "`--export=NONE` may not pass" in run("exec", "--print", "--", "srun", "--export=NONE", *server).stderr
    assert "`env -u` may not pass" in run("exec", "--print", "--", "env", "-u", SGLANG_LENGTH, *server).stderr
    assert "warning" not in run("exec", "--print", "--", "srun", "--export=ALL", *server).stderr


def test_the_model_after_a_flag_that_takes_no_value(run):
    assert "2.27" in run("exec", "--print", "--", "vllm", "serve", "--trust-remote-code", "dsv4", "-sc", REAL).stdout


def test_dynamos_dotted_flags_beat_tensorrt_llms_file(run):
    words = ["python", "-m", "dynamo.trtllm", "--model=dsv4", f"--extra-engine-args={save(trtllm(3))}"]
    printed = run("exec", "--print", "--", *words, "--trtllm.speculative_config.max_draft_len", "1").stdout
    assert json.loads(printed)["env"] == {TRT_TOKENS: "0.79"}
