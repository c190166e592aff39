"""`sweep plan` makes of a master key the jobs that InferenceX's CI would launch."""

import json
import shutil
from pathlib import Path

import pytest
from current_layout import (
    AUGUST_SCRIPT,
    SCRIPTS,
    august_recipe,
    fragment,
    multi_node_cell,
    save_august,
    save_current,
    single_node_cell,
    variant,
)
from support import (
    KEY,
    SGLANG_LENGTH,
    columns,
    job,
    load,
    master,
    opted,
    save,
    sglang,
    vllm,
)

DRAM = {"kv_offloading": "dram", "kv_offload_backend": {"name": "hicache"}}
GB300_NODE = {"available-cpu-dram-mib": 860_160, "gpus-per-node": 4}
REAL_ONLY = "acceptance_lengths=[]"


def benchmark_env(planned):
    return load(planned["recipe"])["benchmark"]["env"]


# Agentic cells.


def test_an_agentic_cell_has_a_pair_of_jobs_for_each_concurrency(planned_jobs):
    save_august(conc_list=None, conc_start=4, conc_end=12)

    planned = planned_jobs()

    assert columns(planned, "concurrencies") == [[4], [4], [8], [8], [12], [12]]
    assert columns(planned, "acceptance_length") == [None, 2.27] * 3
    assert set(columns(planned, "topology", "isl", "osl", "gpus")) == {("job", None, None, 12)}
    assert planned[3]["name"].startswith("job-k2-al2.27-c8-")


def test_an_agentic_job_has_the_workflows_variables(planned_jobs):
    save_august(**DRAM, router={"name": "dynamo-router", "version": "1.6"})
    save({"hardware": {"cluster:gb": GB300_NODE}}, "configs/runners.yaml")

    planned = planned_jobs()[0]

    expected = {
        "MODEL": "deepseek-ai/DeepSeek-V4-Pro",
        "MODEL_PREFIX": "dsv4",
        "FRAMEWORK": "dynamo-vllm",
        "PRECISION": "fp4",
        "DISAGG": "true",
        "SPEC_DECODING": "mtp",
        "IS_AGENTIC": "1",
        "IS_MULTINODE": "true",
        "CONC": "4",
        "CONC_LIST": "4",
        "DURATION": "3600",
        "DECODE_TP": "8",
        "DECODE_DP_ATTN": "true",
        "KV_OFFLOAD_BACKEND": "hicache",
        "KV_OFFLOAD_BACKEND_METADATA": '{"name": "hicache"}',
        "ROUTER_METADATA": '{"name": "dynamo-router", "version": "1.6"}',
        "TOTAL_CPU_DRAM_GB": "721",
        "AGENTIC_OUTPUT_DIR": "/logs",
    }
    assert expected.items() <= benchmark_env(planned).items()
    assert expected.items() <= planned["env"].items()


def test_one_gpu_of_a_node_is_allowed_its_share_of_the_memory(planned_jobs):
    """InferenceX's own comment on its qwen3.8next key gives 225 GB for this."""
    save_current(single_node_cell(tp=1, **DRAM), fragment(override_a=variant(tensor_parallel_size=1)))
    save({"clusters": {"gb": GB300_NODE}}, "configs/runners.yaml")
    master_config = Path("configs/master.yaml")
    save(master_config.read_text().replace("utilization: 0.8", "utilization: 1.0"), master_config)

    assert benchmark_env(planned_jobs()[0])["TOTAL_CPU_DRAM_GB"] == "225"


def test_what_a_recipe_pins_wins_but_for_the_load_and_the_results(planned_jobs):
    save_august(recipe=august_recipe(IS_MULTINODE="false", CONC="99", AGENTIC_OUTPUT_DIR="/infmax-workspace"))

    variables = benchmark_env(planned_jobs()[0])

    assert (variables["IS_MULTINODE"], variables["CONC"], variables["AGENTIC_OUTPUT_DIR"]) == ("false", "4", "/logs")


