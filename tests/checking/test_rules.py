"""Each rule on the smallest config that shows its fault. The named ones re-enact faults seen in public configs."""

import json

import pytest
from support import KEY, SGLANG_LENGTH, TRT_TOKENS, job, master, opted, save, sglang, trtllm, vllm

from synthaccept import check

TWIN = f"{KEY}-nosynthetic"
PLAIN = ["CONFIG_FILE=recipe.yaml"]
KIMI = {"method": "dspark", "draft_sample_method": "probabilistic"}
GQA = {"method": "eagle3", "model": "Inferact/MiniMax-M3-EAGLE3-GQA"}
TRT = "nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc24"
DOTTED = {"speculative-config.method": "mtp", "speculative-config.num_speculative_tokens": 2}


def forced_sglang(al, args=None, **more):
    return job("sglang", args or sglang(), {SGLANG_LENGTH: al}, **more)


def duplicated(first, key):
    return json.dumps(job()).replace(f'"{key}":', f'"{key}": {json.dumps(first)}, "{key}":')


RECIPES = {
    "the other draft head's value": (
        job(args=vllm(3, 2.83, **GQA), model="minimaxm3"),
        "al-not-reference",
        "2.83 is the cell of minimax-m3-eagle3,",
    ),
    "the other sampler's value": (
        job(args=vllm(7, 3.78, **KIMI), model="kimik3"),
        "al-not-reference",
        "cell of kimi-k3-dspark-greedy",
    ),
    "an earlier collection's value": (
        job(args=vllm(6, 3.82, method="dspark"), model="deepseek-v4-pro-0813"),
        "al-not-reference",
        "right one is 3.77",
    ),
    "the other thinking mode's value": (
        job("trtllm", trtllm(3), {TRT_TOKENS: "1.97"}),
        "al-not-reference",
        "thinking off, 3 draft tokens",
    ),
    "thinking left off on the server": (
        job(args=vllm(al=2.27) | {"dyn-default-thinking-mode": "disabled"}),
        "thinking-mode",
        "is for thinking on",
    ),
    "indexed by steps + 1": (
        forced_sglang("4.80", sglang(5), model="qwen3.5"),
        "al-not-reference",
        "thinking on, 6 draft tokens",
    ),
    "k raised and AL kept": (
        job(args=vllm(3, 2.51, **KIMI), model="kimik3"),
        "al-not-reference",
        "2.96 (kimi-k3-dspark-probabilistic, ",
    ),
    "another model's value": (
        forced_sglang("3.61", sglang(5), model="qwen3.5"),
        "al-not-reference",
        "3.61 is the cell of",
    ),
    "an algorithm that ignores the switch": (
        forced_sglang("2.51", {"speculative-algorithm": "DFLASH"}, image="lmsysorg/sglang:v0.5.16"),
        "unsupported-engine",
        "ignores",
    ),
    "left on for an accuracy run": (job(args=vllm(al=2.27), benchmark={"type": "gsm8k"}), "forced-accuracy", "gsm8k"),
    "method stripped without its length": (
        job(args=vllm(synthetic_acceptance_length=2.27)),
        "incomplete-switch",
        "to be synthetic",
    ),
    "no minus one": (job("trtllm", trtllm(3), {TRT_TOKENS: "2.49"}), "al-not-reference", "minus one"),
    "too long": (job(args=vllm(2, 3.5)), "al-out-of-range", "outside 1 to 3"),
    "below one, k unknown": (job(args=vllm(None, 0.5)), "al-out-of-range", "below 1"),
    "too long for prefill": (job(args=vllm(2, 2.27), prefill=vllm(1, 2.27)), "al-out-of-range", "will not start"),
    "bare number": (forced_sglang(2.27), "incomplete-switch", "quote it"),
    "other engine": (job(env={SGLANG_LENGTH: "2.27"}), "incomplete-switch", "another engine's switch"),
    "misspelt variable": (
        job("sglang", sglang(), {f"{SGLANG_LENGTH}GTH": "2.27"}),
        "incomplete-switch",
        f"write {SGLANG_LENGTH}",
    ),
    "a launcher's variable": (
        job(environment={"SYNTHETIC_ACCEPTANCE": "true"}),
        "incomplete-switch",
        "only a launcher",
    ),
    "member as a flag": (job(args=vllm() | {"synthetic-acceptance-length": 2.27}), "incomplete-switch", "no flag"),
    "no type": (job(backend={"vllm_config": {"decode": vllm(al=2.49)}}), "invalid-config", "reads sglang_config"),
    "agg": (job(backend={"sglang_config": {"agg": sglang()}}), "invalid-config", "knows no sglang_config.agg"),
    "two documents": (json.dumps(job()) + "\n---\n", "invalid-config", "2 YAML documents"),
    "two masters": (json.dumps(master(PLAIN)) + "\n---\n", "invalid-config", "2 YAML documents"),
    "duplicate member": (
        job(
            args={
                "speculative-config": '{"synthetic_acceptance_length":2.49,' + vllm(al=2.27)["speculative-config"][1:]
            }
        ),
        "shadowed-switch",
        "stands twice",
    ),
    "misspelt axis": ("recipes: [a]\nacceptance_lenghts: [2]\n", "invalid-config", "was unexpected"),
    "prefill alone": (job(prefill=vllm(al=2.27)), "incomplete-switch", "decode runs real"),
    "no speculation": (forced_sglang("2.27", {"tp": 1}), "nothing-to-force", "no generating worker"),
    "recipe-wide": (
        forced_sglang("2.49", environment={SGLANG_LENGTH: "2.27"}),
        "shadowed-switch",
        "recipe-wide environment, and the worker runs at 2.27",
    ),
    "dotted": (job(args=vllm(al=2.27) | DOTTED), "shadowed-switch", "another spelling, and the worker runs real"),
    "duplicate key": (
        duplicated(vllm(al=2.27)["speculative-config"], "speculative-config"),
        "shadowed-switch",
        "duplicate key",
    ),
    "duplicate role": (duplicated(vllm(al=2.27), "decode"), "shadowed-switch", "duplicate key"),
    "adaptive": (job(args=vllm(al=2.27, enable_adaptive_verification=True)), "unsupported-engine", "adaptive"),
    "mapping": (job(args={"speculative-config": {"method": "mtp"}}), "mapping-not-json", "put it in quotes"),
    "placeholder": (job(args=vllm(model="<DRAFT>")), "placeholder", "<DRAFT>"),
    "placeholder that breaks the JSON": (
        job(args={"speculative-config": '{"num_speculative_tokens": <K>}'}),
        "placeholder",
        "<K>",
    ),
    "broken JSON": (job(args={"speculative-config": "{"}), "invalid-config", "JSON"),
    "curve": ("m: {thinking_on: {1: 2.5}}", "invalid-config", "1: 2.5"),
    "plan": ("format: 1\nrecipes: [a]\nrepeat: 2\n", "invalid-config", "'repeat' was unexpected"),
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_rules(name):
    content, rule, message = RECIPES[name]
    (finding,) = check(save(content)).findings
    assert finding.rule == rule and message in finding.message


@pytest.mark.parametrize(
    "content",
    [
        job(args=vllm(al=2.27), prefill=vllm(al=1.5)),
        job("trtllm", trtllm(3), prefill=trtllm(1), image=TRT, environment={TRT_TOKENS: "1.49"}),
        job(args=vllm(4, 3.24, **KIMI), model="kimik3"),
        forced_sglang("2.27", environment={SGLANG_LENGTH: "2.270"}),
        {"base": forced_sglang("2.27", {"tp": 1}), "override_a": {"backend": {"sglang_config": {"decode": sglang()}}}},
        "on: push\njobs: {test: {steps: [!Ref x]}}\n",
        {"base": job(backend={"vllm_config": {"decode": vllm()}}), "override_a": {"backend": {"type": "vllm"}}},
        "{format: json, server: {port: 80}}",
        "base: main\nroles: [web]\n---\n- 1\n",
    ],
)
def test_right_configs_and_other_yaml_are_clean(content):
    assert check(save(content))[:2] == ([], [])


def paired(*cells, twin=None, **fields):
    return master(*cells) | master(*(twin or [PLAIN] * len(cells)), key=TWIN, **fields)


MASTERS = {
    "an opt-in with zero matches": (paired(opted()), job(args={"tp": 1}), "nothing-to-force", "no worker speculates"),
    "a length that is never applied": (
        paired(opted()[1:]),
        job(),
        "incomplete-switch",
        "without SYNTHETIC_ACCEPTANCE=true",
    ),
    "a k that the table lacks": (
        paired(opted("")),
        job(args=vllm(9)),
        "al-not-reference",
        "no cell for 9 draft tokens",
    ),
    "one cell of several injected": (paired(opted(), PLAIN), job(), "partial-opt-in", "runs real"),
    "an evaluation on the forced server": (
        paired(["RUN_EVAL=true", *opted()], twin=[["RUN_EVAL=true", *PLAIN]]),
        job(),
        "forced-accuracy",
        "same server",
    ),
    "baked into the evaluation recipe": (
        master(["EVAL_CONFIG_FILE=recipe.yaml"]),
        job(args=vllm(al=2.27)),
        "forced-accuracy",
        "evaluates with this recipe",
    ),
    "an evaluation on a forced recipe": (
        master(["RUN_EVAL=true", *PLAIN]),
        job(args=vllm(al=2.27)),
        "forced-accuracy",
        "same server",
    ),
    "wrong value in the recipe": (
        master(PLAIN),
        job(args=vllm(al=2.49), model="x"),
        "al-not-reference",
        "right one is 2.27",
    ),
    "twin with a switch": (
        paired([f"{SGLANG_LENGTH}=2", *opted()], twin=[[f"{SGLANG_LENGTH}=2", *PLAIN]]),
        job(),
        "baseline-drift",
        "must not set",
    ),
    "a mapping for a setting": (master([{"SYNTHETIC_LENGTH": 2}, *PLAIN]), job(), "invalid-config", "list of strings"),
    "wrong value": (
        paired(opted(2.49)),
        job(),
        "al-not-reference",
        "2.49 is the cell of deepseek-v4-pro-mtp, thinking on, 3",
    ),
    "too long": (paired(opted(22.7)), job(), "al-out-of-range", "outside 1 to 3"),
    "no number": (paired(opted("nan")), job(), "al-out-of-range", "not a number"),
    "odd opt-in": (paired(["SYNTHETIC_ACCEPTANCE=ture", *PLAIN]), job(), "incomplete-switch", "neither true nor false"),
    "misspelt": (master(["SYNTHETIC_ACCEPTANCE_LEN=2", *PLAIN]), job(), "incomplete-switch", "is not read"),
    "set twice": (paired(["SYNTHETIC_ACCEPTANCE_LENGTH=2", *opted()]), job(), "shadowed-switch", "a later"),
    "old image": (paired(opted("")), job(image="vllm/vllm-openai:v0.19.0"), "unsupported-engine", "0.20.0"),
    "drift": (paired(opted(), image="other"), job(), "baseline-drift", "image is 'other' here"),
    "twin opted in": (paired(opted(), twin=[opted()]), job(), "baseline-drift", "must not opt in"),
    "twin's recipe forced": (paired(opted()), job(args=vllm(al=2.27)), "baseline-drift", "itself forced"),
    "other k": (
        paired(["NUM_SPEC_TOKENS=3", *opted()], twin=[["NUM_SPEC_TOKENS=3", *PLAIN]]),
        job(),
        "invalid-config",
        "drafts 2",
    ),
    "other engine": (
        master(opted(), framework="trt") | master(PLAIN, key=TWIN, framework="trt"),
        job(),
        "invalid-config",
        "runs vLLM",
    ),
    "other model": (
        paired(["MODEL_PREFIX=glm5.2", *opted("")], twin=[["MODEL_PREFIX=glm5.2", *PLAIN]]),
        job(),
        "al-not-reference",
        "different curves",
    ),
    "selector on a plain recipe": (master(["CONFIG_FILE=recipe.yaml:base"]), job(), "invalid-config", "no variants"),
    "no twin": (master(opted()), job(), "missing-baseline", "synthaccept pair"),
    "bad selector": (
        master(["CONFIG_FILE=recipe.yaml:override_b"]),
        {"base": job()},
        "invalid-config",
        "matches nothing",
    ),
    "no recipe": (master(PLAIN), "a: 1", "invalid-config", "is not a recipe"),
}


@pytest.mark.parametrize("name", MASTERS)
def test_master_rules(name):
    content, recipe, rule, message = MASTERS[name]
    save(recipe)
    (finding,) = check(save(content, "configs/master.yaml")).findings
    assert finding.rule == rule and message in finding.message


def test_a_value_baked_into_a_recipe_can_be_forbidden():
    save({"severity": {"baked-in": "error"}}, ".synthaccept.yaml")
    assert [finding[:2] for finding in check(save(job(args=vllm(al=2.27)))).findings] == [("baked-in", "error")]


def test_an_inferred_limit_is_a_warning():
    content = job("trtllm", trtllm(num_nextn_predict_layers=2), {TRT_TOKENS: "1.27"}, image=TRT.replace("24", "9"))
    assert [finding[:2] for finding in check(save(content)).findings] == [("unsupported-engine", "warning")]


@pytest.mark.parametrize(("named", "rules"), [("other", ["missing-changelog"]), ("dsv4-*", []), (TWIN, [])])
def test_the_changelog(named, rules):
    save(job()), save([{"config-keys": [named]}], "perf-changelog.yaml")
    assert [finding.rule for finding in check(save(paired(opted()), "configs/master.yaml")).findings] == rules


def cell(**content):
    return {KEY: {"scenarios": {"agentic-coding": [{"search-space": [{"spec-decoding": "mtp", **content}]}]}}}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (paired(opted(recipe="absent.yaml"), twin=[["CONFIG_FILE=absent.yaml"]]), "not checked in"),
        (cell(**{"srt-recipe": "a.yaml", "worker": {}}), "srt-recipe"),
        (cell(tp=8), "launched by a script"),
        (master(PLAIN, key=TWIN), "no forced key"),
        (master(["CONFIG_FILE=broken.yaml"]), "cannot be read"),
        (job(args=vllm(al=2), model="gpt2"), "no curve lists"),
        (job("mocker"), "no injector"),
    ],
)
def test_what_cannot_be_told_is_counted(run, content, reason):
    save("[", "broken.yaml")
    text = run("check", save(content, "file.yaml")).stdout
    assert reason in text and "0 errors, 0 warnings" in text and "cannot tell 0" not in text
