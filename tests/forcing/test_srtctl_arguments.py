"""`--print-overrides`. The expected words follow srt-slurm's core/overrides.py, and InferenceX's use of it."""

import json
from pathlib import Path

import pytest
from support import SGLANG_LENGTH, SHARED, TRT_TOKENS, job, needs_shared, save, sglang, trtllm, vllm

CONFIG = "roles.decode.args.speculative-config"
FORCED_JSON = vllm(al=2.27)["speculative-config"]
TRT_PATH = f"roles.decode.env.{TRT_TOKENS}"
MAPPING = {"speculative-config": {"method": "mtp", "num_speculative_tokens": 2}}
DOTTED = {"speculative-config.method": "mtp", "speculative-config.num_speculative_tokens": 2}
SWEPT = '{"method":"mtp","num_speculative_tokens":2,"x":{x}'
HEAD = "schema: 2\nengine: trtllm\nmodel: {path: deepseek-v4-pro}\n"
DRAFTS = json.dumps(trtllm())


def recipe(engine="vllm", args=None, env=None, prefill=None, **top_keys):
    """Return a schema-2 recipe, with the parameters of `job`."""
    roles = {"decode": {"args": args or vllm()}}
    if env:
        roles["decode"]["env"] = env
    if prefill:
        roles["prefill"] = {"args": prefill}
    return {"schema": 2, "engine": engine, "model": {"path": "deepseek-v4-pro"}, "roles": roles} | top_keys


def decode(**block):
    return {"roles": {"decode": block}}


def zipped(*argument_sets, **more):
    """Return a zip whose items have these vLLM arguments."""
    configs = [args["speculative-config"] for args in argument_sets]
    return decode(args={"speculative-config": configs}) | more


def setting(*assignments):
    words = []
    for assignment in assignments:
        words += ["--set", assignment]
    return words


# A recipe, the command and its selector, and the words that are printed.
PRINTED = {
    "JSON": (recipe(), "inject", setting(f"{CONFIG}={FORCED_JSON}")),
    "JSON of several lines": (
        recipe(args={"speculative-config": '{"method": "mtp",\r\n  "num_speculative_tokens": 2}\n'}),
        "inject",
        setting(f"{CONFIG}={FORCED_JSON}"),
    ),
    "schema 1": (job(), "inject", setting(f"backend.vllm_config.decode.speculative-config={FORCED_JSON}")),
    "a variable": (recipe("trtllm", trtllm()), "inject", setting(f'{TRT_PATH}="1.27"')),
    "a bare number": (recipe("trtllm", trtllm(), {TRT_TOKENS: 1.27}), "inject", setting(f'{TRT_PATH}="1.27"')),
    "a recipe-wide variable": (
        recipe("trtllm", trtllm(), environment={TRT_TOKENS: "1"}),
        "inject",
        setting(f'environment.{TRT_TOKENS}="1.27"'),
    ),
    "a recipe-wide variable that one role cannot hold": (
        recipe("trtllm", trtllm(), prefill=trtllm(1), environment={TRT_TOKENS: "1"}),
        "inject",
        [*setting(f'{TRT_PATH}="1.27"'), "--unset", f"environment.{TRT_TOKENS}"],
    ),
    "a nested variable": (
        recipe("trtllm", trtllm() | {"env_overrides": {TRT_TOKENS: "1"}}),
        "inject",
        setting(f'roles.decode.args.env_overrides.{TRT_TOKENS}="1.27"'),
    ),
    "a mapping": (
        recipe(args=MAPPING),
        "inject",
        setting(f'{CONFIG}.rejection_sample_method="synthetic"', f"{CONFIG}.synthetic_acceptance_length=2.27"),
    ),
    "dotted flags": (
        recipe(args=DOTTED),
        "inject",
        setting(
            'roles.decode.args."speculative-config.rejection_sample_method"="synthetic"',
            'roles.decode.args."speculative-config.synthetic_acceptance_length"=2.27',
        ),
    ),
    "extra_args": (
        recipe() | decode(args={"tp": 8}, extra_args=["-sc", vllm()["speculative-config"]]),
        "inject",
        setting(f"roles.decode.extra_args={json.dumps(['-sc', FORCED_JSON])}"),
    ),
    "a sweep keeps its placeholder": (
        recipe(args={"speculative-config": SWEPT + "}"}, sweep={"x": [1, 2]}),
        "inject",
        setting(f'{CONFIG}={SWEPT},"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}}'),
    ),
    "base is not submitted": (
        {"base": recipe(args=vllm(9)), "override_a": decode(args=vllm())},
        "inject",
        setting(f"{CONFIG}={FORCED_JSON}"),
    ),
    "base when it is selected": (
        {"base": recipe(), "override_a": decode(args=vllm(3))},
        "inject :base",
        setting(f"{CONFIG}={FORCED_JSON}"),
    ),
    "one item of a zip that keeps another axis": (
        {"base": recipe(), "zip_override_k": zipped(vllm(3), vllm(), name=["a", "b"])},
        "inject :zip_override_k[1]",
        setting(f"{CONFIG}={FORCED_JSON}"),
    ),
    "a zip that is not selected may lose its only axis": (
        {
            "base": recipe("trtllm", trtllm(), {TRT_TOKENS: "1"}),
            "zip_override_al": decode(env={TRT_TOKENS: ["1", "2"]}),
        },
        "strip :base",
        ["--unset", TRT_PATH],
    ),
    "a zip item under a forced base": (
        {"base": recipe("sglang", sglang(), {SGLANG_LENGTH: "2"}), "zip_override_z": {"name": ["a", "b"]}},
        "strip :zip_override_z[0]",
        ["--unset", f"roles.decode.env.{SGLANG_LENGTH}"],
    ),
    "an alias whose roles are both forced": (
        HEAD + f"roles: {{prefill: {{args: {DRAFTS}, env: &env {{A: b}}}}, decode: {{args: {DRAFTS}, env: *env}}}}",
        "inject",
        setting(f'{TRT_PATH.replace("decode", "prefill")}="1.27"', f'{TRT_PATH}="1.27"'),
    ),
    "stripped JSON": (recipe(args=vllm(al=2)), "strip", setting(f"{CONFIG}={vllm()['speculative-config']}")),
    "already forced": (recipe(args=vllm(al=2.27)), "inject", []),
    "already real": (recipe(), "strip", []),
    "not opted in": (recipe(), "hook", []),
}

