import csv
import json
import random
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up_results import arm, result
from support import SHARED, job, needs_shared, save, vllm

from synthaccept.report import comparison, frontier
from synthaccept.report.point import Point

RATES = ("tput_per_gpu", "output_tput_per_gpu", "input_tput_per_gpu")


@pytest.fixture
def report(run):
    return lambda *words: json.loads(run("report", *words, "--json").stdout)


@needs_shared
def test_inferencexs_own_figures(report):
    results = SHARED / "data/results"
    expected = [
        [row[key] for key in ("conc", "median_intvty", *RATES)]
        for row in json.loads((results / "derived/agg_raw_disagg.json").read_text())
    ]
    for source in ("raw_disagg", "derived"):
        points = report(f"--arm=a={results / source}")["points"]
        assert [[point[key] for key in ("concurrency", "interactivity", *RATES)] for point in points] == [
            pytest.approx(row) for row in sorted(expected)
        ]
    points = report(f"--arm=a={results / 'agg_single_node'}")["points"]
    assert [(point["isl"], point["on_frontier"]) for point in points] == [(1024, True), (8192, True), (8192, True)]


def test_the_three_denominators(run, report):
    content = result(1, 10, 1, total_token_throughput=1200, output_throughput=400)
    assert [report(arm("a", [content]))["points"][0][key] for key in RATES] == [100, 50, 200]
    save(json.dumps(content), "plain.json")
    assert "--gpus b=N" in run("report", "--arm=b=plain.json", status=1).stderr
    assert [report("--arm=b=plain.json", "--gpus=b=4")["points"][0][key] for key in RATES] == [300, 100, 200]
    save(json.dumps(content), "gpus_12.json")
    assert [report("--arm=b=gpus_12.json", "--gpus=4+8")["points"][0][key] for key in RATES] == [100, 50, 200]


@pytest.mark.parametrize("seed", range(50))
def test_the_frontier_against_brute_force(seed):
    rng = random.Random(seed)
    points = [
        Point(
            rng.choice("ab"),
            isl=rng.choice([1, 2]),
            interactivity=rng.randint(1, 8),
            tput_per_gpu=rng.randint(1, 8),
            status=rng.choice(["ok", "ok", "failed"]),
        )
        for _ in range(60)
    ]
    frontier.mark(points)
    for point in points:
        rivals = [other.xy for other in points if (other.arm, other.isl, other.status) == (point.arm, point.isl, "ok")]
        beaten = any(x >= point.xy[0] and y >= point.xy[1] and (x, y) != point.xy for x, y in rivals)
        assert point.on_frontier == (point.status == "ok" and not beaten)


@pytest.mark.parametrize(("forced_step", "warned"), [(30, False), (33.9, True)])
def test_known_step_times_give_the_known_answers(run, report, forced_step, warned):
    arms = [
        arm("2.5", [result(8, forced_step, 2.5, k=2)]),
        arm("real", [result(8, 30, 2, k=2)]),
        arm("off", [result(8, 20, 1)]),
    ]
    found = report(*arms, "--project=2.8", "--project=4")
    (split,) = found["split"]
    assert (split["from_acceptance"], split["from_step_cost"]) == pytest.approx((0.25, 30 / forced_step - 1))
    assert ("13.0% longer than in real" in run("report", *arms).stderr) == warned == bool(split["warning"])
    assert [row["break_even"] for row in found["break_even"]] == pytest.approx([forced_step / 20, 1.5])
    truth = result(8, 30, 2.8)
    assert [(row["interactivity"], row["tput_per_gpu"]) for row in found["projection"]][1:] == [
        pytest.approx((1000 / truth["median_tpot_ms"], truth["total_token_throughput"] / 12))
    ]
    assert [(row["among"], row["draft_length"]) for row in found["best_draft_length"]] == [("real", 2)]


def test_uplift_only_where_both_frontiers_reach():
    points = [Point("a", baseline="b", interactivity=x, tput_per_gpu=y) for x, y in ((20, 300), (40, 100))]
    points += [Point("b", interactivity=x, tput_per_gpu=y) for x, y in ((10, 300), (30, 100))]
    frontier.mark(points)
    assert [(row["interactivity"], row["uplift"]) for row in comparison.compare(points, [])["uplift"]] == [
        (20, 0.5),
        (30, 1),
    ]


def test_repeats_pool_but_models_and_lengths_do_not(report):
    repeats = [
        result(4, step, 1, total_input_tokens=tokens) for step, tokens in ((10, 10_240), (20, 9_900), (40, 10_500))
    ]
    others = [result(4, 99, 1, model_id="org/model-fp8"), result(4, 99, 1, total_input_tokens=80_000)]
    points = report(arm("a", repeats + others))["points"]
    assert [(point["repeats"], point["on_frontier"]) for point in points] == [(3, True), (1, True), (1, True)]
    assert (points[0]["interactivity"], points[0]["interactivity_range"]) == (50, [25, 100])