def test_two_cells_of_one_recipe_share_a_topology_and_the_jobs_of_their_common_concurrency(plan_key):
    save_august()
    content = load("configs/master.yaml")
    cells = content[KEY]["scenarios"]["agentic-coding"][0]["search-space"]
    cells.append(cells[0] | {"conc-list": [8, 16]})
    save(content, "configs/master.yaml")

    done = plan_key(REAL_ONLY)

    assert columns(json.loads(done.stdout)["jobs"], "topology", "concurrencies") == [("job", [n]) for n in (4, 8, 16)]
    assert done.stderr.count("an earlier cell has the same recipe") == 1


@pytest.mark.parametrize("assignment", ["benchmark.concurrencies=4x8", "env.CONC=2", "benchmark.env.CONC_LIST=2"])
def test_a_load_that_would_be_passed_over_is_refused(plan_key, assignment):
    save_august()

    assert "this cell gives its jobs their load" in plan_key(assignment, status=1).stderr


def test_adaptive_verification_is_left_real(plan_key):
    save_august(recipe=august_recipe(vllm(enable_adaptive_verification=True)))

    assert "policy leaves at real acceptance" in plan_key(status=1).stderr


# The current layout.


def test_a_fragment_is_completed_from_the_master_and_the_shared_block(planned_jobs):
    identity = {"identity": {"model": {"revision": "abc"}, "container": {}}}
    save_current(single_node_cell(), fragment() | identity, image="nvcr.io#a/sglang:v0.5.21")

    real, forced, *_ = planned_jobs()

    recipe = load(forced["recipe"])
    assert recipe["model"] == {
        "path": "hf:deepseek-ai/DeepSeek-V4-Pro",
        "container": "nvcr.io#a/sglang:v0.5.21",
        "precision": "fp4",
    }
    assert recipe["identity"]["container"] == {"image": "nvcr.io/a/sglang:v0.5.21"}
    assert recipe["benchmark"]["command"].endswith(SCRIPTS["agentic"])
    assert (recipe["roles"]["agg"]["gpus"], recipe["roles"]["agg"]["env"][SGLANG_LENGTH]) == (4, "2.27")
    assert (real["model"], real["gpus"]) == ("deepseek-ai/DeepSeek-V4-Pro", 4)


def test_each_concurrency_runs_the_variant_that_fits_at_its_own_reference_value(planned_jobs):
    variants = {
        "override_a": variant(8, speculative_num_steps=1),
        "override_b": variant(4, speculative_num_steps=3),
        "override_c": variant(4, tensor_parallel_size=8),
    }
    save_current(single_node_cell(), fragment(**variants))

    forced = planned_jobs()[1::2]

    assert columns(forced, "concurrencies", "draft_length", "acceptance_length") == [([4], 3, 2.49), ([8], 1, 1.79)]


def test_a_length_that_is_left_in_a_cell_is_passed_over_as_by_the_launcher(planned_jobs):
    leftovers = ["SYNTHETIC_ACCEPTANCE=true", "SYNTHETIC_ACCEPTANCE_LENGTH=2.9"]
    save_current(multi_node_cell(worker={"tp": 4, "additional-settings": leftovers}))

    assert planned_jobs()[1]["acceptance_length"] == 2.27


@pytest.mark.parametrize(("cell", "loads"), [(single_node_cell(), [[4], [8]]), (multi_node_cell(), [[4, 8]])])
def test_a_fixed_length_fragment_takes_its_load_from_the_cell(planned_jobs, cell, loads):
    save_current(cell, agentic=False)

    planned = planned_jobs(REAL_ONLY)

    assert columns(planned, "concurrencies") == loads
    assert set(columns(planned, "isl", "osl")) == {(1024, 256)}
    assert (benchmark_env(planned[0])["ISL"], benchmark_env(planned[0])["RESULT_DIR"]) == ("1024", "/logs")


def test_the_checkouts_runtime_settings_beat_the_defaults_and_lose_to_the_plan(planned_jobs):
    save_current(single_node_cell())
    name = "AIPERF_WARMUP_REQUESTS_PER_LANE"
    assert benchmark_env(planned_jobs()[0])[name] == "10"

    save(f"#!/bin/bash\nexport {name}='20'\nexport READY='60'\nexport OTHER=$HOME\n", "benchmarks/runtime_settings.sh")
    planned = planned_jobs()[0]
    assert (benchmark_env(planned)[name], planned["env"]["READY"], "OTHER" in planned["env"]) == ("20", "60", False)

    assert benchmark_env(planned_jobs(f"env.{name}=30")[0])[name] == "30"


