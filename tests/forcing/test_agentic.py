"""The agentic policy, in `hook` and in `exec`. The lengths are InferenceX's for DeepSeek V4."""

import json

import pytest
from support import SGLANG_LENGTH, job, lengths, load, save, sglang, vllm

AGENTIC_JOB = {
    "IS_AGENTIC": "1",
    "SPEC_DECODING": "mtp",
    "EVAL_ONLY": "false",
    "MODEL_PREFIX": "dsv4",
    "THINKING_MODE": "thinking_on",
    "AL_GATE": "",
}
HOOK = ("hook", "--policy", "agentic")
ADAPTIVE = {"enable_adaptive_verification": True}
SERVER = ("sglang", "serve", "dsv4", "--speculative-algo", "EAGLE", "--speculative-num-steps", "2")

# What differs from an agentic job, and the length at which the job then runs.
JOBS = [
    ({}, 2.27),
    ({"EVAL_ONLY": "", "MODEL_PREFIX": "", "THINKING_MODE": ""}, 2.27),
    ({"IS_AGENTIC": "TRUE", "SPEC_DECODING": "draft_model"}, 2.27),
    ({"THINKING_MODE": "thinking_off"}, 2.61),
    ({"RUN_EVAL": "true"}, 2.27),
    ({"SYNTHETIC_ACCEPTANCE": "false"}, 2.27),
    ({"SYNTHETIC_ACCEPTANCE": "what", "SYNTHETIC_ACCEPTANCE_LENGTH": "2.5"}, 2.27),
    ({"IS_AGENTIC": "0", "SYNTHETIC_ACCEPTANCE": "true"}, None),
    ({"IS_AGENTIC": "0", "SPEC_DECODING": "", "MODEL_PREFIX": "", "THINKING_MODE": ""}, None),
    ({"EVAL_ONLY": "True", "IS_AGENTIC": ""}, None),
    ({"SPEC_DECODING": "none"}, None),
    ({"AL_GATE": "true"}, None),
]


def override(args):
    return {"backend": {"vllm_config": {"decode": args}}}


@pytest.mark.parametrize(("variables", "length"), JOBS)
def test_the_hook_replaces_or_strips_a_leftover_switch(run, variables, length):
    run(*HOOK, save(job(args=vllm(al=2))), **AGENTIC_JOB | variables)

    assert lengths() == {"decode": length}


@pytest.mark.parametrize(("variables", "length"), JOBS)
def test_exec_decides_as_the_hook_does(run_json, variables, length):
    save({"policy": "agentic"}, ".synthaccept.yaml")

    printed = run_json("exec", "--print", "--", *SERVER, **AGENTIC_JOB | variables | {SGLANG_LENGTH: "2"})

    assert printed["env"][SGLANG_LENGTH] == (length and str(length))


@pytest.mark.parametrize("name", ["IS_AGENTIC", "SPEC_DECODING"])
def test_a_missing_variable_is_refused(run, name):
    refused = run(*HOOK, save(job(args=vllm(al=2))), status=1, **AGENTIC_JOB | {name: None})

    assert f"{name} is not set" in refused.stderr
    assert lengths() == {"decode": 2}


@pytest.mark.parametrize(
    ("settings_file", "options", "length"),
    [
        (".synthaccept.yaml", [], 2.27),
        ("recipes/.synthaccept.yaml", [], 2.27),
        (".synthaccept.yaml", ["--policy", "opt-in"], None),
        ("elsewhere/.synthaccept.yaml", [], None),
    ],
)
def test_the_settings_choose_the_policy_unless_the_option_does(run, settings_file, options, length):
    save({"policy": "agentic"}, settings_file)
    path = save(job(), "recipes/recipe.yaml")

    run("hook", path, *options, **AGENTIC_JOB)

    assert lengths(path) == {"decode": length}


def test_a_missing_curve_of_the_repository_does_not_stop_a_strip(run):
    save({"reference": ["absent.yaml"]}, ".synthaccept.yaml")

    run("hook", save(job(args=vllm(al=2))), EVAL_ONLY="true")

    assert lengths() == {"decode": None}


