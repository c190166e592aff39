import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, job, lengths, save, vllm

ON = {"SYNTHETIC_ACCEPTANCE": "true"}
SOURCE = f"source '{ROOT}/runners/synthetic_acceptance.sh'"


@pytest.mark.parametrize(
    ("content", "env", "length"),
    [
        (job(), {}, None),
        (job(), {"SYNTHETIC_ACCEPTANCE": "Off", "SYNTHETIC_ACCEPTANCE_LENGTH": "2"}, None),
        (job(), {"SYNTHETIC_ACCEPTANCE": "YES", "SYNTHETIC_ACCEPTANCE_LENGTH": "", "MODEL_PREFIX": ""}, 2.27),
        (job(), ON | {"SYNTHETIC_ACCEPTANCE_LENGTH": "2.5", "FRAMEWORK": "dynamo-vllm", "RUN_EVAL": "false"}, 2.5),
        (job(model="x"), ON | {"MODEL_PREFIX": "dsv4", "THINKING_MODE": "thinking_off"}, 2.61),
        (job(args=vllm(None)), ON | {"NUM_SPEC_TOKENS": "3"}, 2.49),
        (job(args=vllm(al=2)), {"EVAL_ONLY": "true", "SYNTHETIC_ACCEPTANCE": "what", "RUN_EVAL": "true"}, None),
    ],
)
def test_the_environment_drives_the_hook(run, content, env, length):
    run("hook", save(content), **env)
    assert lengths() == {"decode": length}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"SYNTHETIC_ACCEPTANCE": "2.27"}, "neither true nor false"),
        (ON | {"RUN_EVAL": "true"}, "the evaluation would use the forced server"),
        (ON | {"NUM_SPEC_TOKENS": "3"}, "contradicts the file"),
        (ON | {"NUM_SPEC_TOKENS": "two"}, "a whole number"),
        (ON | {"MODEL_PREFIX": "x"}, "name the model with MODEL_PREFIX"),
        (ON | {"THINKING_MODE": "deep"}, "use on or off"),
        (ON | {"FRAMEWORK": "trt"}, "but the worker runs vllm"),
    ],
)
def test_refusals(run, env, message):
    before = save(job()).read_bytes()
    assert message in run("hook", "recipe.yaml", status=1, **env).stderr
    assert Path("recipe.yaml").read_bytes() == before


def bash(script, **env):
    save('#!/bin/sh\necho "$RUNNER_NAME" > name\ncp "${3%:*}" submitted.yaml\n', "bin/srtctl").chmod(0o755)
    env = os.environ | {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}", "SYNTHACCEPT": PROGRAM} | env
    return subprocess.run(["bash", "-c", script], env=env, timeout=60).returncode


@pytest.mark.parametrize(
    "call", ["{}", "{} || true", "{} | cat", "x=$({})", "trap : TERM; {} | cat", "trap '' TERM; x=$({})"]
)
@pytest.mark.parametrize(("length", "launched"), [("2.5", True), ("3.5", False)])
def test_a_careless_launcher_stops_at_a_failed_injection(call, length, launched):
    save(job())
    hook = call.format("inject_synthetic_acceptance recipe.yaml dynamo-vllm")
    status = bash(
        f"{SOURCE}\nSYNTHETIC_ACCEPTANCE=true SYNTHETIC_ACCEPTANCE_LENGTH={length}\n{hook}\nsrtctl apply -f recipe.yaml"
    )
    assert (status == 0, Path("submitted.yaml").exists()) == (launched, launched)
    assert lengths() == {"decode": 2.5 if launched else None}


def test_the_shell_function_starts_no_process_when_idle():
    assert (
        bash(f"set -eu; PATH=/none; {SOURCE}; inject_synthetic_acceptance x y", SYNTHACCEPT="/none", EVAL_ONLY="FALSE")
        == 0
    )
    assert bash(f"{SOURCE}; inject_synthetic_acceptance x y; true", SYNTHACCEPT="/none", **ON) == 127


def test_the_gb200_launcher_submits_a_copy():
    save({"base": job(), "override_a": {}}, "my recipe.yaml")
    Path("launch").symlink_to(ROOT / "runners/launch_gb200.sh")
    assert bash("./launch 'my recipe.yaml:override_a'", **ON) == 0
    assert lengths("submitted.yaml") == {"base/decode": None, "override_a/decode": 2.27}
    assert set(lengths("my recipe.yaml").values()) == {None} and Path("name").read_text() == "my recipe-synthetic\n"


def test_the_python_entry():
    assert (
        bash(f"'{sys.executable}' '{ROOT}/runners/inject_synthetic_acceptance.py' {save(job())} dynamo-vllm", **ON) == 0
    )
    assert lengths() == {"decode": 2.27}
