"""Which files `check` reads, and how settings and comments change what it finds."""

from pathlib import Path

import pytest
from support import ROOT, SHARED, job, master, needs_shared, opted, save, vllm

from synthaccept import check

WRONG = job(args=vllm(al=2.49))
IGNORE = "# synthaccept: ignore[al-not-reference]"


def test_invalid_yaml_does_not_hide_other_files():
    save("a: 1\n b: 2\n", "a.yaml")
    save(WRONG)
    save(WRONG, ".venv/hidden.yaml")

    findings = check(".").findings

    assert [(finding.rule, finding.line) for finding in findings] == [("invalid-yaml", 2), ("al-not-reference", 16)]


@pytest.mark.parametrize("folder", ["benchmarks/multi_node/srt-slurm-recipes", "recipes", "mine"])
def test_a_changed_recipe_is_checked_against_the_cells_that_use_it(folder):
    save({"recipe_folders": ["mine"]}, ".synthaccept.yaml")
    three_drafts = {"backend": {"vllm_config": {"decode": vllm(3)}}}
    changed = save({"base": job(), "override_a": three_drafts}, f"{folder}/r.yaml")
    right_cell = opted(2.27, "recipes/r.yaml:base")
    wrong_cell = opted(2.27, "recipes/r.yaml:override_a")
    wrong_cell_of_another_recipe = opted(9, save(job()))
    save(master(right_cell, wrong_cell, wrong_cell_of_another_recipe), "configs/master.yaml")
    save("search-space: [", "configs/broken.yaml")

    (finding,) = check(changed).findings

    assert finding.file == "configs/master.yaml"
    assert "the right one is 2.49" in finding.message


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("2.49}'", "2.49}'  # synthaccept: ignore[placeholder, al-not-reference]", 0),
        ("      spec", f"      {IGNORE}\n      spec", 0),
        ("      spec", f"      {IGNORE}\n      # The reason.\n\n      spec", 0),
        ("2.49}'", "2.49}'  # synthaccept: ignore[placeholder]", 1),
        ("    decode:", f"    decode:  {IGNORE}", 1),
    ],
)
def test_a_comment_excuses_its_rule_on_its_own_entry(run, old, new, status):
    text = save(WRONG).read_text()
    save(text.replace(old, new))

    assert run("check", "recipe.yaml", status=None).exit_code == status


def test_a_comment_at_the_head_of_a_block_scalar_excuses_its_content(run):
    text = save(WRONG).read_text()
    save(text.replace(" '{", f" >  {IGNORE}\n        {{").replace("}'", "}"))

    assert "0 errors" in run("check", "recipe.yaml").stdout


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
def test_settings_reach_a_file_in_a_subfolder(run, settings, al, status):
    save(settings, ".synthaccept.yaml")
    save("deepseek-v4-pro: {2: 2.1}", "own.yaml")
    path = save(job(args=vllm(al=al)), "deep/recipe.yaml")

    checked = run("check", path, status=status)

    assert "cannot tell 0" in checked.stdout


def test_a_misspelt_setting_stops_the_run(run):
    save("thinking: on\nseverity:\n  al-not-refrence: off\n", ".synthaccept.yaml")

    refused = run("check", save(job()), status=1)

    assert "'al-not-refrence' is not one of" in refused.stderr


def test_this_projects_configs_are_clean():
    result = check([ROOT / "configs", ROOT / "reference"])

    assert result.findings == []
    assert result.cannot_tell == []


@needs_shared
def test_the_four_wrong_values_in_inferencex():
    findings = check(SHARED / "data").findings

    errors = [finding for finding in findings if finding.severity == "error"]
    assert {error.rule for error in errors} == {"al-not-reference"}
    assert {Path(error.file).name for error in errors} == {"nvidia-master.yaml"}
    assert [error.line for error in errors] == [7744, 7760, 7792, 7809]
