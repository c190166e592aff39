import json
from pathlib import Path

import pytest
from support import ROOT, SHARED, TRT_TOKENS, job, lengths, load, master, needs_shared, opted, save, trtllm, vllm

from synthaccept import check
from synthaccept.checking import inspection
from synthaccept.checking.rule import all_rules

RULES = [rule.name for rule in all_rules()]

WRONG = job(args=vllm(al=2.49))


def test_the_text_of_a_finding(run):
    save(job("trtllm", trtllm(), {TRT_TOKENS: "1.49"}))
    assert run("check", ".", status=1).stdout.splitlines() == [
        "recipe.yaml:20:5: error[al-not-reference]: acceptance length 2.49 is not the reference value; "
        "the right one is 2.27 "
        "(deepseek-v4-pro-mtp, thinking on, 2 draft tokens). "
        "2.49 is the cell of deepseek-v4-pro-mtp, thinking on, 3 draft tokens",
        f"     20 |     {TRT_TOKENS}: '1.49'",
        "        |     ^",
        "cannot tell (1): cannot read a TensorRT-LLM release from the image; "
        "before 1.3.0rc15 it runs real, and says little; first at recipe.yaml:4",
        "1 file checked: 1 error, 0 warnings, cannot tell 1",
    ]


def test_machine_formats_keep_users_text_as_text(run):
    path = save(WRONG, "a,b:c%\n::error::x.yaml")
    save(job("mocker"))
    first, notice = run("check", ".", "--format", "github", status=1).stdout.splitlines()
    assert first.startswith("::error file=a%2Cb%3Ac%25%0A%3A%3Aerror%3A%3Ax.yaml,line=16,col=") and notice.startswith(
        "::notice"
    )
    (finding,) = json.loads(run("check", path, "--format", "json", status=1).stdout)["findings"]
    assert list(finding) == ["rule", "severity", "file", "line", "column", "message"]
    assert path.read_text().splitlines()[15][finding["column"] - 1 :].startswith("synthetic_acceptance_length")
    (result,) = json.loads(run("check", path, "--format", "sarif", status=1).stdout)["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "a%2Cb%3Ac%25%0A%3A%3Aerror%3A%3Ax.yaml"
    )


def test_many_warnings_are_shortened_and_do_not_fail(run):
    for index in range(5):
        save(job(args=vllm(model="<X>")), f"{index}.yaml")
    assert "warning[placeholder]: 2 more" in run("check", ".").stdout
    assert run("check", ".", "--verbose").stdout.count("warning[placeholder]") == 5


def test_invalid_yaml_does_not_hide_other_files():
    save("a: 1\n b: 2\n", "a.yaml"), save(WRONG), save(WRONG, ".venv/hidden.yaml")
    assert [(each.rule, each.line) for each in check(".").findings] == [("invalid-yaml", 2), ("al-not-reference", 16)]


@pytest.mark.parametrize("folder", ["benchmarks/multi_node/srt-slurm-recipes", "recipes", "mine"])
def test_a_changed_recipe_is_checked_against_the_cells_that_use_it(folder):
    save({"recipe_folders": ["mine"]}, ".synthaccept.yaml")
    path = save({"base": job(), "override_a": {"backend": {"vllm_config": {"decode": vllm(3)}}}}, f"{folder}/r.yaml")
    save(job()), save("search-space: [", "configs/broken.yaml")
    save(
        master(opted(recipe="recipes/r.yaml:base"), opted(recipe="recipes/r.yaml:override_a"), opted(9)),
        "configs/m.yaml",
    )
    (finding,) = check(path).findings
    assert finding.file == "configs/m.yaml" and "the right one is 2.49" in finding.message


