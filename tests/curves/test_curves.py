import json

import pytest
from support import ROOT, SHARED, needs_shared, save

from synthaccept import Refusal, lookup
from synthaccept.curves import loading as curvefiles

GQA = {"method": "eagle3", "head": "Inferact/MiniMax-M3-EAGLE3-GQA"}
CELLS = [
    ("dsv4", 2, {"method": "mtp"}, 2.27),
    ("deepseek-ai/DeepSeek-V4-Pro", 3, {"method": "EAGLE", "thinking": "off"}, 2.97),
    ("dsv4", 6, {"method": "dspark"}, 3.77),
    ("/models/DeepSeek-V4-Pro-0813/", 6, {}, 3.77),
    ("/hub/models--nvidia--GLM-5.2-NVFP4/snapshots/abc", 5, {}, 3.61),
    ("hf:nvidia/Qwen3.5-397B-A17B-NVFP4-V2", 5, {}, 4.41),
    *((f"GLM-5.2{precision}", "5", {}, 3.61) for precision in ("-W4AFP8", "_FP8", "-FP8-dynamic", "-fp8-block")),
    ("minimaxm3", 3, {"method": "nextn", "head": "MiniMax-M3-EAGLE3"}, 2.83),
    ("minimaxm3", 3, GQA | {"verifier": "standard"}, 2.78),
    ("kimik3", 7, {"sampler": "greedy"}, 3.78),
    ("kimik3", 2, {"sampler": "probabilistic", "verifier": "block"}, 2.51),
]


@pytest.mark.parametrize(("model", "k", "traits", "length"), CELLS)
def test_published_cells(model, k, traits, length):
    assert lookup(model, k, **traits) == length


@needs_shared
@pytest.mark.parametrize("folder", ["curves-current", "inferencex/golden_al_distribution"])
def test_both_inferencex_layouts(folder):
    assert [lookup(model, k, reference=SHARED / "data" / folder, **traits) for model, k, traits, _ in CELLS] == [
        cell[3] for cell in CELLS
    ]


@needs_shared
def test_the_bundled_figures_are_inferencexs():
    def figures(curves):
        return sorted(
            (curve.model, sorted((mode, sorted(row.items())) for mode, row in curve.table.items())) for curve in curves
        )

    assert figures(curvefiles.bundled()) == figures(curvefiles.load(SHARED / "data/curves-current"))


def test_the_bundled_curves_meet_the_schema():
    assert curvefiles.load(ROOT / "reference") == curvefiles.bundled() and len(curvefiles.bundled()) == 15


@pytest.mark.parametrize("model", ["deepseek-v4", "deepseek-v4-flash", "glm5_2", "glm-5", "kimi-k3.1"])
def test_names_match_whole(model):
    with pytest.raises(Refusal, match="no curve lists"):
        lookup(model, 2)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("any.yaml", "m: {thinking_on: {2: 2.1}}\ncollection: {a: b}\n"),
        ("any.yaml", "Org/M: {'2': '2.10'}\r\n"),
        ("any.yaml", "m:\n- 1: 1.5\n- 2: 2.1\n"),
        ("any.yaml", "m: {on: {2: 2.1}, off: {2: 2.5}}"),
        ("any.yaml", "\ufeff{format: 1, model: m, method: MTP, thinking_on: {'2': '2.1'}}"),
        ("any.yaml", "m: {'on': {2: 2.1, 3: null}, 'off': }"),
        ("m_mtp.yaml", "{m: {2: 2.1}, n: {2: 2.2}}"),
        ("m_mtp.yaml", "long-name: {Thinking_On: {2: 2.1}}"),
        ("m__mtp__native__default-default.yaml", "m-fp8: {thinking_on: {2: 2.1}}"),
    ],
)
def test_shapes_of_a_reference(name, text):
    assert lookup("m", 2, method="mtp", reference=save(text, f"my curves/{name}").parent) == 2.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m: {2: 3.5}", "the cell 2: 3.5 is not"),
        ("m: {2: .nan}", "the cell 2: nan is not"),
        ("m: [1.5]", "is not a draft length"),
        ("m: {2: 2, 2: 3}", "has 2 twice"),
        ("m: [{2: 2}, {2: 3}]", "has 2 twice"),
        ("{model: m, method: x, thinking_on: {2: 2}}", "'format' is a required property"),
        ("just text", "there is no curve here"),
        ("{format: 1, model: m, thinking_on: {2: 2}}", "'method' is a required property"),
        ("{format: 1, model: m, method: x, thinking_on: {2: 0}}", "thinking_on.2: 0 is less than"),
        ("{format: 2, thinking_on: {2: 2}}", "upgrade synthaccept"),
    ],
)
def test_faulty_references(text, message):
    with pytest.raises(Refusal, match=message):
        lookup("m", 2, reference=save(text))


def test_a_tie_is_refused_even_if_only_one_curve_has_the_cell():
    with pytest.raises(Refusal, match="curves tie"):
        lookup("kimik3", 2, thinking="off")


def test_the_command(run):
    assert run("lookup", "dsv4", "2", "--method", "mtp").stdout == "2.27\n"
    assert json.loads(run("lookup", "glm5.2", "1", "--json").stdout)["acceptance_length"] == 1.84
    assert "deepseek-v4-pro-0813-dspark  dsv4    on        2.51" in run("lookup", "dsv4", "2").stdout
    assert len(json.loads(run("lookup", "--json").stdout)["curves"]) == 15
    assert "state the head and verifier" in run("lookup", "minimaxm3", "3", "--method", "eagle3", status=1).stderr