# A recipe, the command and its selector, and a part of the refusal.
REFUSED = {
    "different values": (
        {"base": recipe(), "override_a": {}, "override_b": decode(args=vllm(3))},
        "inject",
        "with a selector such as `:override_a`",
    ),
    "a variant that does not speculate": (
        {"base": recipe(), "override_a": {}, "override_off": decode(args={"speculative-config": None})},
        "inject",
        f"{CONFIG} of override_off",
    ),
    "a variant that is already forced otherwise": (
        {"base": recipe(), "override_a": {}, "override_b": decode(args=vllm(3, al=2.49))},
        "inject",
        f"{CONFIG} of override_b",
    ),
    "a role that a variant lacks": (
        {"base": recipe(), "override_a": {}, "override_b": {"roles": {"prefill": {"args": vllm()}}}},
        "inject",
        "roles.prefill.args.speculative-config of override_a",
    ),
    "the only axis of a zip": (
        {"base": recipe(), "zip_override_k": zipped(vllm(3), vllm())},
        "inject :zip_override_k[1]",
        "would flatten zip_override_k",
    ),
    "an override that is not selected, and has text for a mapping": (
        {"base": recipe(args=MAPPING), "override_a": decode(args=vllm())},
        "inject :base",
        f"override_a.{CONFIG}, which is not a mapping",
    ),
    "a sweep of draft lengths": (
        recipe("sglang", sglang("{k}"), sweep={"k": [1, 2]}),
        "inject",
        "give one value with --al",
    ),
    "a null on the path": (recipe("trtllm") | decode(args=trtllm(), env=None), "inject", f"{TRT_PATH} of"),
    "a word that would become a truth value": (
        recipe() | decode(args={"tp": 8}, extra_args=["--x", "on", "-sc", vllm()["speculative-config"]]),
        "inject",
        "roles.decode.extra_args.1 of",
    ),
    "an alias outside the role": (
        HEAD + f"frontend: {{env: &env {{A: b}}}}\nroles: {{decode: {{args: {DRAFTS}, env: *env}}}}",
        "inject",
        f"frontend.env.{TRT_TOKENS} of",
    ),
    "a merge outside the role": (
        HEAD + f"roles: {{decode: {{args: {DRAFTS}, env: &env {{A: b}}}}}}\nfrontend: {{env: {{<<: *env}}}}",
        "inject",
        f"frontend.env.{TRT_TOKENS} of",
    ),
    "a merged switch, which an unset leaves": (
        HEAD + f"x-env: &env {{{TRT_TOKENS}: '1'}}\nroles: {{decode: {{args: {DRAFTS}, env: {{<<: *env}}}}}}",
        "strip",
        f"{TRT_PATH} of",
    ),
    "a switch that another role merges": (
        HEAD + f"roles: {{prefill: {{env: &env {{{TRT_TOKENS}: '1'}}}}, decode: {{env: {{<<: *env}}}}}}",
        "strip",
        "which another mapping merges",
    ),
    "a duplicate key": (HEAD + f"name: a\nname: b\nroles: {{decode: {{args: {DRAFTS}}}}}", "inject", "duplicate key"),
    "a key that no path can name": (recipe() | {"roles": {"a=b": {"args": vllm()}}}, "inject", "cannot name the key"),
    "a switch of no worker": (recipe(frontend={"env": {SGLANG_LENGTH: "2"}}), "strip", "not read as a worker's switch"),
    "an accuracy benchmark": (recipe(benchmark={"type": "gsm8k"}), "inject", "pass --force"),
    "an engine's config file": (vllm(), "inject", "not an srt-slurm recipe"),
}


def command_line(content, command):
    name, _, selector = command.partition(" ")
    return name, f"{save(content)}{selector}", "--print-overrides"


@pytest.mark.parametrize(("content", "command", "words"), PRINTED.values(), ids=PRINTED)
def test_each_word_is_a_line_and_the_file_stays(run, content, command, words):
    before = save(content).read_bytes()

    done = run(*command_line(content, command))

    assert done.stdout == "".join(f"{word}\n" for word in words)
    assert Path("recipe.yaml").read_bytes() == before


@pytest.mark.parametrize(("content", "command", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_prints_no_word(run, content, command, message):
    refused = run(*command_line(content, command), status=1)

    assert message in refused.stderr
    assert refused.stdout == ""


def test_strip_puts_back_the_verifier_that_an_injection_recorded(run):
    real = vllm(rejection_sample_method="block")
    run("inject", save(recipe(args=real)))

    done = run("strip", "recipe.yaml", "--print-overrides")

    assert done.stdout.splitlines() == setting(f"{CONFIG}={real['speculative-config']}")


@needs_shared
def test_a_real_recipe_gets_inferencexs_own_words(run):
    path = SHARED / "data/recipes-schema2/minimaxm3-trtllm-b300-eagle3-gqa.yaml"

    done = run("inject", f"{path}:override_tp8_c5", "--model", "minimaxm3", "--print-overrides")

    assert done.stdout.splitlines() == setting(f'roles.agg.env.{TRT_TOKENS}="1.78"')
