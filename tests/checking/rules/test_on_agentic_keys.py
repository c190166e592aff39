"""InferenceX's policy for agentic jobs, and the cells that name their recipes with `srt-recipe`."""

import re
import shutil
from pathlib import Path

import pytest
from current_layout import (
    MASTER,
    august_recipe,
    fragment,
    multi_node_cell,
    save_august,
    save_current,
    single_node_cell,
    variant,
)
from support import KEY, SGLANG_LENGTH, SHARED, TWIN, load, master, needs_shared, save, sglang, trtllm, vllm

from synthaccept import check, inject, pair, strip

OPTED_IN = ("SYNTHETIC_ACCEPTANCE=true", "SYNTHETIC_ACCEPTANCE_LENGTH=2.27")
TP4 = {"tensor-parallel-size": 4}
VLLM = {"framework": "vllm", "image": "vllm/vllm-openai:v0.27.1"}


def rules(path="."):
    return [(finding.severity, finding.rule) for finding in check(path).findings]


def only_message(path="."):
    (finding,) = check(path).findings
    return finding.message


# Where the launcher waits to be asked.


def test_an_agentic_cell_that_runs_real_is_found():
    save_august()

    assert rules() == [("warning", "agentic-not-forced")]


def test_an_agentic_key_that_opts_in_needs_no_twin():
    save_august(*OPTED_IN)

    assert rules() == []


def test_a_changed_recipe_alone_shows_that_its_cell_runs_real():
    recipe = save_august(recipe=august_recipe(vllm(al=2.27)))
    assert rules(recipe) == []

    strip(recipe)

    assert rules(recipe) == [("warning", "agentic-not-forced")]


@pytest.mark.parametrize(
    "arguments",
    [
        {"recipe": august_recipe({"tensor-parallel-size": 8}), "spec_decoding": None},
        {"recipe": august_recipe(vllm(enable_adaptive_verification=True))},
        {"key": TWIN},
    ],
    ids=["no speculation", "adaptive verification", "a baseline"],
)
def test_a_cell_that_is_rightly_real_is_left_alone(arguments):
    save_august(**arguments)

    assert rules() == []


def test_a_cell_that_hides_its_speculation_is_found_under_either_policy():
    save_august(spec_decoding=None)
    assert rules() == [("warning", "agentic-not-forced")]

    save({"policy": "agentic"}, ".synthaccept.yaml")
    assert "has no spec-decoding" in only_message()


def test_under_the_agentic_policy_a_cell_needs_no_opt_in_and_may_have_none():
    save({"policy": "agentic"}, ".synthaccept.yaml")
    save_august()
    assert rules() == []

    save_august(*OPTED_IN)
    assert rules() == [("warning", "baked-in")] * 2


def test_pair_opts_in_without_a_twin(run):
    save_august()
    save("- config-keys: [other]\n  description: [Other]\n  pr-link: XXX\n", "perf-changelog.yaml")

    done = run("pair", MASTER, KEY, "--no-twin")

    assert list(load(MASTER)) == [KEY]
    assert load("perf-changelog.yaml")[-1]["config-keys"] == [KEY]
    assert "baseline" not in Path("perf-changelog.yaml").read_text()
    assert "warning" not in done.stderr
    assert rules() == []


def test_pair_warns_of_an_agentic_twin_and_keeps_one_in_step():
    save_august()
    assert "policy forbids" in pair(MASTER, KEY).messages[0]

    content = load(MASTER)
    content[KEY]["precision"] = "fp8"
    save(content, MASTER)
    pair(MASTER, KEY, twin=False)

    assert load(MASTER)[TWIN]["precision"] == "fp8"


# Where the launcher forces by itself.


@pytest.mark.parametrize("cell", [single_node_cell(), multi_node_cell()])
@pytest.mark.parametrize("agentic", [True, False])
def test_a_sound_key_is_clean(cell, agentic):
    save_current(cell, agentic=agentic)

    result = check(".")

    assert (result.findings, result.cannot_tell) == ([], [])


@pytest.mark.parametrize("cell", [single_node_cell(), multi_node_cell()])
def test_pair_points_to_the_sweep(run, cell):
    save_current(cell)

    assert f"synthaccept sweep plan {MASTER}:{KEY}" in run("pair", MASTER, KEY, status=1).stderr


@pytest.mark.parametrize("checked", [".", MASTER, "benchmarks"])
def test_a_committed_switch_is_one_warning(checked):
    recipe = save_current(single_node_cell())
    inject(recipe, model="dsv4")

    assert rules(checked) == [("warning", "baked-in")]


