import json
from pathlib import Path

import pytest
from support import (
    KEY,
    ROOT,
    SGLANG_LENGTH,
    SHARED,
    job,
    lengths,
    load,
    master,
    needs_shared,
    opted,
    save,
    sglang,
    trtllm,
    vllm,
)
from synthaccept.injectors.sglang import Sglang

from synthaccept import Change, strip


@pytest.mark.parametrize(
    "target",
    [
        ROOT / "configs/plans/gb200-pair.yaml",
        pytest.param(f"{SHARED}/data/inferencex/configs/nvidia-master.yaml:{KEY}", marks=needs_shared),
    ],
)
def test_the_gb200_pair(run, target):
    result = run("sweep", "plan", target, "-o", "run", "--json")
    jobs = json.loads(result.stdout)["jobs"]
    arms = [("nosynthetic", None), ("synthetic", 2.27)]
    assert [(each["gpus"], each["arm"], each["acceptance_length"]) for each in jobs] == [
        (n, *arm) for n in (8, 40, 16, 24) for arm in arms
    ]
    assert len({load(each["recipe"])["name"] for each in jobs}) == 8 and result.stderr.count("no evidence") == 2
    for real, forced in zip(jobs[::2], jobs[1::2], strict=True):
        assert set(lengths(forced["recipe"]).values()) == {2.27}
        strip(forced["recipe"])
        assert load(forced["recipe"]) | {"name": ""} == load(real["recipe"]) | {"name": ""}


def test_the_grid_shares_baselines_and_lists_what_is_impossible(run):
    planned = json.loads(run("sweep", "plan", ROOT / "configs/plans/gb200-grid.yaml", "-o", "run", "--json").stdout)
    assert [(each["draft_length"], each["acceptance_length"]) for each in planned["jobs"]] == [
        (0, None),
        (1, None),
        (1, 1.79),
        (1, 1.5),
        (2, None),
        (2, 2.27),
        (2, 1.5),
        (2, 2.5),
        (3, None),
        (3, 2.49),
        (3, 1.5),
        (3, 2.5),
    ]
    assert ["2.5 is above 2" in reason for reason in planned["skipped"]] == [True]
    assert planned["jobs"][0]["arm"] == "off" and "speculative" not in Path(planned["jobs"][0]["recipe"]).read_text()


def test_a_forced_source_is_stripped_for_its_baseline_and_never_edited(run, plan):
    real = job(args=vllm(rejection_sample_method="block"), prefill=vllm(1))
    run("inject", save(real), "--al", "1.5")
    before = Path("recipe.yaml").read_bytes()
    baseline, forced = plan(recipes=["recipe.yaml"], draft_lengths=["2"])
    assert load(baseline["recipe"]) == real | {"name": baseline["name"]}
    assert lengths(forced["recipe"]) == {"decode": 2.27, "prefill": None} and Path("recipe.yaml").read_bytes() == before


def test_variants_and_sweeps_become_complete_recipes(plan):
    base = job("sglang", sglang(), {SGLANG_LENGTH: "3"}, extra=None)
    save({"base": base, "override_a": {"benchmark": {"isl": 8}}, "zip_override_z": {"name": ["x", "y"]}}, "a.yaml")
    save(
        job(args={"speculative-config": '{"method":"mtp","num_speculative_tokens":{k}}'}, sweep={"k": [1, 3]}), "b.yaml"
    )
    jobs = plan(recipes=["a.yaml", "b.yaml"], repeats=2)[2::4]
    assert [(each["topology"], each["acceptance_length"]) for each in jobs] == [
        ("job_a", 2.27),
        ("x", 2.27),
        ("y", 2.27),
        ("job_k1", 1.79),
        ("job_k3", 2.49),
    ]
    assert ["extra" in load(each["recipe"]) for each in jobs[:2]] == [
        True,
        False,
    ]  # srtctl drops base's nulls from a zip item


def test_set_and_metrics_reach_both_arms(run):
    save(job("sglang", sglang()))
    save({"recipes": ["recipe.yaml"], "metrics": True, "set": {"benchmark.osl": 9, "benchmark.isl": None}}, "plan.yaml")
    sets = ["--set", "backend.decode_environment.N=1", "--set", 'backend.sglang_config.decode.x={"a": 1}']
    for each in json.loads(run("sweep", "plan", "plan.yaml", "-o", "run", "--json", *sets).stdout)["jobs"]:
        recipe = load(each["recipe"])
        assert recipe["observability"] == {"scrape_metrics": True} and (each["isl"], each["osl"]) == (None, 9)
        assert recipe["backend"]["sglang_config"]["decode"] == sglang() | {"x": '{"a": 1}', "enable-metrics": True}
        assert recipe["backend"]["decode_environment"]["N"] == "1"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"recipes": ["recipe.yaml"], "acceptance_lengths": [9]}, [], "no job that can be forced"),
        ({"recipes": ["recipe.yaml"], "acceptance_lengths": ["nan"]}, [], "not a finite number"),
        ({"recipes": ["recipe.yaml"], "draft_lengths": [9]}, [], "no cell for 9"),
        ({"recipes": ["recipe.yaml"], "repeats": 5001}, [], "limit of 10,000"),
        ({"recipes": ["recipe.yaml"], "repeat": 2}, [], "'repeat' was unexpected"),
        ({"recipes": ["plan.yaml"]}, [], "not an srt-slurm recipe"),
        (job(args={"tp": 1}), [], "no generating worker speculates"),
        (job("trtllm", trtllm(), benchmark={"type": "mmlu"}), [], "answers are invalid"),
        (job(), ["--set", "acceptance_length=2"], "write --set acceptance_lengths="),
        (job(), ["--set", "backend.agg_environment.A=1"], "knows no agg_environment"),
        (job(), ["--set", "name.x=1"], "name is not a mapping"),
        (job("sglang", sglang()), ["--set", f"environment.{SGLANG_LENGTH}=2"], "sets a switch itself"),
        (master(opted()), [], "FILE:KEY"),
        ({"master": f"master.yaml:{KEY}"}, [], "cannot find the cell's recipe, absent.yaml"),
        (
            {"server": {"command": "vllm serve", "gpus": 1}, "benchmark": {"isl": 1, "osl": 1, "concurrencies": [1]}},
            ["--set", "benchmark.isl=x"],
            "benchmark.isl",
        ),
    ],
)
def test_refusals_make_no_folder(run, content, options, message):
    save(job()), save(master(opted(), opted(recipe="absent.yaml")), "master.yaml")
    assert message in run("sweep", "plan", save(content, "plan.yaml"), "-o", "run", *options, status=1).stderr
    assert not Path("run").exists()


