"""A look-up finds the published value for a model and its way of drafting."""

import pytest
from support import SHARED, needs_shared

from synthaccept import Refusal, lookup

GQA = {"method": "eagle3", "head": "Inferact/MiniMax-M3-EAGLE3-GQA"}
PUBLISHED = [
    ("dsv4", 2, {"method": "mtp"}, 2.27),
    ("deepseek-ai/DeepSeek-V4-Pro", 3, {"method": "EAGLE", "thinking": "off"}, 2.97),
    ("dsv4", 6, {"method": "dspark"}, 3.77),
    ("/models/DeepSeek-V4-Pro-0813/", 6, {}, 3.77),
    ("/hub/models--nvidia--GLM-5.2-NVFP4/snapshots/abc", 5, {}, 3.61),
    ("hf:nvidia/Qwen3.5-397B-A17B-NVFP4-V2", 5, {}, 4.41),
    ("GLM-5.2-W4AFP8", "5", {}, 3.61),
    ("GLM-5.2_FP8", "5", {}, 3.61),
    ("GLM-5.2-FP8-dynamic", "5", {}, 3.61),
    ("GLM-5.2-fp8-block", "5", {}, 3.61),
    ("minimaxm3", 3, {"method": "nextn", "head": "MiniMax-M3-EAGLE3"}, 2.83),
    ("minimaxm3", 3, GQA | {"verifier": "standard"}, 2.78),
    ("kimik3", 7, {"sampler": "greedy"}, 3.78),
    ("kimik3", 2, {"sampler": "probabilistic", "verifier": "block"}, 2.51),
]


@pytest.mark.parametrize(("model", "k", "traits", "length"), PUBLISHED)
def test_the_bundled_curves(model, k, traits, length):
    assert lookup(model, k, **traits) == length


@needs_shared
@pytest.mark.parametrize("folder", ["curves-current", "inferencex/golden_al_distribution"])
@pytest.mark.parametrize(("model", "k", "traits", "length"), PUBLISHED)
def test_both_layouts_of_inferencex(folder, model, k, traits, length):
    assert lookup(model, k, reference=SHARED / "data" / folder, **traits) == length


@pytest.mark.parametrize("model", ["deepseek-v4", "deepseek-v4-flash", "glm5_2", "glm-5", "kimi-k3.1"])
def test_names_match_whole(model):
    with pytest.raises(Refusal, match="no curve lists"):
        lookup(model, 2)


def test_a_tie_is_refused_even_if_only_one_curve_has_the_value():
    with pytest.raises(Refusal, match="curves tie"):
        lookup("kimik3", 2, thinking="off")


def test_the_command_prints_one_value_bare(run):
    assert run("lookup", "dsv4", "2", "--method", "mtp").stdout == "2.27\n"


def test_the_command_prints_one_value_as_json(run_json):
    assert run_json("lookup", "glm5.2", "1", "--json")["acceptance_length"] == 1.84


def test_the_command_lists_the_curves_that_fit(run):
    assert "deepseek-v4-pro-0813-dspark  dsv4    on        2.51" in run("lookup", "dsv4", "2").stdout


def test_the_command_lists_every_curve(run_json):
    assert len(run_json("lookup", "--json")["curves"]) == 21


def test_the_command_says_what_would_settle_a_tie(run):
    refused = run("lookup", "minimaxm3", "3", "--method", "eagle3", status=1)

    assert "state the head and verifier" in refused.stderr
