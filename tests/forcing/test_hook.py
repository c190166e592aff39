"""`hook`, and the launch scripts in runners/ that call it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, job, lengths, save, vllm

ON = {"SYNTHETIC_ACCEPTANCE": "true"}
AGENTIC_JOB = "IS_AGENTIC=1 SPEC_DECODING=mtp EVAL_ONLY=false MODEL_PREFIX=dsv4 THINKING_MODE=thinking_on"
"""A line that sets an agentic job's variables, and exports none."""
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


def test_the_python_entry_passes_options_on():
    save(job())
    entry = ROOT / "runners/inject_synthetic_acceptance.py"

    assert bash(f"{AGENTIC_JOB} '{sys.executable}' '{entry}' recipe.yaml dynamo-vllm --policy agentic") == 0
    assert lengths() == {"decode": 2.27}


@pytest.mark.parametrize(
    ("settings_folder", "call"),
    [
        ("unused", "inject_synthetic_acceptance a/b/recipe.yaml dynamo-vllm --policy agentic"),
        ("unused", "inject_synthetic_acceptance --policy=agentic a/b/recipe.yaml"),
        (".", "inject_synthetic_acceptance a/b/recipe.yaml"),
        ("a", "inject_synthetic_acceptance a/b/recipe.yaml ''"),
        ("a", 'inject_synthetic_acceptance "$PWD/a/b/recipe.yaml"'),
        ("a", "cd a/b; inject_synthetic_acceptance recipe.yaml"),
        ("a", "ln -s a/b link; cd link; inject_synthetic_acceptance recipe.yaml"),
        ("c", "cd c; inject_synthetic_acceptance ../a/b/recipe.yaml"),
    ],
)
def test_the_shell_function_forces_an_agentic_job_wherever_the_policy_is_set(settings_folder, call):
    save({"policy": "agentic"}, f"{settings_folder}/.synthaccept.yaml")
    path = save(job(), "a/b/recipe.yaml")

    assert bash("set -eu", SOURCE_THE_FUNCTION, AGENTIC_JOB, call) == 0
    assert lengths(path) == {"decode": 2.27}


def test_the_shell_function_stops_an_agentic_launcher_that_lacks_its_variables():
    save({"policy": "agentic"}, ".synthaccept.yaml")
    save(job())

    assert bash(SOURCE_THE_FUNCTION, "inject_synthetic_acceptance recipe.yaml", "true") == 1


def test_the_shell_function_is_idle_for_an_agentic_job_under_the_default_policy():
    save({"policy": "opt-in"}, ".synthaccept.yaml")
    script = ["set -eu", "PATH=/none", SOURCE_THE_FUNCTION, AGENTIC_JOB, "inject_synthetic_acceptance a/x y"]

    assert bash(*script, SYNTHACCEPT="/none") == 0


def test_the_shell_function_takes_a_file_whose_name_begins_with_a_dash():
    save(job(), "-x.yaml")

    assert bash(SOURCE_THE_FUNCTION, "inject_synthetic_acceptance -x.yaml", **ON) == 0
    assert lengths("-x.yaml") == {"decode": 2.27}


def read_overrides(*lines):
    """Run a launcher that reads the printed words into an array, and saves them with a NUL after each."""
    return bash(
        SOURCE_THE_FUNCTION,
        AGENTIC_JOB,
        *lines,
        "mapfile -t words < <(inject_synthetic_acceptance recipe.yaml --policy agentic --print-overrides)",
        """for word in "${words[@]}"; do printf '%s\\0' "$word"; done > words""",
    )


def test_mapfile_reads_each_word_whole():
    save(job(args={"speculative-config": '{"method": "mtp",\n "num_speculative_tokens": 2}'}))
    assignment = f"backend.vllm_config.decode.speculative-config={vllm(al=2.27)['speculative-config']}"

    assert read_overrides() == 0
    assert Path("words").read_text() == f"--set\0{assignment}\0"


def test_mapfile_reads_no_word_if_there_is_nothing_to_do():
    save(job())

    assert read_overrides("IS_AGENTIC=0") == 0
    assert Path("words").read_text() == ""


def test_a_launcher_does_not_go_on_without_its_words():
    save(job(args=vllm(9)))

    assert read_overrides() != 0
    assert not Path("words").exists()


@pytest.mark.parametrize(
    ("settings_folder", "launch_line", "length", "arm"),
    [
        ("unused", "launch --policy agentic", 2.27, "synthetic"),
        (".", "launch", 2.27, "synthetic"),
        ("recipes", "launch", 2.27, "synthetic"),
        (".", "IS_AGENTIC=0 SYNTHETIC_ACCEPTANCE=true launch", None, "stripped"),
        (".", "EVAL_ONLY=true launch", None, "eval"),
        (".", "launch --policy=opt-in", 2, "as-written"),
    ],
)
def test_the_gb200_launcher_follows_the_policy(settings_folder, launch_line, length, arm):
    save({"policy": "agentic"}, f"{settings_folder}/.synthaccept.yaml")
    save(job(args=vllm(al=2)), "recipes/a.yaml")
    Path("bin").mkdir()
    Path("bin/launch").symlink_to(ROOT / "runners/launch_gb200.sh")

    assert bash(f"export {AGENTIC_JOB}", f"{launch_line} recipes/a.yaml") == 0

    assert lengths("submitted.yaml") == {"decode": length}
    assert Path("name").read_text() == f"a-{arm}\n"
    assert not list(Path("recipes").glob(".launch*"))
