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


def test_the_framework_variable_names_the_engine_behind_a_script(run):
    script = ["./start", "-sc", vllm()["speculative-config"]]

    printed = run("exec", "--print", "--", *script, FRAMEWORK="dynamo-vllm", MODEL_PREFIX="dsv4")

    assert json.loads(printed.stdout)["argv"][-1] == vllm(al=2.27)["speculative-config"]


def test_a_prefill_server_may_draft_less_than_its_job(run):
    words = [*server(1), "--is-prefill-worker"]

    printed = run("exec", "--print", "--", *words, NUM_SPEC_TOKENS="3")

    assert "prefill at 1.79" in printed.stderr