def test_a_switch_is_found_in_a_recipe_that_no_cell_names_yet():
    save_current(single_node_cell())
    unnamed = save(fragment(env={SGLANG_LENGTH: "2.27"}), "benchmarks/new.yaml")

    assert rules(unnamed) == [("warning", "baked-in")]


def test_the_settings_can_turn_the_warning_off():
    save_current(single_node_cell(), fragment(env={SGLANG_LENGTH: "2.27"}))
    save({"severity": {"baked-in": "off"}}, ".synthaccept.yaml")

    assert rules() == []


def test_the_draft_length_comes_from_the_variant_that_fits():
    recipe = fragment(override_a=variant(4), override_b=variant(8, speculative_num_steps=9))

    save_current(single_node_cell(conc_list=[4]), recipe)
    assert rules() == []

    save_current(single_node_cell(conc_list=[4, 8]), recipe)
    assert re.search("look-up at launch will be refused: .* 9 draft tokens", only_message())


def test_the_model_comes_from_the_master():
    served_as_another = fragment(sglang(tensor_parallel_size=4, served_model_name="moonshotai/Kimi-K3"))
    save_current(single_node_cell(), served_as_another)
    assert rules() == []

    save_current(single_node_cell(), model="a/New", model_prefix="new")
    assert "no curve lists the model a/New or new" in only_message()


def test_a_fixed_length_cell_needs_no_curve():
    save_current(single_node_cell(), agentic=False, model="a/New", model_prefix="new")

    assert rules() == []


def test_the_image_comes_from_the_master():
    save_current(single_node_cell(), fragment(vllm() | TP4, "vllm"), framework="vllm", image="vllm/vllm-openai:v0.19.0")

    (finding,) = check(".").findings

    assert (finding.rule, finding.file) == ("unsupported-engine", MASTER)


def test_the_launcher_leaves_adaptive_verification_real():
    save_current(single_node_cell(), fragment(vllm(enable_adaptive_verification=True) | TP4, "vllm"), **VLLM)

    assert rules() == []


@pytest.mark.parametrize(("window", "findings"), [(4, 0), (3, 1), (None, 1), ("4", 1)])
def test_the_launcher_wants_qwens_window_spelled_out(window, findings):
    args = sglang(3, tensor_parallel_size=4, speculative_num_draft_tokens=window)
    save_current(single_node_cell(), fragment(args), model="nvidia/Qwen3.5-397B-A17B-NVFP4", model_prefix="qwen3.5")

    assert rules() == [("error", "invalid-config")] * findings


TWO_VARIANTS = fragment(override_a=variant(), override_b=variant())
REJECTED = {
    "a missing file": (single_node_cell(srt_recipe="other.yaml"), None, "has no other.yaml"),
    "a missing evaluation recipe": (multi_node_cell(eval_srt_recipe="other.yaml"), None, "has no other.yaml"),
    "a missing variant": (multi_node_cell(srt_recipe="recipe.yaml:override_c"), TWO_VARIANTS, "matches nothing"),
    "two variants on several nodes": (multi_node_cell(), TWO_VARIANTS, "add a selector"),
    "two variants that fit": (single_node_cell(), TWO_VARIANTS, "2 variants fit the cell at concurrency 4"),
    "no variant for a concurrency": (single_node_cell(), fragment(override_a=variant(4)), "has CONC 4 and not 8"),
    "another tp": (single_node_cell(tp=8), None, "has tp 4 and not 8"),
    "another ep": (single_node_cell(ep=4), None, "has ep 1 and not 4"),
    "DP attention": (single_node_cell(dp_attn=True), None, "has dp-attn off and not on"),
    "another engine": (single_node_cell(), fragment(vllm() | TP4, "vllm"), "has the engine vllm and not sglang"),
    "no label on one node": (single_node_cell(spec_decoding=None), None, "has speculation on and not off"),
    "a false label": (multi_node_cell(), fragment(TP4), "no generating worker speculates"),
    "no concurrency": (single_node_cell(conc_list=None), None, "the cell has no concurrency"),
    "a concurrency in words": (single_node_cell(conc_list=["many"]), None, "conc-list holds 'many'"),
    "another model": (multi_node_cell(), fragment() | {"model": {"path": "other"}}, "sets model.path to other"),
    "a misspelt field": (multi_node_cell(**{"kv-ofloading": "dram"}), None, "write kv-offloading"),
    "a misspelt field of a role": (multi_node_cell(worker={"tp": 4, "num_worker": 2}), None, "write num-worker"),
    "both ways to name a recipe": (
        multi_node_cell(worker={"tp": 4, "additional-settings": ["CONFIG_FILE=a.yaml"]}),
        None,
        "srt-recipe takes the place of CONFIG_FILE",
    ),
}


