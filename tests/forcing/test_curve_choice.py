"""Which curve a worker gets, and what is said about it."""

import pytest
from support import NOT_OPTED, SGLANG_LENGTH, job, lengths, master, save, sglang, vllm

from synthaccept import Refusal, check, inject, lookup, strip

PROBABILISTIC = {"method": "dspark", "draft_sample_method": "probabilistic"}
TIED = job(args=vllm(3, **PROBABILISTIC), model="Kimi-K3.1-Pro")
"""Its two curves differ by the draft head alone, and give 3.08 and 2.88."""
PREVIEW = "kimi-k3.1-pro-dspark-preview"


def own_curve(length, **keys):
    return {"format": 1, "model": "deepseek-v4-pro", "method": "mtp", "thinking_on": {2: length}} | keys


def length_of(content, **options):
    return inject(save(content), **options).changes[-1].acceptance_length


@pytest.mark.parametrize(
    ("model", "args", "length"),
    [
        ("nvidia/Kimi-K2.5-NVFP4", vllm(4, method="eagle3"), 3.24),
        ("/data/deepseek-ai_DeepSeek-V4-Pro", vllm(3), 2.49),
        ("/data/deepseek-ai--DeepSeek-V4-Pro", vllm(3), 2.49),
        ("deepseek-ai/DeepSeek-V4-Pro-DSpark", vllm(5, **PROBABILISTIC), 3.61),
        ("kimik3", vllm(7, method="dspark"), 3.78),
        ("kimik3.1", vllm(3, model="Inferact/Kimi-K3.1-Pro-DSpark", **PROBABILISTIC), 3.08),
        ("kimik3.1", vllm(3, model="/m/Inferact_Kimi-K3.1-Pro-DSpark-preview", **PROBABILISTIC), 2.88),
    ],
)
def test_the_published_value_is_chosen(model, args, length):
    assert length_of(job(args=args, model=model)) == length


def test_curves_that_give_the_same_value_do_not_tie():
    assert lookup("kimik3", 7, sampler="probabilistic") == 3.84


def test_a_present_value_does_not_settle_a_tie_of_draft_heads():
    path = save(job(args=vllm(3, 2.88, **PROBABILISTIC), model="Kimi-K3.1-Pro"))

    with pytest.raises(Refusal, match="2 curves tie"):
        inject(path)
    assert "2 curves tie" in check(path).cannot_tell[0].reason


COMMANDS_THAT_TIE = {
    "inject": ["inject", "recipe.yaml", "--json"],
    "hook": ["hook", "recipe.yaml", "--json"],
    "pair": ["pair", "master.yaml", "key", "--json"],
    "lookup": ["lookup", "kimik3.1", "3", "--method", "dspark"],
    "exec": ["exec", "--print", "vllm", "serve", "kimik3.1", "-sc", vllm(3, **PROBABILISTIC)["speculative-config"]],
}


@pytest.mark.parametrize("name", COMMANDS_THAT_TIE)
def test_a_tie_offers_the_curve_option_which_settles_it(run, name):
    save(TIED)
    save(master(NOT_OPTED, key="key", **{"model-prefix": "kimik3.1"}), "master.yaml")
    command, *words = COMMANDS_THAT_TIE[name]

    refused = run(command, *words, status=1, SYNTHETIC_ACCEPTANCE="true")
    settled = run(command, "--curve", PREVIEW, *words, SYNTHETIC_ACCEPTANCE="true")

    assert "--curve" in refused.stderr
    assert "2.88" in settled.stdout


def test_a_plans_curve_settles_a_tie(run, plan):
    save(TIED)

    refused = run("sweep", "plan", "recipe.yaml", "-o", "run", status=1)
    _real, forced = plan(recipes=["recipe.yaml"], curve=PREVIEW)

    assert "--set curve=NAME" in refused.stderr
    assert forced["acceptance_length"] == 2.88


def test_check_takes_the_curve_that_an_injection_recorded():
    path = save(TIED)
    inject(path, curve=PREVIEW)

    result = check(path)

    assert (result.findings, result.cannot_tell) == ([], [])


def test_fix_keeps_a_named_curve_that_would_not_have_been_chosen():
    path = save(job(args=vllm(4, method="dspark"), model="kimik3"))
    inject(path, curve="kimi-k3-dspark-probabilistic-block")

    check(path, fix=True)

    assert lengths(path) == {"decode": 3.36}


