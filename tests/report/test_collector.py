"""Results and files that are no good, and paths that are no arm."""

import json
from pathlib import Path

import pytest
from made_up_results import arm, result
from support import save


@pytest.fixture
def untidy_arm():
    """The options of an arm with one good result, four bad ones, and three files that hold none."""
    contents = [
        result(users=1, step_ms=30, length=2.5, k=2),
        result(users=2, step_ms=1, length=2.5, completed=9),
        result(users=3, step_ms=1, length=2.5, total_output_tokens=0),
        result(users=4, step_ms=1, length=2.7, k=2),
        result(users=5, step_ms=1, length=2.5, median_tpot_ms=None),
        {"other": 1},
        [1, 2],
    ]
    save(json.dumps(result(users=9, step_ms=1, length=1))[:50], "forced/cut.json")
    return [arm("forced", contents), "--al=forced=2.5"]


def test_bad_results_are_listed_but_kept_off_the_frontier(report, untidy_arm):
    points = report(*untidy_arm)["points"]

    assert [point["status"] for point in points] == ["ok", "incomplete", "incomplete", "mismatch", "incomplete"]
    assert [point["on_frontier"] for point in points] == [True, False, False, False, False]


def test_the_table_says_what_is_wrong_with_each_bad_result(run, untidy_arm):
    table = run("report", *untidy_arm).stdout

    assert "only 9 of 10 requests" in table
    assert "no output tokens" in table
    assert "the mean is 2.700" in table
    assert "forced 2.5" in table


def test_files_that_hold_no_result_are_named(report, untidy_arm):
    unread = report(*untidy_arm)["unread"]

    names = [Path(line.partition(":")[0]).name for line in unread]
    assert names == ["5_gpus_12_ctx_4_gen_8.json", "6_gpus_12_ctx_4_gen_8.json", "cut.json"]


def test_a_folder_with_no_results_is_refused(run):
    refusal = run("report", "--arm=a=.git", status=1)

    assert "holds no JSON" in refusal.stderr


def test_a_run_folder_is_no_arm(run, plan):
    plan("a")

    refusal = run("report", "--arm=a=run", status=1)

    assert "without --arm" in refusal.stderr