def test_set_keeps_variables_as_typed_and_reaches_the_plans_own_keys(run):
    typed = {"A": "010", "B": "on", "C": "1.10", "D": "2026-01-01"}
    options = ["--set=repeats=2", "--set=thinking=off", *(f"--set=environment.{name}={typed[name]}" for name in typed)]
    jobs = json.loads(run("sweep", "plan", save(job()), "-o", "run", "--json", *options).stdout)["jobs"]
    assert [each["acceptance_length"] for each in jobs] == [None, None, 2.61, 2.61]
    assert load(jobs[0]["recipe"]) == job(name=jobs[0]["name"], environment=typed)
    refused = run("sweep", "plan", "recipe.yaml", "-o", "run", "--set=benchmark.type=gsm8k", status=1)
    assert "pass --set force=true" in refused.stderr


def server(command):
    return {"server": {"command": command, "gpus": 1}, "benchmark": {"isl": 1, "osl": 1, "concurrencies": [1]}}


@pytest.mark.parametrize(
    "content",
    [
        job("sglang", sglang(), {"A": "1"}),
        server("sglang serve dsv4 --speculative-algo EAGLE --speculative-num-steps 2"),
    ],
)
def test_arms_that_differ_in_more_than_acceptance_are_refused(run, monkeypatch, content):
    force = Sglang.force
    monkeypatch.setattr(Sglang, "force", lambda *args: [*force(*args), Change(("env", "OTHER"), "1")])
    assert "OTHER, and not in acceptance alone" in run("sweep", "plan", save(content), "-o", "run", status=1).stderr


def test_a_flag_that_comes_back_in_another_place_is_no_difference(plan):
    command = "tokenspeed serve dsv4 --enable-speculative-sampling --speculative-algorithm MTP"
    assert [each["acceptance_length"] for each in plan(**server(command))] == [None, 2.49]


def test_a_time_limit_stays_text_and_model_is_the_plans(run):
    save(job(model="x")), save("recipes: [recipe.yaml]\nset: {a.limit: 1:30:00}\n", "plan.yaml")
    sets = "--set=slurm.time_limit=4:00:00", "--set=model=dsv4"
    recipe = load(
        json.loads(run("sweep", "plan", "plan.yaml", "-o", "run", "--json", *sets).stdout)["jobs"][1]["recipe"]
    )
    assert (recipe["slurm"], recipe["a"], recipe["model"]["path"]) == (
        {"time_limit": "4:00:00"},
        {"limit": "1:30:00"},
        "x",
    )


def test_a_command_as_pasted_from_a_shell(plan):
    (real, _) = plan(**server("CUDA_VISIBLE_DEVICES=0,1 vllm serve dsv4 \\\n--spec-method mtp \\\n  --spec-tokens 2\n"))
    words = ["vllm", "serve", "dsv4", "--spec-method", "mtp", "--spec-tokens", "2"]
    assert load(real["recipe"])["server"] == {"command": words, "gpus": 1, "env": {"CUDA_VISIBLE_DEVICES": "0,1"}}


def test_what_a_master_cell_has_beyond_its_recipe_is_said(run):
    (
        save(job(benchmark={"type": "custom"})),
        save(master(opted(), ["DURATION=9", *opted(recipe="recipe.yaml:base")]), "m.yaml"),
    )
    said = run("sweep", "plan", f"m.yaml:{KEY}", "-o", "run").stderr
    assert "without its DURATION, concurrencies" in said and "an earlier cell has the same recipe" in said


@pytest.mark.parametrize(
    ("sets", "advice"),
    [
        ([], "--set metrics=true"),
        (["metrics=true"], "publish_events_and_metrics"),
        (
            ["metrics=true", "backend.publish_events_and_metrics=true", "frontend.type=trtllm_serve"],
            "only the frontend",
        ),
        (["metrics=true", "backend.publish_events_and_metrics=true"], None),
    ],
)
def test_a_job_that_will_leave_no_evidence(run, sets, advice):
    said = run("sweep", "plan", save(job("trtllm", trtllm())), "-o", "run", *(f"--set={each}" for each in sets)).stderr
    assert advice in said if advice else "no evidence" not in said