def test_a_named_curve_does_not_outlast_a_change_of_model():
    path = save(job())
    inject(path, curve="deepseek-v4-pro-mtp")
    save(path.read_text().replace("path: deepseek-v4-pro", "path: glm-5.2"))

    (finding,) = check(path).findings

    assert "the right one is 2.5" in finding.message


@pytest.mark.parametrize("option", [{"model": "dsv4"}, {"curve": "deepseek-v4-pro-mtp"}])
@pytest.mark.parametrize(("model", "warnings"), [("deepseek-ai/DeepSeek-V4-Flash", 1), ("/mnt/models", 0)])
def test_naming_a_curve_does_not_hide_another_models_name(option, model, warnings):
    assert len(inject(save(job(model=model)), **option).messages) == warnings


@pytest.mark.parametrize(
    "content",
    [
        job("sglang", sglang(speculative_draft_model_path="org/DeepSeek-V4-Pro-Eagle3")),
        job(
            args=vllm(method="dspark", model="Other/Kimi-K3-DSpark", rejection_sample_method="standard"), model="kimik3"
        ),
    ],
)
def test_another_draft_head_gets_a_warning(content):
    (warning,) = inject(save(content)).messages

    assert "although the draft head is" in warning


def test_a_tie_does_not_ask_for_a_setting_that_the_engine_lacks(run):
    args = {"speculative-algorithm": "DSPARK", "speculative-dspark-block-size": 4}

    refused = run("inject", save(job("sglang", args, model="kimik3")), status=1)

    assert "--curve" in refused.stderr
    assert "state the" not in refused.stderr


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        ("glm-5.2-mtp", "is a curve of glm-5.2"),
        ("kimi-k3.1-pro-dflash", "is for dflash"),
        ("kimi-k3.1-pro-dsprak", "no curve named"),
    ],
)
def test_a_named_curve_that_cannot_be_right_is_refused(curve, message):
    with pytest.raises(Refusal, match=message):
        inject(save(TIED), curve=curve)


def test_an_engine_without_the_setting_says_which_curve_it_takes():
    args = {"method": "dspark", "num-speculative-tokens": 2}

    outcome = inject(save(job("atom", args, model="kimik3")))

    assert outcome.changes[0].acceptance_length == 2.51
    assert "which InferenceX selects" in outcome.messages[0]


def test_a_verifier_that_strip_could_not_restore_gets_a_warning():
    path = save(job(args=vllm(2, 2.51, **PROBABILISTIC), model="kimik3"))
    strip(path)

    (warning,) = inject(path).messages

    assert "the verifier is not stated, and kimi-k3-dspark-probabilistic-block gives 2.51, not 2.48" in warning


def test_a_stated_verifier_gets_none():
    args = vllm(2, rejection_sample_method="standard", **PROBABILISTIC)

    assert inject(save(job(args=args, model="kimik3"))).messages == []


# Settings, and several references.


@pytest.mark.parametrize("command", ["inject", "hook"])
def test_a_files_nearest_settings_are_read(run, command):
    save({"thinking": "off"}, "team/.synthaccept.yaml")
    path = save(job(), "team/recipes/recipe.yaml")

    run(command, path, SYNTHETIC_ACCEPTANCE="true")

    assert lengths(path) == {"decode": 2.61}


def test_exec_reads_the_settings_of_its_folder(run_json):
    save(own_curve(2.1), "curves/own.yaml")
    save({"reference": "curves"}, ".synthaccept.yaml")

    launch = run_json("exec", "--print", "sglang", "serve", "deepseek-v4-pro", "--config", save(sglang()))

    assert launch["env"][SGLANG_LENGTH] == "2.1"


def test_an_option_beats_the_settings():
    save({"thinking": "off"}, ".synthaccept.yaml")

    assert length_of(job(), thinking="on") == 2.27


@pytest.mark.parametrize(("references", "length"), [(["own.yaml", "bundled"], 2.1), (["bundled", "own.yaml"], 2.27)])
@pytest.mark.parametrize("model", ["deepseek-v4-pro", "dsv4"])
def test_the_earlier_reference_wins(run, references, length, model):
    save(own_curve(2.1), "own.yaml")
    path = save(job(model=model))

    run("inject", path, "--reference", references[0], "--reference", references[1])

    assert lengths(path) == {"decode": length}


def test_a_later_reference_serves_the_other_models():
    save(own_curve(2.1), "own.yaml")
    save({"reference": ["own.yaml", "bundled"]}, ".synthaccept.yaml")

    assert length_of(job(model="glm5.2")) == 2.5
    assert check("recipe.yaml").findings == []
