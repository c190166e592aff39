import json
import shutil
import textwrap
from pathlib import Path

import pytest
from support import (
    CASES,
    ROOT,
    SGLANG_LENGTH,
    SHARED,
    TRT_TOKENS,
    job,
    lengths,
    load,
    needs_shared,
    save,
    sglang,
    trtllm,
    vllm,
)

import synthaccept

EXPECTED = {
    "sglang-shared-env": {"prefill": None, "decode": 2.49},
    "sglang-stale-recipe-wide": {"aggregated": 2.49},
    "sglang-zip-draft-lengths": {
        "base/aggregated": 2.49,
        **{f"zip_override_k[{item}]/aggregated": al for item, al in enumerate([1.79, 2.27, 2.49])},
    },
    "trtllm-flow-env": {"aggregated": 2.49},
    "vllm-duplicate-key": {"aggregated": 2.49},
    "vllm-short-prefill": {"prefill": None, "decode": 2.78},
    **{
        f"vllm-{form}": {"aggregated": 2.27}
        for form in ("bare-flow", "block-scalar", "dotted", "double-quoted", "windows")
    },
}
KIMI = {"method": "dspark", "model": "Inferact/Kimi-K3-DSpark", "draft_sample_method": "probabilistic"}
TRT_IMAGE = "nvcr.io#nvidia/tensorrt-llm/release:"


@pytest.mark.parametrize("case", EXPECTED)
def test_each_form_gets_its_reference_value(run, case):
    shutil.copy(CASES / f"{case}.yaml", "recipe.yaml")
    run("inject", "recipe.yaml")
    assert lengths() == EXPECTED[case]
    run("strip", "recipe.yaml")
    assert set(lengths().values()) == {None}


@needs_shared
def test_the_real_gb200_recipe(run):
    (real,) = (SHARED / "data/inferencex").rglob("vllm/deepseek-v4/8k1k/disagg-gb200-low-latency-mtp2.yaml")
    run("inject", real, "--framework", "dynamo-vllm", "-o", "recipe.yaml")
    assert lengths() == {"prefill": 2.27, "decode": 2.27}


def test_schema_2_variants_and_json(run):
    changes = json.loads(
        run("inject", ROOT / "configs/recipes/sglang-gb200-variants.yaml", "-o", "x.yaml", "--json").stdout
    )
    assert [(each["variant"], each["draft_length"], each["acceptance_length"]) for each in changes["changes"]] == [
        ("base", 2, 2.27),
        ("override_busy", 2, 2.27),
        ("zip_override_drafts[0]", 1, 1.79),
        ("zip_override_drafts[1]", 3, 2.49),
    ]
    assert set(changes["changes"][0]) == {
        "file",
        "variant",
        "role",
        "engine",
        "draft_length",
        "acceptance_length",
        "source",
    }
    assert load("x.yaml")["zip_override_drafts"]["roles"]["agg"]["env"] == {SGLANG_LENGTH: ["1.79", "2.49"]}


def zipped(base, **axes):
    return {"base": base, "zip_override_z": {"backend": {f"{base['backend']['type']}_config": {"decode": axes}}}}


def swept(text, **axes):
    return job(args={"speculative-config": text}, sweep=axes)


