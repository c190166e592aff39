"""Each mention of a switch belongs to a worker, is dormant, or is reported at its line."""

import json

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, job, load, master, save, sglang, vllm

from synthaccept import check

FORCED_JSON = vllm(al=2.9)["speculative-config"]
SET = f"{SGLANG_LENGTH}=3"

UNREAD_LINES = [
    SET,
    f"export {SET}",
    f"\texport {SGLANG_LENGTH}=$AL",
    f": ${{{SGLANG_LENGTH}:=3}}",
    f"APPTAINERENV_{SET} apptainer run image",
    f"docker run -e{SET} image",
    f"docker run -e {SGLANG_LENGTH} image",
    f"#SBATCH --export=ALL,{SET}",
    f"echo '#' && export {SET}",
    f"echo {SET} >> server.env",
    f'printf "A=1\\n{SET}"',
    f'echo "{SGLANG_LENGTH}=${{{SGLANG_LENGTH}:-2.5}}" >> "$GITHUB_ENV"',
    f'export {SGLANG_LENGTH}=0"$FRACTION"',
    f"echo can\\'t ' #'; export {SET}",
    f"ENV {TRT_TOKENS} 2",
    f"CONFIG={json.dumps(FORCED_JSON)}",
    "start --speculative.synthetic-acceptance-length 2",
    "ARGS+=(--spec-decode-acceptance-rate 0.5)",
]
DORMANT_LINES = [
    f"# export {SET}",
    f"start  # with {SET}",
    f"export {SGLANG_LENGTH}=-1",
    f"export {TRT_TOKENS}=0",
    f"unset {SGLANG_LENGTH}",
    f"env -u {SGLANG_LENGTH} start",
    f'if [ -n "${{{SGLANG_LENGTH}}}" ]; then exit 1; fi',
    f'echo "{SGLANG_LENGTH}=${SGLANG_LENGTH}"',
    f"sed -i '/{SGLANG_LENGTH}/d' recipe.yaml",
    f"MY_{SET}",
    """vllm serve m -sc '{"rejection_sample_method": "block", "synthetic_acceptance_length": null}'""",
    f"export {SET}  # synthaccept: ignore[unread-switch]",
]


def places(path):
    return [(finding.rule, finding.file, finding.line) for finding in check(path).findings]


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("first_line", ["set -e", "unset X", "echo $", "echo a"])
@pytest.mark.parametrize("line", UNREAD_LINES)
def test_a_switch_in_a_script_is_reported_at_its_line(line, first_line, line_break):
    path = save(f"{first_line}{line_break}{line}{line_break}", "start.sh")

    assert places(path) == [("unread-switch", "start.sh", 2)]
    assert {doubt.place.line for doubt in check(path).cannot_tell} == {2}


@pytest.mark.parametrize("line", DORMANT_LINES)
def test_a_mention_that_forces_nothing_is_not_reported(line):
    result = check(save(f"set -e\n{line}\n", "start.sh"))

    assert result.findings == []
    assert result.cannot_tell == []


SEARCHED = {
    "values.yml": f"env: {{{SGLANG_LENGTH}: '3'}}",
    "chart/deployment.yaml.j2": f"{{{{ x }}}}: {SET}",
    "job.json": json.dumps({"env": {SGLANG_LENGTH: "3"}}),
    "with-comments.json": f'{{"{SGLANG_LENGTH}": "3"}} // forced',
    "job.toml": f'{SGLANG_LENGTH} = "3"',
    "start.sh": SET,
    "job.sbatch": SET,
    "job.slurm": SET,
    "bin/start": f"#!/usr/bin/env bash\n{SET}",
    "run_dsv4.1": f"#!/bin/bash\n{SET}",
    "Dockerfile": f"ENV {SET}",
    "Dockerfile.rocm": f"ENV {SET}",
    ".env": SET,
    "forced.env": SET,
    ".github/workflows/bench.yml": f"env: {{{SGLANG_LENGTH}: '3'}}",
}
NOT_SEARCHED = {
    "README.md": SET,
    "server.log": SET,
    "launch.py": f"os.environ['{SGLANG_LENGTH}'] = '3'",
    "bin/tool": f"#!/usr/bin/env python\n{SET}",
    "result.json": json.dumps({"output_throughput": 1.5, "env": {SGLANG_LENGTH: "3"}}),
    ".git/hook.sh": SET,
}


