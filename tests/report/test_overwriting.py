"""An output never replaces a result."""

import json
from pathlib import Path

import pytest
from made_up_results import arm, result
from made_up_sweep import grid, save_sweep
from support import save

RESULT = "a/0_gpus_12_ctx_4_gen_8.json"


@pytest.fixture
def inputs():
    option = arm("a", [result(users=1, step_ms=30, length=2)])
    save("{", "a/cut.json")
    save("metric,value\n", "a/profile_export_aiperf.csv")
    save(json.dumps(result(users=2, step_ms=30, length=2)), "not-given.json")
    Path("link.html").symlink_to(RESULT)
    Path("other-name").symlink_to("a")
    return [option, save_sweep(grid(["balanced"], [1]))]


@pytest.mark.parametrize(
    "path",
    [
        RESULT,
        f"run/../{RESULT}",
        "other-name/cut.json",
        "link.html",
        "a/profile_export_aiperf.csv",
        "not-given.json",
        "run/run.json",
        "run/jobs/balanced-synthetic-1-1024-1/state.json",
    ],
)
def test_a_result_is_not_replaced(run, inputs, path):
    before = Path(path).read_bytes()

    refusal = run("report", *inputs, "-o", "first.md", "-o", path, status=1)

    assert "give -o another name" in refusal.stderr
    assert Path(path).read_bytes() == before
    assert not Path("first.md").exists()


@pytest.mark.parametrize("path", ["curve.json", "a/server_metrics_export.json"])
def test_a_curve_and_the_evidence_beside_a_picked_file_are_inputs_too(run, inputs, path):
    save("{}", path)

    refusal = run("report", f"--arm=a={RESULT}", "--reference=curve.json", "-o", path, status=1)

    assert "give -o another name" in refusal.stderr


@pytest.mark.parametrize("path", ["a/report.json", "a/report.csv", "a/report.md", "run/report.json"])
def test_an_earlier_report_among_the_results_is_replaced_and_not_read(run, report, inputs, path):
    first = report(*inputs, "-o", path)

    second = report(*inputs, "-o", path)

    assert second == first