K_PLACEHOLDER = '{"method":"mtp","num_speculative_tokens":{k}}'
FORCEABLE = {
    "accuracy": (job(benchmark={"type": "gsm8k"}), "the benchmark is gsm8k"),
    "evaluation": (job(environment={"RUN_EVAL": "true"}), "RUN_EVAL is set"),
    "adaptive": (job(args=vllm(enable_adaptive_verification=True)), "adaptive drafting"),
    "by batch size": (job(args=vllm(num_speculative_tokens_per_batch_size=[[1, 8, 2]])), "adaptive drafting"),
    "old vLLM": (job(image="vllm/vllm-openai:v0.19.1"), "vLLM 0.19.1 has no"),
    "older vLLM": (job(image="vllm/vllm-openai:v0.10.1.1"), "vLLM 0.10.1 has no"),
    "old TensorRT-LLM": (job("trtllm", trtllm(), image=f"{TRT_IMAGE}1.3.0rc13"), "runs real when given a fraction"),
    "prefill alone": (job(args={"tp": 8}, prefill=vllm()), "only prefill speculates"),
    "idle block": (job(resources={"agg_nodes": 1}), "only decode speculates"),
    "duplicate in overrides": ("x: 1\nx: 2\nbase: " + json.dumps(job()), "duplicate key, here x"),
}
REFUSALS = {
    **{name: (content, [], message) for name, (content, message) in FORCEABLE.items()},
    "zero matches": (job(args={"tp": 8}), ["--force"], "no worker speculates"),
    "above k + 1": (job(), ["--al", "3.5", "--force"], "3.5 is above 3, the most that 2 draft tokens allow"),
    "nan": (job(), ["--al", "nan"], "not a finite number"),
    "infinite": (job(), ["--al", "1e999"], "not a finite number"),
    "decimal comma": (job(), ["--al", "2,27"], "not a finite number"),
    "below 1": (job(), ["--al", "0.5"], "is below 1"),
    "inexpressible": (job("trtllm", trtllm()), ["--al", "1"], "cannot be forced to an acceptance length of 1"),
    "unknown framework": (job(), ["--framework", "tgi"], "no injector knows the engine or framework 'tgi'"),
    "unknown engine": (job("mocker"), [], "no injector knows the engine or framework 'mocker'"),
    "contradicted framework": (job(), ["--framework", "dynamo-sglang"], "but the worker runs vllm"),
    "no curve": (job(model="deepseek-v4-pro-base"), [], "no curve lists the model deepseek-v4-pro-base"),
    "other method": (job(model="deepseek-v4-pro-0813"), [], "no curve of deepseek-v4-pro-0813 is for method mtp"),
    "two models": (job(identity={"model": {"repo": "zai-org/GLM-5.2-FP8"}}), [], "pick different curves"),
    "tie": (job(args=vllm(method="dspark"), model="kimik3"), [], "2 curves tie"),
    "lost verifier": (job(args=vllm(4, 3.5, **KIMI), model="kimik3"), [], "state the verifier"),
    "unknown k": (job(args=vllm(None)), [], "the draft length is not stated"),
    "missing cell": (job(args=vllm(9)), [], "has no cell for 9 draft tokens"),
    "missing mode": (job(model="glm5.2"), ["--thinking", "off"], "no cell for 2 draft tokens with thinking off"),
    "swept k": (
        swept(K_PLACEHOLDER, k=[1, 2]),
        [],
        "give one value with --al, or expand the file with `synthaccept sweep plan`",
    ),
    "swept JSON": (swept("{c}", c=[vllm()["speculative-config"]]), [], "write the JSON out in place"),
    "broken JSON": (job(args={"speculative-config": "{'method': 'mtp'}"}), [], "cannot be read as a JSON object"),
    "uneven zip": (zipped(job(), a=[1, 2], b=[1, 2, 3]), [], "cannot be zipped"),
    "null override": ({"base": job(), "override_x": None}, [], "override_x is not a mapping"),
    "list of variables": (job(env=["A=1"]), [], "backend.decode_environment is not a mapping"),
    "empty list": ({"roles": {"agg": {"args": vllm(), "env": []}}, "schema": 2}, [], "env is not a mapping"),
    "no recipe": ("a: 1\n", [], "neither an srt-slurm recipe nor a Kubernetes manifest"),
    "empty": ("", [], "neither an srt-slurm recipe"),
    "no YAML": ("a: [1\nb: 2\n", [], "not valid YAML"),
    "damaged comment": ("# synthaccept: forced {\n" + json.dumps(job()), [], "comment is damaged"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_says_why_and_touches_no_file(run, name):
    content, options, message = REFUSALS[name]
    paths = [save(job(), "good.yaml"), save(content)][bool(options) :]
    before = [path.read_bytes() for path in paths]
    error = run("inject", *paths, *options, status=1).stderr
    assert message in error
    assert "recipe.yaml:" in error or name in ("nan", "infinite", "decimal comma", "below 1", "unknown framework")
    assert [path.read_bytes() for path in paths] == before


@pytest.mark.parametrize("name", FORCEABLE)
def test_force_turns_some_refusals_into_warnings(run, name):
    content, message = FORCEABLE[name]
    assert message in run("inject", save(content), "--force").stderr.partition("warning: ")[2]
    assert 2.27 in lengths().values()


def test_the_whole_text_of_a_refusal(run):
    assert run("inject", save(job()), "--al", "3.5", status=1).stderr == (
        "error: acceptance length 3.5 is above 3, the most that 2 draft tokens allow\n"
        "  recipe.yaml:16: decode worker, 2 draft tokens\n"
        "  the reference value is 2.27 (deepseek-v4-pro-mtp, thinking on, 2 draft tokens); leave --al out to use it\n"
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (job(), ["--al", "2.49"], "using 2.49, although the reference value is 2.27"),
        (job(args=vllm(None)), ["--al", "9"], "range is unchecked"),
        (job(args=vllm(rejection_sample_method="block")), [], "it was measured with the standard verifier"),
        (job(args=vllm(method=None)), [], "although the method is not stated"),
        (job(args=vllm(method=None, prompt_lookup_max=4)), ["--al=2"], "a lookup drafter"),
        (job(prefill=vllm(None)), [], "range is unchecked"),
        (job(model="glm5.2"), ["--model", "dsv4"], "although the model is called glm5.2"),
        (job(model="dsv4", identity={"model": {"repo": "x/V4-Flash"}}), [], "although the model is called x/V4-Flash"),
        (job(args=vllm(**KIMI | {"model": "/draft"}), model="kimik3"), [], "although the draft head is /draft"),
        (job("trtllm", trtllm(), image=f"{TRT_IMAGE}1.3.0rc14"), [], "may run real"),
        (job("trtllm", trtllm(), image="nvcr.io/nvidia/ai-dynamo/tensorrtllm-runtime:0.8.1"), [], "cannot read"),
        (job("sglang", sglang(), image="lmsysorg/sglang:v0.5.14-cu130"), [], "ignores SGLANG_SIMULATE_ACC_TOKEN_MODE"),
        (job(args={"speculative-config": {"method": "mtp", "num_speculative_tokens": 2}}), [], "not as JSON"),
    ],
)
def test_warnings(run, content, options, message):
    assert message in run("inject", save(content), *options).stderr
    assert lengths()["decode"]


def test_the_verifier_chooses_the_curve_and_survives_forcing(run):
    path = save(job(args=vllm(4, rejection_sample_method="block", **KIMI), model="moonshotai/Kimi-K3"))
    original = path.read_bytes()
    run("inject", path, "--al", "3.24")  # the standard verifier's value
    run("inject", path)
    assert lengths() == {"decode": 3.36}
    run("strip", path)
    assert path.read_bytes() == original


@pytest.mark.parametrize("al", [3.24, 3.36])
def test_a_typed_value_settles_a_tie(run, al):
    path = save(job(args=vllm(4, al, **KIMI), model="kimik3"))
    for _ in range(2):
        run("inject", path)
        assert lengths() == {"decode": al}


def test_an_indented_file_keeps_its_record(run):
    original = save(job(args=vllm(rejection_sample_method="block"))).read_text()
    run("inject", "recipe.yaml")
    run("strip", path := save(textwrap.indent(Path("recipe.yaml").read_text(), "  ")))
    assert path.read_text() == textwrap.indent(original, "  ")


def test_a_new_override_inherits_the_record_but_a_renamed_one_is_refused(run):
    blocked = vllm(rejection_sample_method="block")
    run("inject", path := save({"base": job(args=blocked)}))
    save(path.read_text() + "override_new: {name: new}\n")
    run("strip", path)
    assert load() == {"base": job(args=blocked), "override_new": {"name": "new"}}
    run("inject", save({"base": job(args={"tp": 1}), "override_a": {"backend": {"vllm_config": {"decode": blocked}}}}))
    save(path.read_text().replace("\noverride_a:", "\noverride_b:"))
    assert "under another name: override_a/decode" in run("strip", path, status=1).stderr


@pytest.mark.parametrize(
    ("selector", "forced"),
    [
        ("base", [0]),
        ("override_a", [1]),
        ("*_a", [1]),
        ("zip_override_z", [2, 3]),
        ("zip_override_z[1]", [3]),
        ("*", [1, 2, 3]),
    ],
)
def test_selectors(run, selector, forced):
    save(zipped(job(), tp=[1, 2]) | {"override_a": {"name": "a"}})
    run("inject", f"recipe.yaml:{selector}")
    assert [at for at, (_, length) in enumerate(sorted(lengths().items())) if length] == forced


def test_a_selector_that_matches_nothing(run):
    assert (
        "it has base, zip_override_z[0]" in run("inject", f"{save(zipped(job(), tp=[1]))}:override_b", status=1).stderr
    )
    assert "it has no variants" in run("inject", f"{save(job())}:base", status=1).stderr


def test_one_file_named_twice(run):
    save({"base": job(), "override_a": {}, "override_b": {}})
    run("inject", "recipe.yaml:override_a", "./recipe.yaml:override_b")
    assert lengths() == {"base/decode": None, "override_a/decode": 2.27, "override_b/decode": 2.27}


def test_a_zip_item_cannot_be_real_against_a_forced_base(run):
    path = save(zipped(job("sglang", sglang(), {SGLANG_LENGTH: "2.27"}), tp=[1, 2]))
    before = path.read_bytes()
    assert "use a wider selector" in run("strip", "recipe.yaml:zip_override_z[0]", status=1).stderr
    assert path.read_bytes() == before


def test_a_zip_item_that_cannot_take_the_token_mode(run):
    run("inject", save(zipped(job("sglang", sglang()), **{"speculative-eagle-topk": [1, 4]})))
    assert load()["zip_override_z"]["backend"]["decode_environment"] == {
        "SGLANG_SIMULATE_ACC_TOKEN_MODE": ["real-draft-token", "fixed"]
    }


def test_a_zip_of_lengths_keeps_its_items_when_stripped(run):
    axis = {"backend": {"decode_environment": {TRT_TOKENS: ["1", "1.5"]}}}
    run("strip", save({"base": job("trtllm", trtllm()), "zip_override_al": axis}))
    assert lengths() == dict.fromkeys(["base/decode", "zip_override_al[0]/decode", "zip_override_al[1]/decode"])


def test_a_zip_of_lengths_falls_back_to_a_base_that_was_off(run):
    axis = {"backend": {"decode_environment": {TRT_TOKENS: ["1", "1.5"]}}}
    run("inject", save({"base": job("trtllm", trtllm(), {TRT_TOKENS: "0"}), "zip_override_al": axis}))
    run("strip", "recipe.yaml")
    assert load()["zip_override_al"]["backend"]["decode_environment"] == {TRT_TOKENS: ["0", "0"]}


def test_variants_that_do_not_speculate_and_a_base_without_k_are_skipped(run):
    off, on = ({"backend": {"trtllm_config": {"decode": args}}} for args in ({"speculative_config": None}, trtllm(3)))
    notes = run("inject", save({"base": job("trtllm", trtllm(None)), "override_off": off, "override_on": on})).stderr
    assert "skipped base" in notes and "skipped override_off" in notes
    assert lengths() == {"base/decode": None, "override_off/decode": None, "override_on/decode": 2.49}


def test_placeholders_are_kept(run):
    original = save(swept(K_PLACEHOLDER, k=[2, 3])).read_bytes()
    run("inject", "recipe.yaml", "--al", "2.5")
    switch = ',"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.5}'
    assert load()["backend"]["vllm_config"]["decode"]["speculative-config"] == K_PLACEHOLDER[:-1] + switch
    run("strip", "recipe.yaml")
    assert load() == swept(K_PLACEHOLDER, k=[2, 3]) and save(load()).read_bytes() == original


def test_a_recipe_wide_switch_moves_to_the_role_that_can_hold_it(run):
    run("inject", save(job("trtllm", trtllm(3), prefill=trtllm(1), environment={TRT_TOKENS: "0.5"})))
    assert lengths() == {"prefill": None, "decode": 2.49}
    assert load()["backend"]["decode_environment"] == {TRT_TOKENS: "1.49"}


def test_strip_leaves_no_null_block_and_no_other_engines_switch(run):
    run("strip", save(job("trtllm", trtllm(), {TRT_TOKENS: "1", SGLANG_LENGTH: "2"})))
    assert load()["backend"]["decode_environment"] == {}


def test_diff_and_output_leave_the_source(run):
    before = save(job()).read_bytes()
    assert '+      speculative-config: \'{"method": "mtp"' in run("inject", "recipe.yaml", "--diff").stdout
    assert "2.27" in json.loads(run("inject", "recipe.yaml", "--diff", "--json").stdout)["diff"]
    assert run("strip", "recipe.yaml", "-o", "-").stdout_bytes == before == save(load(), "copy.yaml").read_bytes()
    run("inject", "recipe.yaml", "copy.yaml", "-o", "both.yaml", status=2)
    run("inject", "recipe.yaml", "-o", "-", "--json", status=2)
    run("inject", "recipe.yaml", "-o", "", status=2)


def test_the_python_api():
    outcome = synthaccept.inject(save(job()), thinking="off")
    assert [change.acceptance_length for change in outcome.changes] == [2.61] == list(lengths().values())
    assert synthaccept.lookup("dsv4", 2, method="mtp") == 2.27
    assert all(getattr(synthaccept, name) for name in synthaccept.__all__) and not hasattr(synthaccept, "other")
    with pytest.raises(synthaccept.Refusal, match="No such file"):
        synthaccept.strip(["absent.yaml"])
    with pytest.raises(synthaccept.Refusal, match="no file"):
        synthaccept.inject([])


def test_an_edit_that_misses_its_intent_is_not_written(run, monkeypatch):
    monkeypatch.setattr("synthaccept.injectors.trtllm.plain", lambda length: str(length + 1))
    assert "would not resolve as intended" in run("inject", save(job("trtllm", trtllm())), status=1).stderr
    assert lengths() == {"decode": None}


@pytest.mark.parametrize(
    "content",
    [
        job("sglang", sglang(), {SGLANG_LENGTH: "-1"}),
        job("trtllm", trtllm(), {TRT_TOKENS: "0"}),
        zipped(job(), **{"speculative-config": [vllm(1)["speculative-config"], None]}),
    ],
)
def test_values_for_off_and_null_items_come_back(run, content):
    original = save(content).read_bytes()
    run("inject", "recipe.yaml"), run("inject", "recipe.yaml", "--al=1.5")
    assert set(lengths().values()) == {1.5} and run("strip", "recipe.yaml", "-o", "-").stdout_bytes == original