def test_a_fragment_without_its_shared_block_is_refused(plan_key):
    save_current(single_node_cell())
    shutil.rmtree("configs/srt-recipes")

    assert "cannot find configs/srt-recipes/agentic.yaml" in plan_key(status=1).stderr


def test_variants_that_differ_only_in_their_load_are_one_topology(planned_jobs):
    variants = {"override_tp4_c4": variant(4), "override_tp4_c8": variant(8), "override_big": variant(16, page_size=2)}
    save_current(single_node_cell(conc_list=[4, 8, 16]), fragment(**variants))

    assert columns(planned_jobs(REAL_ONLY), "topology") == ["job_tp4", "job_tp4", "job_big"]


def test_a_multi_node_fragment_takes_the_workers_that_it_leaves_out_from_its_cell(plan_key):
    role = {"nodes": 5, "args": sglang()}
    recipe = fragment() | {"roles": {"prefill": role, "decode": role | {"workers": 5}}}
    prefill = {"num-worker": 2, "gpus-per-worker": 4, "tp": 2}
    decode = {"num-worker": 5, "gpus-per-worker": 8, "tp": 8}
    save_current(multi_node_cell(worker=None, prefill=prefill, decode=decode), recipe)

    done = plan_key()

    planned = json.loads(done.stdout)["jobs"][0]
    assert columns(load(planned["recipe"])["roles"].values(), "workers", "gpus") == [(2, 4), (5, 8)]
    assert (planned["prefill_gpus"], planned["decode_gpus"]) == (8, 40)
    assert "the cell counts" not in done.stderr


WITH_PLACEHOLDERS = fragment(
    sglang(tensor_parallel_size=4, hicache_size="@dram.per-gpu-gb", store='{"bytes": "@dram.total-bytes"}'),
    env={"SIZE": "@dram.total-gb", "DEVICES": "@fabric.rdma-devices"},
)


def test_the_launchers_placeholders_are_filled_in_from_the_runners(planned_jobs):
    save_current(single_node_cell(**DRAM), WITH_PLACEHOLDERS)
    node = GB300_NODE | {"slurm": {"srt-slurm": {"fabric": {"rdma-devices": ["mlx5_0", "mlx5_1"]}}}}
    save({"clusters": {"gb": node}}, "configs/runners.yaml")

    role = load(planned_jobs()[0]["recipe"])["roles"]["agg"]

    assert role["env"] == {"SIZE": "721", "DEVICES": "mlx5_0,mlx5_1"}
    assert (role["args"]["hicache-size"], role["args"]["store"]) == (180, '{"bytes": 721000000000}')


def test_a_placeholder_without_a_value_is_refused_until_it_is_given(plan_key, planned_jobs):
    recipe = save_current(single_node_cell(**DRAM), WITH_PLACEHOLDERS)
    assert "--set @dram.per-gpu-gb=VALUE" in plan_key(status=1).stderr
    assert "--set @dram.per-gpu-gb=VALUE" in plan_key(target=recipe, status=1).stderr

    planned = planned_jobs("env.TOTAL_CPU_DRAM_GB=400", "@fabric.rdma-devices=mlx5_9")[0]

    assert load(planned["recipe"])["roles"]["agg"]["env"] == {"SIZE": "400", "DEVICES": "mlx5_9"}


def test_a_fragment_that_loads_another_model_is_refused(plan_key):
    save_current(single_node_cell(), fragment() | {"model": {"path": "hf:moonshotai/Kimi-K3"}})

    assert "but the key gives hf:deepseek-ai/DeepSeek-V4-Pro" in plan_key(status=1).stderr


def test_an_item_of_a_list_cannot_be_set(plan_key):
    assert "set that list as a whole" in plan_key("services[0].name=a", target=save(job()), status=1).stderr


# Variables.


def test_a_cells_other_settings_are_exported_and_its_switches_are_not(plan_key):
    save(job())
    save(master(["SLURM_PARTITION=b", f"{SGLANG_LENGTH}=2", "RUN_EVAL=true", *opted()]), "configs/master.yaml")

    done = plan_key()

    assert columns(json.loads(done.stdout)["jobs"], "env") == [{"SLURM_PARTITION": "b"}] * 2
    assert f"{SGLANG_LENGTH} is not passed on" in done.stderr
    assert "RUN_EVAL is not passed on" in done.stderr


