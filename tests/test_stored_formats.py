"""What earlier releases wrote must open whole. Add a folder for a new format; never edit an old one.

The results in these run folders come from the stand-in srtctl, and describe no hardware.
"""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(autouse=True, params=sorted(path.name for path in ROOT.glob("tests/stored/*")))
def stored(request):
    shutil.copytree(ROOT / "tests/stored" / request.param, ".", dirs_exist_ok=True)


def test_an_injected_recipe(run):
    run("strip", "injected.yaml")
    assert Path("injected.yaml").read_bytes() == Path("original.yaml").read_bytes()


def test_a_run_folder_and_its_plan(run, status):
    run("sweep", "plan", "plan.yaml", "-o", "run")
    assert status("status", "verdict") == [("done", "verified")] * 2
    points = json.loads(run("report", "run", "--json").stdout)["points"]
    assert [point["interactivity"] for point in points] == pytest.approx(
        [1000 * al / ms for al in (2, 2.27) for ms in (24, 28)]
    )


def test_a_curve_and_settings(run):
    Path("settings.yaml").rename(".synthaccept.yaml")
    text = run("check", "injected.yaml", status=1).stdout
    assert "note[baked-in]" in text and "the right one is 2 (curve," in text


@pytest.mark.parametrize("name", ["run.json", "job.json", "state.json"])
def test_a_value_of_another_type_is_damage(run, name):
    path = next(Path("run").rglob(name))
    content = json.loads(path.read_text())
    for key in content.keys() - {"format"}:
        path.write_text(json.dumps(content | {key: [{}] if key != "arm" else "Synthetic"}))
        assert "the run folder is damaged" in run("report", "run", status=1).stderr
