"""`inject` and `strip` on recipes. Their refusals and warnings are in test_edit_refusals.py."""

import shutil
import textwrap

import pytest
from support import (
    CASES,
    ROOT,
    SGLANG_LENGTH,
    SHARED,
    TRT_TOKENS,
    columns,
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

LENGTHS_BY_CASE = {
    "sglang-shared-env": {"prefill": None, "decode": 2.49},
    "sglang-stale-recipe-wide": {"aggregated": 2.49},
    "sglang-zip-draft-lengths": {
        "base/aggregated": 2.49,
        "zip_override_k[0]/aggregated": 1.79,
        "zip_override_k[1]/aggregated": 2.27,
        "zip_override_k[2]/aggregated": 2.49,
    },
    "trtllm-flow-env": {"aggregated": 2.49},
    "vllm-bare-flow": {"aggregated": 2.27},
    "vllm-block-scalar": {"aggregated": 2.27},
    "vllm-dotted": {"aggregated": 2.27},
    "vllm-double-quoted": {"aggregated": 2.27},
    "vllm-duplicate-key": {"aggregated": 2.49},
    "vllm-short-prefill": {"prefill": None, "decode": 2.78},
    "vllm-windows": {"aggregated": 2.27},
}
KIMI = {"method": "dspark", "model": "Inferact/Kimi-K3-DSpark", "draft_sample_method": "probabilistic"}
BLOCK_VERIFIER = vllm(rejection_sample_method="block")
"""Forcing overwrites this member, so `inject` records its old value in a comment."""


@pytest.mark.parametrize("case", LENGTHS_BY_CASE)
def test_each_form_gets_its_reference_value(run, case):
    shutil.copy(CASES / f"{case}.yaml", "recipe.yaml")

    run("inject", "recipe.yaml")
    assert lengths() == LENGTHS_BY_CASE[case]

    run("strip", "recipe.yaml")
    assert set(lengths().values()) == {None}


@needs_shared
def test_the_real_gb200_recipe(run):
    (real,) = (SHARED / "data/inferencex").rglob("vllm/deepseek-v4/8k1k/disagg-gb200-low-latency-mtp2.yaml")

    run("inject", real, "--framework", "dynamo-vllm", "-o", "recipe.yaml")

    assert lengths() == {"prefill": 2.27, "decode": 2.27}


def test_schema_2_variants_and_their_json(run_json):
    source = ROOT / "configs/recipes/sglang-gb200-variants.yaml"

    changes = run_json("inject", source, "-o", "recipe.yaml", "--json")["changes"]

    assert columns(changes, "variant", "draft_length", "acceptance_length") == [
        ("base", 2, 2.27),
        ("override_busy", 2, 2.27),
        ("zip_override_drafts[0]", 1, 1.79),
        ("zip_override_drafts[1]", 3, 2.49),
    ]
    assert set(changes[0]) == {"file", "variant", "role", "engine", "draft_length", "acceptance_length", "source"}
    assert load()["zip_override_drafts"]["roles"]["agg"]["env"] == {SGLANG_LENGTH: ["1.79", "2.49"]}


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
    path = save(job(args=BLOCK_VERIFIER))
    original = path.read_text()
    run("inject", path)
    save(textwrap.indent(path.read_text(), "  "))

    run("strip", path)

    assert path.read_text() == textwrap.indent(original, "  ")


def test_a_new_override_inherits_the_record(run):
    path = save({"base": job(args=BLOCK_VERIFIER)})
    run("inject", path)
    save(path.read_text() + "override_new: {name: new}\n")

    run("strip", path)

    assert load() == {"base": job(args=BLOCK_VERIFIER), "override_new": {"name": "new"}}


def test_a_renamed_override_is_refused_since_it_has_lost_its_record(run):
    override = {"backend": {"vllm_config": {"decode": BLOCK_VERIFIER}}}
    path = save({"base": job(args={"tp": 1}), "override_a": override})
    run("inject", path)
    save(path.read_text().replace("\noverride_a:", "\noverride_b:"))

    refused = run("strip", path, status=1)

    assert "under another name: override_a/decode" in refused.stderr


def test_placeholders_are_kept(run):
    template = '{"method":"mtp","num_speculative_tokens":{k}}'
    recipe = job(args={"speculative-config": template}, sweep={"k": [2, 3]})
    path = save(recipe)

    run("inject", path, "--al", "2.5")
    assert load()["backend"]["vllm_config"]["decode"]["speculative-config"] == (
        '{"method":"mtp","num_speculative_tokens":{k},'
        '"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.5}'
    )

    run("strip", path)
    assert load() == recipe


def test_a_recipe_wide_switch_moves_to_the_role_that_can_hold_it(run):
    save(job("trtllm", trtllm(3), prefill=trtllm(1), environment={TRT_TOKENS: "0.5"}))

    run("inject", "recipe.yaml")

    assert lengths() == {"prefill": None, "decode": 2.49}
    assert load()["backend"]["decode_environment"] == {TRT_TOKENS: "1.49"}


def test_strip_leaves_no_null_block_and_no_other_engines_switch(run):
    save(job("trtllm", trtllm(), {TRT_TOKENS: "1", SGLANG_LENGTH: "2"}))

    run("strip", "recipe.yaml")

    assert load()["backend"]["decode_environment"] == {}


NULL_IN_A_ZIP = {"backend": {"vllm_config": {"decode": {"speculative-config": [vllm(1)["speculative-config"], None]}}}}


@pytest.mark.parametrize(
    "content",
    [
        job("sglang", sglang(), {SGLANG_LENGTH: "-1"}),
        job("trtllm", trtllm(), {TRT_TOKENS: "0"}),
        {"base": job(), "zip_override_z": NULL_IN_A_ZIP},
    ],
)
def test_values_for_off_and_null_items_come_back(run, content):
    path = save(content)
    original = path.read_bytes()

    run("inject", path)
    run("inject", path, "--al=1.5")

    assert set(lengths().values()) == {1.5}
    assert run("strip", path, "-o", "-").stdout_bytes == original


def test_diff_and_output_leave_the_source(run, run_json):
    path = save(job())
    before = path.read_bytes()

    assert '+      speculative-config: \'{"method": "mtp"' in run("inject", path, "--diff").stdout
    assert "2.27" in run_json("inject", path, "--diff", "--json")["diff"]
    assert run("strip", path, "-o", "-").stdout_bytes == before
    assert path.read_bytes() == before


@pytest.mark.parametrize("words", [["copy.yaml", "-o", "both.yaml"], ["-o", "-", "--json"], ["-o", ""]])
def test_an_output_that_cannot_be_written_is_wrong_usage(run, words):
    save(job())
    save(job(), "copy.yaml")

    assert "Usage:" in run("inject", "recipe.yaml", *words, status=2).stderr


def test_inject_from_python():
    outcome = synthaccept.inject(save(job()), thinking="off")

    assert [change.acceptance_length for change in outcome.changes] == [2.61]
    assert lengths() == {"decode": 2.61}


def test_python_gets_a_refusal_for_an_absent_file():
    with pytest.raises(synthaccept.Refusal, match="No such file"):
        synthaccept.strip(["absent.yaml"])


def test_python_gets_a_refusal_for_no_files():
    with pytest.raises(synthaccept.Refusal, match="no file"):
        synthaccept.inject([])