@pytest.mark.parametrize("name", REJECTED)
def test_what_the_launcher_rejects_is_an_error(name):
    cell, recipe, message = REJECTED[name]
    save_current(cell, recipe)

    (finding,) = check(".").findings

    assert (finding.severity, finding.rule, finding.file) == ("error", "invalid-config", MASTER)
    assert message in finding.message


@pytest.mark.parametrize(
    ("engine", "args", "labels"),
    [
        ("sglang", sglang(tp_size=8, dp_size=8, ep_size=8, enable_dp_attention=True), {"ep": 8, "dp_attn": True}),
        ("vllm", vllm() | {"data-parallel-size": 8, "enable-expert-parallel": True}, {"ep": 8, "dp_attn": True}),
        ("vllm", vllm() | {"tensor-parallel-size": 8, "decode-context-parallel-size": 2}, {"dcp_size": 2}),
        ("sglang", sglang(tp_size=8, decode_context_parallel_size=2), {"dcp_size": 2}),
        ("trtllm", trtllm() | {"tensor_parallel_size": 8, "moe_expert_parallel_size": 4}, {"ep": 4}),
        ("atom", {"method": "mtp", "num-speculative-tokens": 2, "enable-expert-parallel": True}, {"ep": 8}),
    ],
)
def test_each_engines_parallelism_is_compared_with_the_labels(engine, args, labels):
    entry = {"framework": engine, "image": "alias"}

    save_current(single_node_cell(tp=8, **labels), fragment(args, engine), **entry)
    assert rules() == []

    save_current(single_node_cell(tp=8), fragment(args, engine), **entry)
    assert "no variant fits" in only_message()


def test_a_single_node_recipe_may_be_named_by_its_whole_path_beside_cells_that_keep_config_file():
    recipe = save_current(single_node_cell())
    content = load(MASTER)
    del content[KEY]["srt-recipe-dir"]
    content[KEY]["scenarios"]["agentic-coding"][0]["search-space"][0]["srt-recipe"] = str(recipe)

    cell = {"spec-decoding": "mtp", "prefill": {"additional-settings": [f"CONFIG_FILE={recipe}"]}}
    content["multi-node"] = {"model-prefix": "dsv4", "scenarios": {"agentic-coding": [{"search-space": [cell]}]}}
    save(content, MASTER)

    result = check(".")

    assert (result.findings, result.cannot_tell) == ([], [])

    cell["prefill"]["additional-settings"].append("SYNTHETIC_ACCEPTANCE=true")
    save(content, MASTER)
    assert rules() == [("warning", "baked-in")]


def test_a_misspelt_scenario_is_an_error():
    save_current(single_node_cell())
    save(Path(MASTER).read_text().replace("agentic-coding", "agentic_coding"), MASTER)

    assert only_message() == "nothing reads agentic_coding; write agentic-coding"


# What cannot be told.


def test_cells_that_do_not_speculate_are_left_out():
    content = master(["CONFIG_FILE=absent.yaml"], ["CONFIG_FILE=absent.yaml"])
    del content[KEY]["scenarios"]["fixed-seq-len"][0]["search-space"][0]["spec-decoding"]

    (item,) = check(save(content, MASTER)).cannot_tell

    assert "recipe_folders" in item.as_json()["way_out"]


# InferenceX's own files.


@needs_shared
def test_the_current_samples_are_followed_to_their_end():
    result = check(SHARED / "data/inferencex-current")

    assert (result.files, result.findings, result.cannot_tell) == (9, [], [])


@needs_shared
def test_taking_away_every_opt_in_and_switch_is_found_in_every_agentic_cell():
    shutil.copytree(SHARED / "data/inferencex", "ix", copy_function=shutil.copyfile)
    assert ("warning", "agentic-not-forced") not in rules("ix")

    path = Path("ix/configs/nvidia-master.yaml")
    save(re.sub(r""" +- ["']?SYNTHETIC.*\n""", "", path.read_text()), path)
    assert rules("ix").count(("warning", "agentic-not-forced")) == 38

    for recipe in Path("ix/benchmarks").rglob("*.yaml"):
        if re.search("SIMULATE_ACC|FORCE_NUM_ACC|synthetic_acc", recipe.read_text()):
            strip(recipe)
    assert rules("ix").count(("warning", "agentic-not-forced")) == 107
