"""Compose files. The tests that are marked `compose` ask the real Docker Compose what an edited file means."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, SGLANG_LENGTH, TRT_TOKENS, load, save, vllm

from synthaccept import check, inject, strip

EXAMPLES = ROOT / "tests/formats/compose/examples"
COMPOSE = ROOT / ".tools/bin/docker-compose"

SGLANG = "sglang serve dsv4 --speculative-algorithm EAGLE --speculative-num-steps 2"
SGLANG_SWITCH = {SGLANG_LENGTH: "2.27", "SGLANG_SIMULATE_ACC_METHOD": "match-expected"}
NEW_VARIABLES = {
    "listed.yaml": SGLANG_SWITCH | {"SGLANG_SIMULATE_ACC_TOKEN_MODE": "real-draft-token"},
    "anchors.yaml": SGLANG_SWITCH,
    "configs.yaml": {TRT_TOKENS: "1.27"},
}

for_every_example = pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.iterdir()))


def example(name):
    return Path(shutil.copy(EXAMPLES / name, "compose.yaml"))


def save_service(**fields):
    return save({"services": {"server": {"image": "engine", "command": SGLANG} | fields}}, "compose.yaml")


def as_compose_reads(path):
    printed = subprocess.check_output([COMPOSE, "-p", "test", "-f", path, "config", "--format", "json"], timeout=60)
    return json.loads(printed)["services"]


@for_every_example
def test_an_example_is_forced_to_the_reference_value(name):
    path = example(name)

    (change,) = inject(path).changes

    assert (change.variant, change.acceptance_length) == ("server", 2.27)
    assert check(path).findings == []


@for_every_example
def test_stripping_gives_back_the_original_bytes(name):
    path = example(name)
    inject(path)

    strip(path)

    assert path.read_bytes() == (EXAMPLES / name).read_bytes()


@pytest.mark.compose
@pytest.mark.parametrize("name", NEW_VARIABLES)
def test_compose_sees_new_variables_and_nothing_else(name):
    path = example(name)
    expected = as_compose_reads(path)
    expected["server"]["environment"] = expected["server"].get("environment", {}) | NEW_VARIABLES[name]

    inject(path)

    assert as_compose_reads(path) == expected


@pytest.mark.compose
def test_compose_sees_the_forced_json_as_one_word():
    path = example("vllm.yaml")
    expected = as_compose_reads(path)
    expected["server"]["command"][-1] = vllm(al=2.27)["speculative-config"]

    inject(path)

    assert as_compose_reads(path) == expected


@pytest.mark.compose
def test_compose_sees_the_forced_json_within_a_script():
    path = example("shell.yaml")

    inject(path)

    _shell, _option, script = as_compose_reads(path)["server"]["command"]
    assert json.loads(shlex.split(script)[-1]) == json.loads(vllm(al=2.27)["speculative-config"])


@pytest.mark.compose
def test_compose_and_check_agree_on_a_value_from_the_env_file():
    save("AL='2.9' # for now\n", ".env")
    path = save_service(environment={SGLANG_LENGTH: "${AL:-2.27}"})

    (finding,) = check(path).findings

    assert as_compose_reads(path)["server"]["environment"][SGLANG_LENGTH] == "2.9"
    assert "2.9 is not the reference value" in finding.message


def test_a_default_is_judged_but_not_trusted():
    result = check(save_service(environment={SGLANG_LENGTH: "${AL:-2.27}"}))

    assert result.findings == []
    assert "unless the shell that runs Compose sets it" in result.cannot_tell[0].reason


@pytest.mark.parametrize("environment", [[SGLANG_LENGTH], {SGLANG_LENGTH: None}, {SGLANG_LENGTH: "${AL}"}])
def test_a_value_from_the_shell_that_runs_compose_is_unread(environment):
    (finding,) = check(save_service(environment=environment)).findings

    assert finding.rule == "unread-switch"


def test_a_bare_number_is_a_string_to_compose():
    assert check(save_service(environment={SGLANG_LENGTH: 2.27})).findings == []


def test_a_switch_in_an_env_file_stops_strip(run):
    save(f"HF_HOME=/cache\n{SGLANG_LENGTH}=3\n", "server.vars")

    refused = run("strip", save_service(env_file="server.vars"), status=1)

    assert "server.vars:2" in refused.stderr


def test_a_switch_in_a_mounted_script_stops_strip(run):
    save(f"export {SGLANG_LENGTH}=3\n{SGLANG}\n", "scripts/start.sh")

    refused = run("strip", save_service(command="bash /app/start.sh", volumes=["./scripts:/app:ro"]), status=1)

    assert "scripts/start.sh:1" in refused.stderr


def test_a_mounted_config_file_gives_the_draft_length():
    save(vllm(3), "engine.yaml")
    path = save_service(command="vllm serve dsv4 --config /etc/e.yaml", volumes=["./engine.yaml:/etc/e.yaml"])

    inject(path)

    command = load(path)["services"]["server"]["command"]
    assert shlex.split(command)[-1] == vllm(3, al=2.49)["speculative-config"]


def test_a_switch_in_a_mounted_config_file_is_overridden_by_a_flag():
    save(vllm(3, al=2.49), "engine.yaml")
    path = save_service(command="vllm serve dsv4 --config /etc/e.yaml", volumes=["./engine.yaml:/etc/e.yaml"])

    strip(path)

    command = load(path)["services"]["server"]["command"]
    assert shlex.split(command)[-1] == vllm(3)["speculative-config"]


def test_a_service_that_extends_another_is_not_said_to_be_without_speculation(run):
    path = save_service(command="sglang serve dsv4", extends={"file": "base.yaml", "service": "base"})

    assert "what the service extends is not followed" in run("inject", path, status=1).stderr


def test_composes_own_tags_are_kept():
    text = f"services:\n  server:\n    ports: !reset []\n    command: !override {SGLANG}\n"
    path = save(text, "compose.override.yaml")

    inject(path)
    strip(path)

    assert path.read_text() == text


def test_a_switch_behind_an_anchor_is_judged_and_stripped():
    text = f"x-env: &env\n  A: 1\n  {SGLANG_LENGTH}: 2.9\nservices:\n  a: {{command: {SGLANG}, environment: *env}}\n"
    path = save(text, "compose.yaml")

    (finding,) = check(path).findings
    strip(path)

    assert (finding.rule, finding.line) == ("al-not-reference", 3)
    assert path.read_text() == text.replace(f"  {SGLANG_LENGTH}: 2.9\n", "")
