"""The settings' `exclude`."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import SGLANG_LENGTH, job, master, opted, save, vllm

from synthaccept import check

WRONG = job(args=vllm(al=2.49))
FILES = {"x.yaml", "a.tmpl.yaml", "legacy/a.yaml", "legacy/deep/b.yaml", "new/legacy/c.yaml", "new/x.yaml"}


def exclude(*globs, folder="."):
    save({"exclude": list(globs)}, f"{folder}/.synthaccept.yaml")


def files_with_findings(paths):
    return {finding.file for finding in check(paths).findings}


@pytest.mark.parametrize(
    ("globs", "excluded"),
    [
        (["legacy"], {"legacy/a.yaml", "legacy/deep/b.yaml", "new/legacy/c.yaml"}),
        (["legacy/"], {"legacy/a.yaml", "legacy/deep/b.yaml", "new/legacy/c.yaml"}),
        (["legacy/**"], {"legacy/a.yaml", "legacy/deep/b.yaml"}),
        (["legacy/*"], {"legacy/a.yaml", "legacy/deep/b.yaml"}),
        (["./legacy/"], {"legacy/a.yaml", "legacy/deep/b.yaml"}),
        (["**/legacy/*.yaml"], {"legacy/a.yaml", "new/legacy/c.yaml"}),
        (["*.tmpl.yaml"], {"a.tmpl.yaml"}),
        (["x.yaml"], {"x.yaml", "new/x.yaml"}),
        (["./x.yaml"], {"x.yaml"}),
        (["x.yaml/", "leg"], set()),
        (["legacy/**", "!./legacy/a.yaml"], {"legacy/deep/b.yaml"}),
    ],
)
def test_globs_match_as_in_gitignore(globs, excluded):
    exclude(*globs)
    for file in FILES:
        save(WRONG, file)

    assert files_with_findings(".") == FILES - excluded
    assert files_with_findings(sorted(FILES)) == FILES - excluded


def test_globs_are_relative_to_the_settings_file(monkeypatch):
    exclude("./old", folder="bench")
    save(WRONG, "bench/old/a.yaml")
    save(WRONG, "old/a.yaml")
    monkeypatch.chdir("old")

    assert files_with_findings("..") == {"../old/a.yaml"}


def test_settings_further_down_do_not_undo_an_exclusion():
    exclude("vendor", "*.tmpl.yaml")
    save("no such setting: 1", "vendor/.synthaccept.yaml")
    save("thinking: on", "own/.synthaccept.yaml")
    paths = [save(WRONG, name) for name in ("vendor/a.yaml", "own/a.tmpl.yaml", "own/b.yaml")]

    assert files_with_findings(paths) == {"own/b.yaml"}


@pytest.mark.parametrize("glob", ["inner", "inner/**"])
def test_a_repository_within_another_is_excluded_only_from_outside(monkeypatch, glob):
    exclude(glob)
    save("gitdir: elsewhere", "inner/.git")
    save(WRONG, "inner/a.yaml")
    assert files_with_findings(".") == set()

    monkeypatch.chdir("inner")

    assert files_with_findings(".") == {"a.yaml"}


@pytest.mark.parametrize("glob", ["legacy", "legacy/**", "*.sh"])
@pytest.mark.parametrize("named", ["legacy", "legacy/serve.sh"])
def test_a_named_path_that_is_excluded_is_no_silent_pass(run, glob, named):
    exclude(glob)
    save(f"export {SGLANG_LENGTH}=2\n", "legacy/serve.sh")

    checked = run("check", named)

    assert checked.stderr == f"note: not checked, because of `exclude` in .synthaccept.yaml: {named}\n"
    assert checked.stdout == "0 files checked: 0 errors, 0 warnings, cannot tell 0\n"


def test_an_excluded_master_near_a_checked_recipe_has_no_say():
    save(job(args=vllm(al=2.27)))
    save(master([*opted(9), "EVAL_CONFIG_FILE=recipe.yaml"]), "configs/master.yaml")
    assert files_with_findings("recipe.yaml") == {"configs/master.yaml", "recipe.yaml"}

    exclude("configs")

    assert files_with_findings("recipe.yaml") == set()


def test_a_cell_is_followed_into_an_excluded_recipe_but_only_the_cell_is_found_and_fixed():
    exclude("recipe.yaml")
    before = save(WRONG).read_text()
    save(master(opted(2.49), ["CONFIG_FILE=recipe.yaml"]), "master.yaml")

    wrong_values = [finding.file for finding in check(".").findings if finding.rule == "al-not-reference"]
    fixed = check(".", fix=True, add_ignores=True).fixed

    assert wrong_values == ["master.yaml"]
    assert fixed == ["master.yaml"]
    assert Path("recipe.yaml").read_text() == before


def test_an_excluded_file_that_a_checked_one_takes_in_gets_no_doubt():
    save({"services": {"a": {"image": "x", "command": "vllm serve m", "env_file": "a.env"}}}, "compose.yaml")
    save(f"{SGLANG_LENGTH}=2\n", "a.env")
    assert "a.env" in [doubt.place.file for doubt in check("compose.yaml").cannot_tell]

    exclude("*.env")
    result = check("compose.yaml")

    assert result.findings == []
    assert "a.env" not in [doubt.place.file for doubt in result.cannot_tell]


def test_fix_does_not_write_through_a_link_to_an_excluded_file():
    exclude("legacy")
    before = save(WRONG, "legacy/a.yaml").read_text()
    Path("link.yaml").symlink_to("legacy/a.yaml")

    assert check("link.yaml", fix=True).files == 0
    assert Path("legacy/a.yaml").read_text() == before


def test_an_invalid_glob_is_refused(run):
    exclude("legacy\\")

    assert "a glob of `exclude` is not valid" in run("check", save(job()), status=1).stderr


def test_inject_neither_heeds_exclude_nor_loads_its_library():
    exclude("recipe.yaml")
    save(job())
    code = "import sys, synthaccept; synthaccept.inject('recipe.yaml'); print('pathspec' in sys.modules)"

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert done.stdout == "False\n"
    assert "synthetic" in Path("recipe.yaml").read_text()
