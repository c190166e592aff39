"""Five commands read a launcher's variables, and must agree on what they ask for."""

import json
from pathlib import Path

import pytest
from support import job, lengths, master, save, vllm

from synthaccept import check

REFUSED = "refused"

# The recipe's k, the variables besides the opt-in, and the length that results. The figures are InferenceX's.
CASES = {
    "nothing else": (2, {}, 2.27),
    "empty variables": (2, {"THINKING_MODE": "", "NUM_SPEC_TOKENS": " ", "MODEL_PREFIX": ""}, 2.27),
    "thinking off": (2, {"THINKING_MODE": "thinking_off"}, 2.61),
    "a k that agrees": (2, {"NUM_SPEC_TOKENS": "2"}, 2.27),
    "a k that the recipe lacks": (None, {"NUM_SPEC_TOKENS": "3"}, 2.49),
    "no k at all": (None, {}, REFUSED),
    "a k that contradicts": (2, {"NUM_SPEC_TOKENS": "3"}, REFUSED),
    "a k that is no number": (2, {"NUM_SPEC_TOKENS": "two"}, REFUSED),
    "the only k is no number": (None, {"NUM_SPEC_TOKENS": "two"}, REFUSED),
    "an unknown thinking mode": (2, {"THINKING_MODE": "deep"}, REFUSED),
}


def settings(variables):
    return [f"{name}={value}" for name, value in variables.items()] + ["CONFIG_FILE=recipe.yaml"]


def save_master(variables):
    opted_in = master(settings({"SYNTHETIC_ACCEPTANCE": "true"} | variables), key="key")
    return save(opted_in, "master.yaml")


def server(k):
    return ["vllm", "serve", "deepseek-v4-pro", "-sc", vllm(k)["speculative-config"]]


def by_hook(run, k, variables):
    result = run("hook", "recipe.yaml", status=None, SYNTHETIC_ACCEPTANCE="true", **variables)
    return REFUSED if result.exit_code else lengths()["decode"]


def by_exec(run, k, variables):
    result = run("exec", "--print", "--", *server(k), status=None, **variables)
    if result.exit_code:
        return REFUSED
    config = json.loads(result.stdout)["argv"][-1]
    return json.loads(config).get("synthetic_acceptance_length")


def by_pair(run, k, variables):
    result = run("pair", save_master(variables), "key", "--json", status=None)
    return REFUSED if result.exit_code else json.loads(result.stdout)["changes"][0]["acceptance_length"]


