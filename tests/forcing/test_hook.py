"""`hook`, and the launch scripts in runners/ that call it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, job, lengths, save, vllm

ON = {"SYNTHETIC_ACCEPTANCE": "true"}
SOURCE_THE_FUNCTION = f"source '{ROOT}/runners/synthetic_acceptance.sh'"
STAND_IN_SRTCTL = """\
#!/bin/sh
echo "$RUNNER_NAME" > name
cp "${3%:*}" submitted.yaml
"""
"""Keeps the job's name, and the recipe of `srtctl apply -f RECIPE[:SELECTOR]`."""

CARELESS_CALLS = ["{}", "{} || true", "{} | cat", "x=$({})", "trap : TERM; {} | cat", "trap '' TERM; x=$({})"]
"""Ways to call the shell function, which stands at the braces. None of them looks at its exit status."""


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
def test_a_refusal_says_why_and_touches_no_file(run, env, message):
    path = save(job())
    before = path.read_bytes()

    refused = run("hook", path, status=1, **env)

    assert message in refused.stderr
    assert path.read_bytes() == before


def bash(*lines, **variables):
    """Run a script with the stand-in srtctl on its PATH, and return its exit status."""
    srtctl = save(STAND_IN_SRTCTL, "bin/srtctl").absolute()
    srtctl.chmod(0o755)
    env = os.environ | {"PATH": f"{srtctl.parent}:{os.environ['PATH']}", "SYNTHACCEPT": PROGRAM} | variables
    return subprocess.run(["bash", "-c", "\n".join(lines)], env=env, timeout=60).returncode


def launch(call, length):
    """Run a launcher that forces recipe.yaml to a length and submits it. Return its exit status."""
    return bash(
        SOURCE_THE_FUNCTION,
        f"SYNTHETIC_ACCEPTANCE=true SYNTHETIC_ACCEPTANCE_LENGTH={length}",
        call.format("inject_synthetic_acceptance recipe.yaml dynamo-vllm"),
        "srtctl apply -f recipe.yaml",
    )


@pytest.mark.parametrize("call", CARELESS_CALLS)
def test_a_careless_launcher_submits_after_a_good_injection(call):
    save(job())

    assert launch(call, length=2.5) == 0
    assert lengths("submitted.yaml") == {"decode": 2.5}


@pytest.mark.parametrize("call", CARELESS_CALLS)
def test_a_careless_launcher_stops_at_a_failed_injection(call):
    save(job())

    assert launch(call, length=3.5) != 0
    assert not Path("submitted.yaml").exists()
    assert lengths() == {"decode": None}


def test_the_shell_function_starts_no_process_when_idle():
    script = ["set -eu", "PATH=/none", SOURCE_THE_FUNCTION, "inject_synthetic_acceptance x y"]

    assert bash(*script, SYNTHACCEPT="/none", EVAL_ONLY="FALSE") == 0


def test_the_shell_function_ends_the_launcher_if_the_program_is_absent():
    script = [SOURCE_THE_FUNCTION, "inject_synthetic_acceptance x y", "true"]

    assert bash(*script, SYNTHACCEPT="/none", **ON) == 127


def test_the_gb200_launcher_submits_a_copy():
    save({"base": job(), "override_a": {}}, "my recipe.yaml")
    Path("launch").symlink_to(ROOT / "runners/launch_gb200.sh")

    assert bash("./launch 'my recipe.yaml:override_a'", **ON) == 0

    assert lengths("submitted.yaml") == {"base/decode": None, "override_a/decode": 2.27}
    assert lengths("my recipe.yaml") == {"base/decode": None, "override_a/decode": None}
    assert Path("name").read_text() == "my recipe-synthetic\n"


def test_the_python_entry_injects():
    save(job())
    entry = ROOT / "runners/inject_synthetic_acceptance.py"

    assert bash(f"'{sys.executable}' '{entry}' recipe.yaml dynamo-vllm", **ON) == 0
    assert lengths() == {"decode": 2.27}