@pytest.mark.parametrize("name", SEARCHED)
def test_a_folder_is_searched_wherever_a_server_can_start(name):
    save(SEARCHED[name], name)

    (finding,) = check(".").findings

    assert (finding.rule, finding.severity, finding.file) == ("unread-switch", "warning", name)


@pytest.mark.parametrize("name", NOT_SEARCHED)
def test_prose_logs_results_and_source_are_not_searched(name):
    save(NOT_SEARCHED[name], name)

    assert check(".").findings == []


def test_yaml_that_cannot_be_parsed_is_still_searched():
    path = save(f"env: [\n{SGLANG_LENGTH}: '3'\n}}")

    assert {rule for rule, _file, _line in places(path)} == {"invalid-yaml", "unread-switch"}


def test_a_helm_template_is_searched_and_is_no_error():
    path = save(f"env:\n  {{{{- if .Values.forced }}}}\n  {SGLANG_LENGTH}: '3'\n", "deployment.yaml")

    assert places(path) == [("unread-switch", "deployment.yaml", 3)]


RECIPES_WITH_AN_UNREAD_SWITCH = {
    "in a setup command": job("sglang", sglang(), setup=f"export {SET}"),
    "in the frontend's variables": job("sglang", sglang(), frontend={"env": {SGLANG_LENGTH: "3"}}),
    "in srun's options": job("sglang", sglang(), srun_options={"export": f"ALL,{SET}"}),
    "in another variable": job(env={"MORE_ARGS": f"-sc {FORCED_JSON}"}),
}


@pytest.mark.parametrize("name", RECIPES_WITH_AN_UNREAD_SWITCH)
@pytest.mark.parametrize("command", [["inject"], ["strip"], ["sweep", "plan", "-o", "run"]], ids=" ".join)
def test_no_command_leaves_an_unread_switch_behind(run, tmp_path, name, command):
    path = save(RECIPES_WITH_AN_UNREAD_SWITCH[name])
    original = path.read_text()
    ((_rule, _file, line),) = places(path)

    refused = run(*command, path, status=1)

    assert f"recipe.yaml:{line}" in refused.stderr
    assert path.read_text() == original
    assert not (tmp_path / "run").exists()


def test_pair_refuses_a_recipe_with_an_unread_switch(run):
    save(RECIPES_WITH_AN_UNREAD_SWITCH["in a setup command"])
    path = save(master(["CONFIG_FILE=recipe.yaml"], key="key"), "master.yaml")

    assert SGLANG_LENGTH in run("pair", path, "key", status=1).stderr


def test_a_comment_excuses_a_mention_for_edits_too(run):
    path = save(job("sglang", sglang()))
    save(f"{path.read_text()}note: compare with {SET}  # synthaccept: ignore[unread-switch]\n")

    run("inject", path)

    assert load(path)["backend"]["decode_environment"][SGLANG_LENGTH] == "2.27"


def test_inject_warns_of_a_command_that_unsets_the_switch(run):
    path = save(job("sglang", sglang(), setup=f"unset {SGLANG_LENGTH}"))

    assert "may undo the forcing" in run("inject", path).stderr


def test_a_config_file_that_a_recipe_names_is_not_taken_for_no_speculation(run):
    refused = run("inject", save(job(args={"config": "/configs/engine.yaml"})), status=1)

    assert "the config file /configs/engine.yaml is not followed" in refused.stderr
    assert "no worker speculates" not in refused.stderr