def test_bad_runs_and_files_are_named_and_the_rest_reported(run, report):
    bad = [
        result(2, 1, 2.5, completed=9),
        result(3, 1, 2.5, total_output_tokens=0),
        result(4, 1, 2.7, k=2),
        result(5, 1, 2.5, median_tpot_ms=None),
    ]
    option = arm("forced", [result(1, 30, 2.5, k=2), *bad, {"other": 1}, [1, 2]])
    save(json.dumps(result(9, 1, 1))[:50], "forced/cut.json")
    found = report(option, "--al=forced=2.5")
    assert [(point["status"], point["on_frontier"]) for point in found["points"]] == [
        ("ok", True),
        ("incomplete", False),
        ("incomplete", False),
        ("mismatch", False),
        ("incomplete", False),
    ]
    assert [Path(line.split(":")[0]).name[:3] for line in found["unread"]] == ["5_g", "6_g", "cut"]
    text = run("report", option, "--al=forced=2.5").stdout
    assert all(
        part in text for part in ("only 9 of 10 requests", "no output tokens", "the mean is 2.700", "forced 2.5")
    )


def test_processed_rows(report):
    agentic = {"scenario_type": "agentic-coding", "conc": 2, "request_metrics": {"latency": {"intvty": {"p50": 80}}}}
    agentic["request_metrics"]["throughput"] = {
        "per_gpu": {"total_tput_tps": 9, "input_tput_tps": 8, "output_tput_tps": 1}
    }
    public = {
        "conc": "4",
        "isl": 1,
        "osl": 1,
        "num_decode_gpu": 64,
        "metrics": {"median_intvty": 50, "tput_per_gpu": 7},
    }
    save("\ufeff" + json.dumps([agentic, public]), "é a=b.json")
    points = report("--arm=x=é a=b.json")["points"]
    assert [(point["interactivity"], point["tput_per_gpu"], point["gpus"]) for point in points] == [
        (50, 7, None),
        (80, 9, None),
    ]
    save(json.dumps(agentic | {"request_accounting": {"records_error_dropped": 7}}), "errors.json")
    assert report("--arm=x=errors.json")["points"][0]["reason"] == "7 of its requests failed"


def test_every_output_says_forced_and_keeps_names_as_text(run):
    name = "=1+<b>|@x"
    outputs = [f"-oout.{kind}" for kind in ("csv", "md", "svg", "png", "html", "json")]
    run(
        "report",
        arm(name, [result(1, 30, 2.5, k=2)] * 2, "a"),
        f"--al={name}=2.5",
        arm("real", [result(1, 30, 2)]),
        *outputs,
    )
    with open("out.csv", newline="") as file:
        assert [(row["arm"], row["acceptance"]) for row in csv.DictReader(file)] == [
            (f"'{name}", "forced 2.5"),
            ("real", "real"),
        ]
    assert "| =1+&#60;b&#62;&#124;&#64;x | forced 2.5 |" in Path("out.md").read_text()
    assert f"{name} (forced 2.5)" in ElementTree.parse("out.svg").getroot().itertext()
    assert Path("out.png").read_bytes().startswith(b"\x89PNG") and name not in Path("out.html").read_text()
    assert json.loads(Path("out.json").read_text())["points"][0]["forced"] is True


def test_wrong_use(run, monkeypatch):
    option = arm("a", [result(1, 1, 1)])
    for words in ([], ["--arm=a"], [option, "-o", "x.pdf"], [option, "--gpus=a=0"], [option, "--al=b=2"]):
        run("report", *words, status=2)
    assert "holds no JSON" in run("report", "--arm=a=.git", status=1).stderr
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert "`report` extra" in run("report", option, "-o", "x.svg", status=1).stderr


@pytest.mark.parametrize(
    ("name", "forced"),
    [
        *(
            (name, False)
            for name in ("non-synthetic", "not forced", "without_synthetic", "synthetic-off", "gb200 real")
        ),
        *((name, True) for name in ("synthetic-no-eplb", "Forced, cache off")),
        *((name, None) for name in ("forced-baseline", "unreal", "reinforced")),
    ],
)
def test_what_an_arms_name_says(report, name, forced):
    assert report(arm(name, [result(1, 30, 2)]))["points"][0]["forced"] is forced


def test_real_counts_under_a_forced_name(report):
    assert report(arm("forced", [result(1, 30, 2, k=2)]))["points"][0]["status"] == "mismatch"