def test_a_fixed_length_job_keeps_its_name_whatever_its_cell_exports(planned_jobs):
    save(job())
    save(master(opted()), "configs/master.yaml")
    names = columns(planned_jobs(), "name")

    save(master(["A=1", *opted()], ["A=2", *opted()], ["A=1", *opted()]), "configs/master.yaml")

    planned = planned_jobs()
    assert columns(planned, "env") == [{"A": "1"}] * 2 + [{"A": "2"}] * 2
    assert columns(planned[:2], "name") == names


def test_a_job_that_was_started_with_other_settings_is_said(plan_key, planned_jobs):
    save(job())
    save(master(opted()), "configs/master.yaml")
    started = planned_jobs()[0]["name"]
    save('{"status": "done", "attempt": 1}', f"run/jobs/{started}/state.json")

    save(master(["A=1", *opted()]), "configs/master.yaml")

    assert plan_key().stderr.count(f"{started} was started with other settings") == 1


def test_a_variable_that_only_seems_to_choose_the_length_is_refused(plan_key):
    save_august()

    assert "use the plan's own keys" in plan_key("env.THINKING_MODE=thinking_off", status=1).stderr


def test_a_plans_variables_stay_as_typed_and_change_the_jobs_names(planned_jobs):
    save(job())
    save("recipes: [recipe.yaml]\nenv: {A: 0.10, B: on, C: 010, D: 1:30, E: gone}\n", "plan.yaml")

    planned = planned_jobs("env.E=null", "env.F=1e3", target="plan.yaml")[0]

    assert planned["env"] == {"A": "0.10", "B": "on", "C": "010", "D": "1:30", "F": "1e3"}
    assert planned["name"] != planned_jobs(target="plan.yaml")[0]["name"]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        (f"env.{SGLANG_LENGTH}=2", "would force the real jobs too"),
        ("env.FLAGS=--spec-decode-acceptance-length 2", "would force the real jobs too"),
        ("env.EVAL_ONLY=true", "cannot pass EVAL_ONLY on"),
        ("env.RUNNER_NAME=a", "cannot pass RUNNER_NAME on"),
        ("env.A B=1", "cannot be a variable"),
        ("env={A: 1}", "--set env.NAME=VALUE"),
    ],
)
def test_a_variable_that_would_spoil_the_sweep_is_refused(plan_key, assignment, message):
    assert message in plan_key(assignment, target=save(job()), status=1).stderr


def test_a_plans_variable_that_the_recipe_overrides_is_said(plan_key):
    save_august(recipe=august_recipe(DURATION="3600"))

    assert "a job sets DURATION itself" in plan_key("env.DURATION=900").stderr


def test_the_plan_says_what_is_still_to_be_supplied(plan_key):
    save_august(**DRAM)
    assert f"{AUGUST_SCRIPT} needs TOTAL_CPU_DRAM_GB (" in plan_key().stderr

    assert "needs TOTAL_CPU_DRAM_GB (" in plan_key("env.TOTAL_CPU_DRAM_GB=0").stderr

    save("", f"checkout/{AUGUST_SCRIPT}")
    assert plan_key("env.TOTAL_CPU_DRAM_GB=700", f"env.INFMAX_WORKSPACE={Path.cwd()}/checkout").stderr == ""


# Where the master and the recipe disagree.


def test_gpus_are_the_recipes_and_a_disagreement_is_said(plan_key):
    save_august(decode={"num-worker": 1, "tp": 2})

    done = plan_key()

    assert "the cell counts 4 + 2 GPUs, but its recipe's workers use 4 + 8" in done.stderr
    assert set(columns(json.loads(done.stdout)["jobs"], "gpus")) == {12}


def test_unknown_gpus_are_said_where_no_result_will_name_them(plan_key):
    save_august()

    assert "does not say how many GPUs" in plan_key("resources.gpus_per_node=null").stderr


def test_a_fixed_length_job_takes_its_recipes_concurrencies(plan_key):
    save(job())
    save(master(opted()), "configs/master.yaml")

    assert "the cell's concurrencies are [4], but the jobs run the recipe's, [4, 8]" in plan_key().stderr