def test_fix_mends_values_in_recipes_and_masters(run):
    save(job(args=vllm(al=2.49), prefill=vllm(al=2.49)), "typed.yaml")
    run("inject", save(job(), "injected.yaml"), "--al", "3")
    save(job(args={"speculative-config": {"method": "mtp", "num_speculative_tokens": 2}}))
    before = save(master(opted(2.49)), "master.yaml").read_text()
    run("check", ".", "--fix")
    assert lengths("typed.yaml") == {"prefill": 2.27, "decode": 2.27} and load() == job()
    assert '"al": 2.27' in Path("injected.yaml").read_text()
    assert Path("master.yaml").read_text() == before.replace("2.49", "2.27")


@pytest.mark.parametrize(
    "content",
    [
        job(args=vllm(al=2.61)),
        job(args=vllm(4, 3, method="dspark", draft_sample_method="probabilistic"), model="kimik3"),
    ],
)
def test_fix_leaves_what_has_two_answers(run, content):
    run("check", save(content), "--fix", status=1)
    assert load() == content


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("2.49}'", "2.49}'  # synthaccept: ignore[placeholder, al-not-reference]", 0),
        ("      spec", "      # synthaccept: ignore[al-not-reference]\n      spec", 0),
        ("      spec", "      # synthaccept: ignore[al-not-reference]\n      # The reason.\n\n      spec", 0),
        (" '{", " >  # synthaccept: ignore[al-not-reference]\n        {", 0),
        ("2.49}'", "2.49}'  # synthaccept: ignore[placeholder]", 1),
        ("    decode:", "    decode:  # synthaccept: ignore[al-not-reference]", 1),
    ],
)
def test_ignore_comments(run, old, new, status):
    text = save(WRONG).read_text().replace(old, new)
    assert run("check", save(text.replace("}'", "}") if ">" in new else text), status=None).exit_code == status


@pytest.mark.parametrize(
    ("settings", "al", "status"),
    [
        ("", 2.27, 0),
        ("thinking: off", 2.61, 0),
        ("thinking: 'OFF'", 2.27, 1),
        ("severity: {al-not-reference: off}", 2, 0),
        ("severity: {al-not-reference: note}", 2, 0),
        ("reference: own.yaml", 2.1, 0),
    ],
)
def test_settings(run, settings, al, status):
    save(settings, ".synthaccept.yaml"), save("deepseek-v4-pro: {2: 2.1}", "own.yaml")
    result = run("check", save(job(args=vllm(al=al)), "deep/recipe.yaml"), status=status)
    assert "cannot tell 0" in result.stdout


def test_a_misspelt_setting_stops_the_run(run):
    save("thinking: on\nseverity:\n  al-not-refrence: off\n", ".synthaccept.yaml")
    assert "'al-not-refrence' is not one of" in run("check", save(job()), status=1).stderr


def test_every_rule_is_in_the_schema_and_the_docs():
    schema = json.loads((ROOT / "synthaccept/schemas/settings.json").read_text())
    assert schema["properties"]["severity"]["propertyNames"]["enum"] == list(RULES)
    assert [rule for rule in RULES if f"| `{rule}` |" not in (ROOT / "docs/check.md").read_text()] == []


def test_this_projects_configs_are_clean():
    assert check([ROOT / "configs", ROOT / "reference"])[:2] == ([], [])


@needs_shared
def test_the_four_wrong_values_in_inferencex():
    errors = [each for each in check(SHARED / "data").findings if each.severity == "error"]
    expected = [("al-not-reference", "nvidia-master.yaml", line) for line in (7744, 7760, 7792, 7809)]
    assert [(each.rule, Path(each.file).name, each.line) for each in errors] == expected


def test_fix_does_not_overwrite_an_edit_made_meanwhile(run, monkeypatch):
    def judge_then_edit(subject):
        save(job(name="edited"))
        return judge(subject)

    judge = inspection.apply_rules
    monkeypatch.setattr(inspection, "apply_rules", judge_then_edit)
    assert "changed while it was being edited" in run("check", save(WRONG), "--fix", status=1).stderr
    assert load() == job(name="edited")
