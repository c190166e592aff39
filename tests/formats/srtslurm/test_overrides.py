"""Selectors, and edits to recipes that have overrides and zips."""

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, job, lengths, load, save, sglang, trtllm

ZIP_OF_LENGTHS = {"backend": {"decode_environment": {TRT_TOKENS: ["1", "1.5"]}}}


def decode_layer(engine, args):
    """Return an override or a zip that sets arguments of the decode worker."""
    return {"backend": {f"{engine}_config": {"decode": args}}}


def with_zip(base, axes):
    return {"base": base, "zip_override_z": decode_layer(base["backend"]["type"], axes)}


def forced_variants():
    return {label.removesuffix("/decode") for label, length in lengths().items() if length}


@pytest.mark.parametrize(
    ("selector", "variants"),
    [
        ("base", {"base"}),
        ("override_a", {"override_a"}),
        ("*_a", {"override_a"}),
        ("zip_override_z", {"zip_override_z[0]", "zip_override_z[1]"}),
        ("zip_override_z[1]", {"zip_override_z[1]"}),
        ("*", {"override_a", "zip_override_z[0]", "zip_override_z[1]"}),
    ],
)
def test_a_selector_forces_only_its_variants(run, selector, variants):
    save(with_zip(job(), {"tp": [1, 2]}) | {"override_a": {"name": "a"}})

    run("inject", f"recipe.yaml:{selector}")

    assert forced_variants() == variants


def test_a_selector_that_matches_nothing_is_shown_the_variants(run):
    save(with_zip(job(), {"tp": [1]}))

    refused = run("inject", "recipe.yaml:override_b", status=1)

    assert "it has base, zip_override_z[0]" in refused.stderr


def test_a_plain_recipe_takes_no_selector(run):
    save(job())

    refused = run("inject", "recipe.yaml:base", status=1)

    assert "it has no variants" in refused.stderr


def test_one_file_can_be_named_twice(run):
    save({"base": job(), "override_a": {}, "override_b": {}})

    run("inject", "recipe.yaml:override_a", "./recipe.yaml:override_b")

    assert lengths() == {"base/decode": None, "override_a/decode": 2.27, "override_b/decode": 2.27}


def test_variants_that_do_not_speculate_and_a_base_without_k_are_skipped(run):
    recipe = {
        "base": job("trtllm", trtllm(None)),
        "override_off": decode_layer("trtllm", {"speculative_config": None}),
        "override_on": decode_layer("trtllm", trtllm(3)),
    }

    notes = run("inject", save(recipe)).stderr

    assert "skipped base" in notes
    assert "skipped override_off" in notes
    assert lengths() == {"base/decode": None, "override_off/decode": None, "override_on/decode": 2.49}


def test_a_zip_item_cannot_be_real_against_a_forced_base(run):
    forced_base = job("sglang", sglang(), {SGLANG_LENGTH: "2.27"})
    path = save(with_zip(forced_base, {"tp": [1, 2]}))
    before = path.read_bytes()

    refused = run("strip", "recipe.yaml:zip_override_z[0]", status=1)

    assert "use a wider selector" in refused.stderr
    assert path.read_bytes() == before


def test_a_zip_item_that_cannot_take_the_token_mode_gets_the_default_one(run):
    save(with_zip(job("sglang", sglang()), {"speculative-eagle-topk": [1, 4]}))

    run("inject", "recipe.yaml")

    env = load()["zip_override_z"]["backend"]["decode_environment"]
    assert env == {"SGLANG_SIMULATE_ACC_TOKEN_MODE": ["real-draft-token", "fixed"]}


def test_a_zip_of_lengths_keeps_its_items_when_stripped(run):
    save({"base": job("trtllm", trtllm()), "zip_override_al": ZIP_OF_LENGTHS})

    run("strip", "recipe.yaml")

    assert lengths() == {"base/decode": None, "zip_override_al[0]/decode": None, "zip_override_al[1]/decode": None}


def test_a_zip_of_lengths_falls_back_to_a_base_that_was_off(run):
    save({"base": job("trtllm", trtllm(), {TRT_TOKENS: "0"}), "zip_override_al": ZIP_OF_LENGTHS})
    run("inject", "recipe.yaml")

    run("strip", "recipe.yaml")

    assert load()["zip_override_al"]["backend"]["decode_environment"] == {TRT_TOKENS: ["0", "0"]}