def test_unlike_results_are_not_pooled_silently(report):
    found = report(arm("a", [result(1, 10, 1), result(1, 40, 1), result(1, 10, 1, request_rate=5)]))
    assert [point["repeats"] for point in found["points"]] == [2, 1] and "2 repeats differ" in found["warnings"][0]


def test_a_failed_job_folder_shows_its_missing_points(run, report):
    save(job(), "out/7/config.yaml"), save("{}", "out/7/7.json")
    save("✗ Sweep failed (exit code: 9)\n", "out/7/logs/sweep_1007.log")
    save(json.dumps(result(4, 10, 1)), "out/4.json")
    found = report("--arm=real=out", "--gpus=8")
    rows = sorted((point["concurrency"], point["status"]) for point in found["points"])
    assert rows == [(4, "failed"), (4, "ok"), (8, "failed")] and not found["unread"]
    save("[", "out/7/config.yaml")
    assert "config.yaml" in run("report", "--arm=real=out", "--gpus=8", status=1).stderr


def job_folder(name, args, step_ms, length):
    save(job(args=args), f"out/{name}/config.yaml")
    for users in (4, 8):
        content = result(users, step_ms, length, k=2 * (length > 1), model_id="/model/")
        save(json.dumps(content), f"out/{name}/logs/results_concurrency_{users}_gpus_12_ctx_4_gen_8.json")


def test_a_folder_of_jobs_is_parted_into_arms_whose_twins_match(run, report):
    job_folder(1, {"tp": 8} | vllm(al=2.5), 33.9, 2.5)
    job_folder(2, {"tp": 8} | vllm(rejection_sample_method="block"), 30, 2)
    job_folder(3, {"tp": 8}, 20, 1)
    found = report("--arm=all=out", "-o", "chart.svg")
    assert [point["arm"] for point in found["points"][::2]] == ["all synthetic", "all nosynthetic", "all off"]
    assert [row["step_ms"] / row["baseline_step_ms"] for row in found["split"]] == pytest.approx([1.13] * 2)
    assert [row["break_even"] for row in found["break_even"][:2]] == pytest.approx([33.9 / 20, 1.5])
    drawn = " ".join(ElementTree.parse("chart.svg").getroot().itertext())
    assert all(part in drawn for part in ("deepseek-v4-pro", "by up to 13%", "all nosynthetic (real AL 2.00)"))
    assert "--arm NAME=PATH" in run("report", "out/1", status=1).stderr


def test_arms_that_cannot_be_compared_say_why(report):
    job_folder(1, vllm(al=2.5), 30, 2.5)
    arms = "--arm=forced=out/1", arm("real", [result(4, 30, 2)])
    assert "share no workload (deepseek-v4-pro, 1024 in" in report(*arms)["warnings"][0]
    assert "share no topology" in report(*arms, "--model=m")["warnings"][0]


def test_a_run_folder_is_no_arm(run, plan):
    plan("a")
    assert "without --arm" in run("report", "--arm=a=run", status=1).stderr


def test_rows_of_other_set_ups_are_no_repeats(report):
    row = {"hw": "b200", "tp": 8, "ep": 1, "dp_attention": "true", "conc": 4, "median_intvty": 50, "tput_per_gpu": 7}
    rows = [row, row, *(row | {key: key} for key in ("spec_decoding", "recipe_fingerprint")), row | {"pcp_size": 2}]
    points = report(f"--arm=a={save(json.dumps(rows), 'rows.json')}")["points"]
    assert [(point["topology"], point["repeats"]) for point in points] == [
        *(("b200 tp8 dpa", repeats) for repeats in (2, 1, 1)),
        ("b200 tp8 pcp2 dpa", 1),
    ]


def test_exact_lengths_that_are_close_stay_apart(report):
    results = [result(4, 10, 1, total_input_tokens=10 * isl) for isl in (8192, 7168)]
    save("\n".join(map(json.dumps, results)), "appended_gpus_8.json")
    assert [point["isl"] for point in report("--arm=a=appended_gpus_8.json")["points"]] == [7168, 8192]


def test_jobs_as_uploaded_and_at_two_lengths_in_a_project_of_its_own(report):
    job_folder(1, vllm(al=2.5), 30, 2.5), job_folder(2, vllm(al=2.8), 30, 2.8)
    Path("out/2/config.yaml").rename("out/2/logs/config.yaml"), save("", "out/2/logs/sweep_2.log")
    Path("out/2/logs").rename("out/uploaded"), save("a: 1", "config.yaml"), save("", "logs/other")
    assert [point["arm"] for point in report("--arm=a=out")["points"][::2]] == ["a AL=2.5", "a AL=2.8"]