@pytest.mark.parametrize(
    ("decode", "prefill", "expected"),
    [
        (vllm(), vllm(3), {"decode": 2.27, "prefill": 2.27}),
        (vllm(), vllm(al=2, **ADAPTIVE), {"decode": 2.27, "prefill": None}),
        (vllm(al=2, **ADAPTIVE), vllm(al=2), {"decode": None, "prefill": None}),
        ({"tp": 8}, vllm(al=2), {"decode": None, "prefill": None}),
    ],
)
def test_the_generating_worker_decides_for_its_variant(run, decode, prefill, expected):
    run(*HOOK, save(job(args=decode, prefill=prefill)), **AGENTIC_JOB)

    assert lengths() == expected


def test_a_worker_that_does_not_speculate_loses_a_recipe_wide_switch(run):
    path = save(job("sglang", sglang(), prefill={"tp": 8}, environment={SGLANG_LENGTH: "2"}))

    run(*HOOK, path, **AGENTIC_JOB)

    assert lengths() == {"decode": 2.27, "prefill": None}


def test_each_variant_is_judged_by_itself(run):
    recipe = {
        "base": job(args=vllm(al=2)),
        "override_three": override(vllm(3)),
        "override_adaptive": override(vllm(al=2, **ADAPTIVE)),
    }

    done = run(*HOOK, save(recipe), **AGENTIC_JOB)

    assert lengths() == {"base/decode": 2.27, "override_three/decode": 2.49, "override_adaptive/decode": None}
    assert "override_adaptive/decode runs real" in done.stderr


@pytest.mark.parametrize(("selector", "warns"), [("", False), (":base", True)])
def test_a_base_that_stays_real_is_warned_of_only_if_it_is_the_job(run, selector, warns):
    save({"base": job(args={"tp": 8}), "override_drafts": override(vllm())})

    done = run(*HOOK, f"recipe.yaml{selector}", **AGENTIC_JOB)

    assert ("base/decode is not forced" in done.stderr) == warns


def test_adaptive_verification_is_seen_in_a_dotted_flag(run):
    members = {"method": "mtp", "num_speculative_tokens": 2, "enable-adaptive-verification": True}
    recipe = job(args={f"speculative-config.{name}": value for name, value in members.items()})

    run(*HOOK, save(recipe), **AGENTIC_JOB)

    assert load() == recipe


def test_speculation_that_may_be_hidden_is_refused(run):
    refused = run(*HOOK, save(job(args={"config": "/in/the/image.yaml"})), status=1, **AGENTIC_JOB)

    assert "not everything could be followed" in refused.stderr


@pytest.mark.parametrize(
    "recipe",
    [
        job(args=vllm(9)),
        job(args=vllm(None)),
        job(args=vllm(method="eagle3")),
        job(benchmark={"type": "gsm8k"}),
        job("sglang", sglang(speculative_adaptive=True)),
        job("sglang", sglang("{k}"), sweep={"k": [1, 2]}),
    ],
)
@pytest.mark.parametrize("options", [[], ["--print-overrides"]])
def test_a_refusal_advises_neither_a_length_nor_force(run, recipe, options):
    refused = run(*HOOK, save(recipe), *options, status=1, **AGENTIC_JOB)

    assert "SYNTHETIC_ACCEPTANCE" not in refused.stderr
    assert "--force" not in refused.stderr


def test_exec_leaves_an_adaptive_server_real_and_says_so(run):
    server = ["vllm", "serve", "dsv4", "-sc", vllm(**ADAPTIVE)["speculative-config"]]

    done = run("exec", "--policy", "agentic", "--print", "--", *server, **AGENTIC_JOB)

    assert json.loads(done.stdout)["argv"] == server
    assert "warning: the server runs real" in done.stderr


def test_exec_refuses_a_script_in_which_it_sees_no_speculation(run):
    options = ["--policy", "agentic", "--framework", "vllm", "--print"]

    refused = run("exec", *options, "--", "./start", status=1, **AGENTIC_JOB)

    assert "the script that it runs is not followed" in refused.stderr


def test_a_fault_in_settings_that_choose_no_policy_stops_no_job(run):
    save({"unknown": 1}, ".synthaccept.yaml")

    run("hook", save(job(args=vllm(al=2))), EVAL_ONLY="true")

    assert lengths() == {"decode": None}
