"""Arms that are made of srtctl's job folders."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up_results import arm, result
from support import job, load, save, vllm


def save_job(job_id, args, step_ms, length):
    """Save a job's folder below `out`, with a result at each of its two concurrencies."""
    save(job(args=args), f"out/{job_id}/config.yaml")
    k = 2 if length > 1 else None
    for users in (4, 8):
        content = result(users, step_ms, length, k, model_id="/model/")
        save(json.dumps(content), f"out/{job_id}/logs/results_concurrency_{users}_gpus_12_ctx_4_gen_8.json")


@pytest.fixture
def failed_job():
    """A job that failed before its concurrencies 4 and 8, beside one loose result at 4."""
    save(job(), "out/7/config.yaml")
    save("{}", "out/7/7.json")
    save("✗ Sweep failed (exit code: 9)\n", "out/7/logs/sweep_1007.log")
    save(json.dumps(result(users=4, step_ms=10, length=1)), "out/4.json")


@pytest.fixture
def three_jobs():
    """Jobs that differ in speculation alone: forced with a step that is 13% longer, real, and off."""
    save_job(1, {"tp": 8} | vllm(al=2.5), step_ms=33.9, length=2.5)
    save_job(2, {"tp": 8} | vllm(rejection_sample_method="block"), step_ms=30, length=2)
    save_job(3, {"tp": 8}, step_ms=20, length=1)


def test_a_failed_job_shows_its_missing_points(report, failed_job):
    document = report("--arm=real=out", "--gpus=8")

    statuses = sorted((point["concurrency"], point["status"]) for point in document["points"])
    assert statuses == [(4, "failed"), (4, "ok"), (8, "failed")]
    assert document["unread"] == []


def test_a_job_whose_recipe_is_damaged_is_refused(run, failed_job):
    save("[", "out/7/config.yaml")

    refusal = run("report", "--arm=real=out", "--gpus=8", status=1)

    assert "config.yaml" in refusal.stderr


def test_a_folder_of_jobs_is_split_into_an_arm_for_each_kind(report, three_jobs):
    points = report("--arm=all=out")["points"]

    assert [point["arm"] for point in points] == ["all synthetic"] * 2 + ["all nosynthetic"] * 2 + ["all off"] * 2


def test_jobs_that_differ_in_speculation_alone_are_compared(report, three_jobs):
    document = report("--arm=all=out")

    step_ratios = [row["step_ms"] / row["baseline_step_ms"] for row in document["split"]]
    break_even_at_4 = [row["break_even"] for row in document["break_even"] if row["concurrency"] == 4]
    assert step_ratios == pytest.approx([1.13, 1.13])
    assert break_even_at_4 == pytest.approx([33.9 / 20, 1.5])


def test_the_chart_names_the_model_the_step_cost_and_the_real_length(report, three_jobs):
    report("--arm=all=out", "-o", "chart.svg")

    text = " ".join(ElementTree.parse("chart.svg").getroot().itertext())
    assert "deepseek-v4-pro" in text
    assert "by up to 13%" in text
    assert "all nosynthetic (real AL 2.00)" in text


def test_a_jobs_folder_is_no_run_folder(run, three_jobs):
    refusal = run("report", "out/1", status=1)

    assert "--arm NAME=PATH" in refusal.stderr


@pytest.mark.parametrize(
    ("options", "warning"),
    [([], "share no workload (deepseek-v4-pro, 1024 in"), (["--model=m"], "share no topology")],
    ids=["other models", "other topologies"],
)
def test_arms_that_cannot_be_compared_say_why(report, options, warning):
    save_job(1, vllm(al=2.5), step_ms=30, length=2.5)
    real = arm("real", [result(users=4, step_ms=30, length=2)])

    document = report("--arm=forced=out/1", real, *options)

    assert warning in document["warnings"][0]


def test_jobs_at_two_lengths_are_two_arms_wherever_they_lie(report):
    save_job(1, vllm(al=2.5), step_ms=30, length=2.5)
    save_job(2, vllm(al=2.8), step_ms=30, length=2.8)
    # The second job is as srtctl uploads it: its logs alone, with a copy of the recipe.
    Path("out/2/config.yaml").rename("out/2/logs/config.yaml")
    save("", "out/2/logs/sweep_2.log")
    Path("out/2/logs").rename("out/uploaded")
    # Both lie in a project that has a config.yaml and logs of its own.
    save("a: 1", "config.yaml")
    save("", "logs/other")

    points = report("--arm=a=out")["points"]

    assert [point["arm"] for point in points] == ["a AL=2.5"] * 2 + ["a AL=2.8"] * 2


@pytest.mark.parametrize(
    ("names", "topologies"),
    [
        (["dep8-mtp2", "dep8-mtp2", "tp4"], ["dep8-mtp2", "tp4"]),
        (["dep8-forced", "dep8-nosynthetic", "tp4"], ["dep8", "tp4"]),
        (["dep8-k2-al2.5-0123456789", "dep8-k2-nosynthetic-abcdefabcd", "tp4-off-0123456789"], ["dep8", "tp4"]),
    ],
)
def test_a_topology_has_its_recipes_name(report, names, topologies):
    arguments = [{"tp": 8} | vllm(al=2.5), {"tp": 8} | vllm(), {"tp": 4} | vllm()]
    for job_id, (name, args) in enumerate(zip(names, arguments, strict=True)):
        save(job(name=name, args=args), f"out/{job_id}/config.yaml")
        save("", f"out/{job_id}/logs/sweep_{job_id}.log")

    assert sorted({point["topology"] for point in report("--arm=all=out")["points"]}) == topologies


def test_recipes_that_only_share_a_name_are_two_topologies(report):
    save_job(1, {"tp": 8} | vllm(al=2.5), step_ms=30, length=2.5)
    save_job(2, {"tp": 4} | vllm(), step_ms=30, length=2)

    document = report("--arm=all=out")

    assert len({point["topology"] for point in document["points"]}) == 2
    assert document["uplift"] == []
    assert "their recipes differ in backend.vllm_config.decode.tp" in " ".join(document["warnings"])


def test_jobs_with_other_concurrencies_are_compared_on_those_that_both_have(report, three_jobs):
    recipe = load("out/2/config.yaml")
    recipe["benchmark"]["concurrencies"] = "4"
    save(recipe, "out/2/config.yaml")
    next(Path("out/2/logs").glob("*concurrency_8*")).unlink()

    (gain,) = report("--arm=all=out")["gain"]

    assert (gain["pairs"], gain["note"]) == (1, "leaves out 1 unpaired point")


def test_jobs_with_other_drafters_are_no_silent_twins(report):
    save_job(1, vllm(al=2.5), step_ms=30, length=2.5)
    save_job(2, vllm(method="eagle3", model="org/head"), step_ms=30, length=2)

    document = report("--arm=forced=out/1", "--arm=real=out/2")

    assert document["gain"][0]["note"] == "the set-ups differ"
    assert "more than acceptance (mtp greedy against eagle3 org/head greedy)" in document["warnings"][0]