def by_plan(run, k, variables):
    result = run("sweep", "plan", f"{save_master(variables)}:key", "-o", "run", "--json", status=None)
    if result.exit_code:
        return REFUSED
    _real, forced = json.loads(result.stdout)["jobs"]
    return lengths(forced["recipe"])["decode"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("force", [by_hook, by_exec, by_pair, by_plan])
def test_each_command_gives_the_same_length(run, force, case):
    k, variables, expected = CASES[case]
    save(job(args=vllm(k)))

    assert force(run, k, variables) == expected


@pytest.mark.parametrize("case", CASES)
def test_check_fails_exactly_where_the_launch_would(case):
    k, variables, expected = CASES[case]
    save(job(args=vllm(k)))

    assert check(save_master(variables)).failed == (expected == REFUSED)


@pytest.mark.parametrize("variables", [{"EVAL_ONLY": "true"}, {"RUN_EVAL": "maybe"}, {"FRAMEWORK": "sglang"}])
def test_a_cell_that_the_hook_would_not_force_is_caught_beforehand(run, variables):
    save(job())

    assert check(save_master(variables)).failed
    assert by_pair(run, 2, variables) == REFUSED
    assert by_hook(run, 2, variables) in (None, REFUSED)


def test_check_holds_a_length_against_the_cells_k():
    save(job(args=vllm(None)))
    path = save_master({"NUM_SPEC_TOKENS": "3", "SYNTHETIC_ACCEPTANCE_LENGTH": "2.27"})

    (error,) = [finding for finding in check(path).findings if finding.severity == "error"]

    assert "the right one is 2.49" in error.message


def test_a_contradicted_k_stops_even_a_plan_of_real_arms(run):
    save(job())
    target = f"{save_master({'NUM_SPEC_TOKENS': '3'})}:key"

    refused = run("sweep", "plan", target, "-o", "run", "--set", "acceptance_lengths=[]", status=1)

    assert "contradicts the file" in refused.stderr
    assert not Path("run").exists()


def test_a_plan_may_sweep_away_from_the_cells_k(run):
    save(job())
    target = f"{save_master({'NUM_SPEC_TOKENS': '2'})}:key"

    planned = run("sweep", "plan", target, "-o", "run", "--json", "--set", "draft_lengths=[1, 3]")

    jobs = json.loads(planned.stdout)["jobs"]
    assert [each["acceptance_length"] for each in jobs] == [None, 1.79, None, 2.49]


@pytest.mark.parametrize("false", ["false", "0", "Off", " no "])
@pytest.mark.parametrize("options", [[], ["--al", "2.5"]])
def test_an_explicit_opt_out_makes_exec_run_real(run, false, options):
    forced_server = [*server(2)[:-1], vllm(al=2.27)["speculative-config"]]

    printed = run("exec", *options, "--print", "--", *forced_server, SYNTHETIC_ACCEPTANCE=false, RUN_EVAL="true")

    assert json.loads(printed.stdout)["argv"] == server(2)


@pytest.mark.parametrize(
    ("options", "variables", "length"),
    [
        ([], {"SYNTHETIC_ACCEPTANCE": ""}, 2.27),
        ([], {"SYNTHETIC_ACCEPTANCE_LENGTH": "2.4"}, 2.4),
        ([], {"MODEL_PREFIX": "glm5.2"}, 2.5),
        ([], {"FRAMEWORK": "pytorch"}, 2.27),
        (["--al", "2.1"], {"SYNTHETIC_ACCEPTANCE_LENGTH": "2.4"}, 2.1),
        (["--model", "dsv4"], {"MODEL_PREFIX": "glm5.2"}, 2.27),
        (["--thinking", "on"], {"THINKING_MODE": "thinking_off"}, 2.27),
    ],
)
def test_execs_options_beat_the_variables(run, options, variables, length):
    printed = run("exec", *options, "--print", "--", *server(2), **variables)

    config = json.loads(printed.stdout)["argv"][-1]
    assert json.loads(config)["synthetic_acceptance_length"] == length


@pytest.mark.parametrize("script", [["./serve.sh"], ["bash", "-c", "vllm serve m --config forced.yaml"]])
@pytest.mark.parametrize("variables", [{}, {"EVAL_ONLY": "true"}, {"SYNTHETIC_ACCEPTANCE": "false"}])
def test_the_framework_variable_does_not_vouch_for_a_script_that_may_hold_a_switch(run, script, variables):
    refused = run("exec", "--print", "--", *script, status=1, FRAMEWORK="vllm", **variables)

    assert "no engine's server is recognised" in refused.stderr


def test_exec_warns_if_an_inherited_prefix_may_be_another_models(run):
    flash = ["vllm", "serve", "deepseek-ai/DeepSeek-V4-Flash", "-sc", vllm()["speculative-config"]]

    inherited = run("exec", "--print", "--", *flash, MODEL_PREFIX="dsv4")

    assert "although the model is called deepseek-ai/DeepSeek-V4-Flash" in inherited.stderr


def test_exec_says_that_an_unreadable_value_is_from_the_environment(run):
    refused = run("exec", "--print", "--", *server(2), status=1, THINKING_MODE="enabled")

    assert "the environment" in refused.stderr


def test_exec_warns_that_an_opt_out_beats_a_given_length(run):
    printed = run("exec", "--al=2.5", "--print", "--", *server(2), SYNTHETIC_ACCEPTANCE="false")

    assert "warning: SYNTHETIC_ACCEPTANCE is false, so the server runs real, and --al is not used" in printed.stderr


@pytest.mark.parametrize(("key_prefix", "variables"), [("dsr1", {}), ("dsv4", {"MODEL_PREFIX": "dsr1"})])
def test_check_looks_up_the_one_name_that_the_hook_will(run, key_prefix, variables):
    save(job())
    cell = settings({"SYNTHETIC_ACCEPTANCE": "true"} | variables)
    path = save(master(cell, **{"model-prefix": key_prefix}), "master.yaml")

    checked = run("check", path, status=1)

    assert "the look-up at launch will be refused: no curve lists the model dsr1" in checked.stdout
    assert by_hook(run, 2, {"MODEL_PREFIX": "dsr1"}) == REFUSED


@pytest.mark.parametrize(("name", "value"), [("FRAMEWORK", "sglang"), ("MODEL_PREFIX", "qwen3.5")])
def test_pair_blames_the_cells_setting_and_not_the_keys_field(run, name, value):
    save(job())

    refused = run("pair", save_master({name: value}), "key", status=1)

    assert f"mend the cell's {name}" in refused.stderr


def test_a_plan_warns_if_only_the_cell_states_k(run):
    save(job(args=vllm(None)))

    planned = run("sweep", "plan", f"{save_master({'NUM_SPEC_TOKENS': '3'})}:key", "-o", "run")

    assert "the recipe states no draft length, so NUM_SPEC_TOKENS=3 is taken on trust" in planned.stderr


def test_a_prefill_server_that_states_no_k_takes_its_jobs(run):
    printed = run("exec", "--print", "--", *server(None), "--is-prefill-worker", NUM_SPEC_TOKENS="3")

    assert "prefill at 2.49" in printed.stderr


def test_a_prefill_server_may_draft_less_than_its_job(run):
    words = [*server(1), "--is-prefill-worker"]

    printed = run("exec", "--print", "--", *words, NUM_SPEC_TOKENS="3")

    assert "prefill at 1.79" in printed.stderr
