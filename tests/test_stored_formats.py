"""What earlier releases wrote must open whole. Add a folder for a new format; never edit an old one.

The results in these run folders come from the stand-in srtctl, and describe no hardware.
"""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, columns

VERSIONS = sorted(path.name for path in ROOT.glob("tests/stored/*"))


@pytest.fixture(autouse=True, params=VERSIONS)
def stored(request):
    shutil.copytree(ROOT / "tests/stored" / request.param, ".", dirs_exist_ok=True)


def test_an_injected_recipe_strips_to_its_original(run):
    run("strip", "injected.yaml")

    assert Path("injected.yaml").read_bytes() == Path("original.yaml").read_bytes()


def test_a_run_folder_stays_done_under_its_plan(run, run_json, status):
    run("sweep", "plan", "plan.yaml", "-o", "run")

    assert status("status", "verdict") == [("done", "verified")] * 2

    # A step takes 24 ms at the first concurrency and 28 ms at the second. The real arm accepts 2 tokens in each.
    tokens_per_second = [2 / 0.024, 2 / 0.028, 2.27 / 0.024, 2.27 / 0.028]
    points = run_json("report", "run", "--json")["points"]
    assert columns(points, "interactivity") == pytest.approx(tokens_per_second)


def test_a_curve_and_settings_are_heeded(run):
    Path("settings.yaml").rename(".synthaccept.yaml")

    text = run("check", "injected.yaml", status=1).stdout

    assert "note[baked-in]" in text
    assert "the right one is 2 (curve," in text


@pytest.mark.parametrize("name", ["run.json", "job.json", "state.json"])
def test_a_value_of_another_type_is_damage(run, name):
    path = next(Path("run").rglob(name))
    content = json.loads(path.read_text())

    for key in content.keys() - {"format"}:
        wrong_value = "Synthetic" if key == "arm" else [{}]
        path.write_text(json.dumps(content | {key: wrong_value}))
        assert "the run folder is damaged" in run("report", "run", status=1).stderr
