"""How one result becomes a point."""

import json

import pytest
from made_up_results import arm, result
from support import SHARED, needs_shared, save

PUBLIC_RESULTS = SHARED / "data/results"

THROUGHPUT_OF_1200 = result(users=1, step_ms=10, length=1, total_token_throughput=1200, output_throughput=400)

AGENTIC_ROW = {
    "scenario_type": "agentic-coding",
    "conc": 2,
    "request_metrics": {
        "latency": {"intvty": {"p50": 80}},
        "throughput": {"per_gpu": {"total_tput_tps": 9, "input_tput_tps": 8, "output_tput_tps": 1}},
    },
}

PUBLIC_API_ROW = {
    "conc": "4",
    "isl": 1,
    "osl": 1,
    "num_decode_gpu": 64,
    "metrics": {"median_intvty": 50, "tput_per_gpu": 7},
}


def rates_per_gpu(row):
    """Return the total, output and input throughput of a point, or of one of InferenceX's rows."""
    return {"total": row["tput_per_gpu"], "output": row["output_tput_per_gpu"], "input": row["input_tput_per_gpu"]}


@needs_shared
@pytest.mark.parametrize("folder", ["raw_disagg", "derived"])
def test_the_figures_are_those_that_inferencex_computes(report, folder):
    rows = json.loads((PUBLIC_RESULTS / "derived/agg_raw_disagg.json").read_text())
    rows.sort(key=lambda row: row["conc"])

    points = report(f"--arm=a={PUBLIC_RESULTS / folder}")["points"]

    for point, row in zip(points, rows, strict=True):
        assert point["concurrency"] == row["conc"]
        assert point["interactivity"] == pytest.approx(row["median_intvty"])
        assert rates_per_gpu(point) == pytest.approx(rates_per_gpu(row))


@needs_shared
def test_inferencexs_single_node_rows_are_read(report):
    points = report(f"--arm=a={PUBLIC_RESULTS / 'agg_single_node'}")["points"]

    assert [point["isl"] for point in points] == [1024, 8192, 8192]
    assert [point["on_frontier"] for point in points] == [True, True, True]


def test_each_rate_is_divided_by_the_gpus_that_produce_it(only_point):
    point = only_point(arm("a", [THROUGHPUT_OF_1200]))

    assert rates_per_gpu(point) == {"total": 100, "output": 50, "input": 200}


def test_the_gpus_are_never_guessed(run):
    save(json.dumps(THROUGHPUT_OF_1200), "plain.json")

    refusal = run("report", "--arm=b=plain.json", status=1)

    assert "--gpus b=N" in refusal.stderr


def test_the_option_gives_the_gpus_of_a_file_that_names_none(only_point):
    save(json.dumps(THROUGHPUT_OF_1200), "plain.json")

    point = only_point("--arm=b=plain.json", "--gpus=b=4")

    assert rates_per_gpu(point) == {"total": 300, "output": 100, "input": 200}


def test_the_option_splits_the_total_in_a_files_name(only_point):
    save(json.dumps(THROUGHPUT_OF_1200), "gpus_12.json")

    point = only_point("--arm=b=gpus_12.json", "--gpus=4+8")

    assert rates_per_gpu(point) == {"total": 100, "output": 50, "input": 200}


def test_agentic_and_public_rows_are_read_from_an_awkward_file(report):
    save("\ufeff" + json.dumps([AGENTIC_ROW, PUBLIC_API_ROW]), "é a=b.json")

    public, agentic = report("--arm=x=é a=b.json")["points"]

    assert public["interactivity"] == 50
    assert public["tput_per_gpu"] == 7
    assert public["gpus"] is None
    assert agentic["interactivity"] == 80
    assert agentic["tput_per_gpu"] == 9
    assert agentic["gpus"] is None


def test_an_agentic_row_with_failed_requests_says_so(only_point):
    save(json.dumps(AGENTIC_ROW | {"request_accounting": {"records_error_dropped": 7}}), "errors.json")

    point = only_point("--arm=x=errors.json")

    assert point["reason"] == "7 of its requests failed"
