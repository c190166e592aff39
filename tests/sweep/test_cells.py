"""`sweep plan` makes of a master key the jobs that InferenceX's CI would launch."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from current_layout import (
    AUGUST_SCRIPT,
    SCRIPTS,
    TARGET,
    august_recipe,
    fragment,
    multi_node_cell,
    save_august,
    save_current,
    single_node_cell,
    variant,
)
from support import KEY, ROOT, SGLANG_LENGTH, SHARED, columns, job, load, master, needs_shared, opted, save, vllm

from synthaccept.groups import grouped

DRAM = {"kv_offloading": "dram", "kv_offload_backend": {"name": "hicache"}}
GB300_NODE = {"available-cpu-dram-mib": 860_160, "gpus-per-node": 4}
REAL_ONLY = "acceptance_lengths=[]"


@pytest.fixture
def sweep_plan(run):
    def invoke(*assignments, target=TARGET, status=0):
        options = [f"--set={assignment}" for assignment in assignments]
        return run("sweep", "plan", target, "-o", "run", "--json", *options, status=status)

    return invoke


@pytest.fixture
def jobs(sweep_plan):
    return lambda *assignments, **keywords: json.loads(sweep_plan(*assignments, **keywords).stdout)["jobs"]


def benchmark_env(planned):
    return load(planned["recipe"])["benchmark"]["env"]


# Agentic cells.


def test_an_agentic_cell_has_a_pair_of_jobs_for_each_concurrency(jobs):
    save_august(conc_list=None, conc_start=4, conc_end=12)

    planned = jobs()

    assert columns(planned, "concurrencies") == [[4], [4], [8], [8], [12], [12]]
    assert columns(planned, "acceptance_length") == [None, 2.27] * 3
    assert set(columns(planned, "topology", "isl", "osl", "gpus")) == {("job", None, None, 12)}
    assert planned[3]["name"].startswith("job-k2-al2.27-c8-")


def test_an_agentic_job_has_the_workflows_variables(jobs):
    save_august(**DRAM, router={"name": "dynamo-router", "version": "1.6"})
    save({"hardware": {"cluster:gb": GB300_NODE}}, "configs/runners.yaml")

    planned = jobs()[0]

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


def test_one_gpu_of_a_node_is_allowed_its_share_of_the_memory(jobs):
    """InferenceX's own comment on its qwen3.8next key gives 225 GB for this."""
    save_current(single_node_cell(tp=1, **DRAM), fragment(override_a=variant(tensor_parallel_size=1)))
    save({"clusters": {"gb": GB300_NODE}}, "configs/runners.yaml")
    master_config = Path("configs/master.yaml")
    save(master_config.read_text().replace("utilization: 0.8", "utilization: 1.0"), master_config)

    assert benchmark_env(jobs()[0])["TOTAL_CPU_DRAM_GB"] == "225"


def test_what_a_recipe_pins_wins_but_for_the_load_and_the_results(jobs):
    save_august(recipe=august_recipe(IS_MULTINODE="false", CONC="99", AGENTIC_OUTPUT_DIR="/infmax-workspace"))

    variables = benchmark_env(jobs()[0])

    assert (variables["IS_MULTINODE"], variables["CONC"], variables["AGENTIC_OUTPUT_DIR"]) == ("false", "4", "/logs")


def test_two_cells_of_one_recipe_share_a_topology_and_the_jobs_of_their_common_concurrency(sweep_plan):
    save_august()
    content = load("configs/master.yaml")
    cells = content[KEY]["scenarios"]["agentic-coding"][0]["search-space"]
    cells.append(cells[0] | {"conc-list": [8, 16]})
    save(content, "configs/master.yaml")

    done = sweep_plan(REAL_ONLY)

    assert columns(json.loads(done.stdout)["jobs"], "topology", "concurrencies") == [("job", [n]) for n in (4, 8, 16)]
    assert done.stderr.count("an earlier cell has the same recipe") == 1


@pytest.mark.parametrize("assignment", ["benchmark.concurrencies=4x8", "env.CONC=2", "benchmark.env.CONC_LIST=2"])
def test_a_load_that_would_be_passed_over_is_refused(sweep_plan, assignment):
    save_august()

    assert "this cell gives its jobs their load" in sweep_plan(assignment, status=1).stderr


def test_adaptive_verification_is_left_real(sweep_plan):
    save_august(recipe=august_recipe(vllm(enable_adaptive_verification=True)))

    assert "policy leaves at real acceptance" in sweep_plan(status=1).stderr


# The current layout.


def test_a_fragment_is_completed_from_the_master_and_the_shared_block(jobs):
    identity = {"identity": {"model": {"revision": "abc"}, "container": {}}}
    save_current(single_node_cell(), fragment() | identity, image="nvcr.io#a/sglang:v0.5.21")

    real, forced, *_ = jobs()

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


def test_each_concurrency_runs_the_variant_that_fits_at_its_own_reference_value(jobs):
    variants = {
        "override_a": variant(8, speculative_num_steps=1),
        "override_b": variant(4, speculative_num_steps=3),
        "override_c": variant(4, tensor_parallel_size=8),
    }
    save_current(single_node_cell(), fragment(**variants))

    forced = jobs()[1::2]

    assert columns(forced, "concurrencies", "draft_length", "acceptance_length") == [([4], 3, 2.49), ([8], 1, 1.79)]


def test_a_length_that_is_left_in_a_cell_is_passed_over_as_by_the_launcher(jobs):
    leftovers = ["SYNTHETIC_ACCEPTANCE=true", "SYNTHETIC_ACCEPTANCE_LENGTH=2.9"]
    save_current(multi_node_cell(worker={"tp": 4, "additional-settings": leftovers}))

    assert jobs()[1]["acceptance_length"] == 2.27


@pytest.mark.parametrize(("cell", "loads"), [(single_node_cell(), [[4], [8]]), (multi_node_cell(), [[4, 8]])])
def test_a_fixed_length_fragment_takes_its_load_from_the_cell(jobs, cell, loads):
    save_current(cell, agentic=False)

    planned = jobs(REAL_ONLY)

    assert columns(planned, "concurrencies") == loads
    assert set(columns(planned, "isl", "osl")) == {(1024, 256)}
    assert (benchmark_env(planned[0])["ISL"], benchmark_env(planned[0])["RESULT_DIR"]) == ("1024", "/logs")


def test_the_checkouts_runtime_settings_beat_the_defaults_and_lose_to_the_plan(jobs):
    save_current(single_node_cell())
    name = "AIPERF_WARMUP_REQUESTS_PER_LANE"
    assert benchmark_env(jobs()[0])[name] == "10"

    save(f"#!/bin/bash\nexport {name}='20'\nexport READY='60'\nexport OTHER=$HOME\n", "benchmarks/runtime_settings.sh")
    planned = jobs()[0]
    assert (benchmark_env(planned)[name], planned["env"]["READY"], "OTHER" in planned["env"]) == ("20", "60", False)

    assert benchmark_env(jobs(f"env.{name}=30")[0])[name] == "30"


def test_a_fragment_without_its_shared_block_is_refused(sweep_plan):
    save_current(single_node_cell())
    shutil.rmtree("configs/srt-recipes")

    assert "cannot find configs/srt-recipes/agentic.yaml" in sweep_plan(status=1).stderr


def test_a_size_that_only_the_launcher_fills_in_is_refused_until_it_is_given(sweep_plan):
    save_current(single_node_cell(), fragment(override_a=variant(hicache_size="@dram.per-gpu-gb")))

    assert "--set roles.agg.args.hicache-size=" in sweep_plan(status=1).stderr
    sweep_plan("roles.agg.args.hicache-size=200")


# Variables.


def test_a_cells_other_settings_are_exported_and_its_switches_are_not(sweep_plan):
    save(job())
    save(master(["SLURM_PARTITION=b", f"{SGLANG_LENGTH}=2", "RUN_EVAL=true", *opted()]), "configs/master.yaml")

    done = sweep_plan()

    assert columns(json.loads(done.stdout)["jobs"], "env") == [{"SLURM_PARTITION": "b"}] * 2
    assert f"{SGLANG_LENGTH} is not passed on" in done.stderr
    assert "RUN_EVAL is not passed on" in done.stderr


def test_a_plans_variables_stay_as_typed_and_change_the_jobs_names(jobs):
    save(job())
    save("recipes: [recipe.yaml]\nenv: {A: 0.10, B: on, C: 010, D: 1:30, E: gone}\n", "plan.yaml")

    planned = jobs("env.E=null", "env.F=1e3", target="plan.yaml")[0]

    assert planned["env"] == {"A": "0.10", "B": "on", "C": "010", "D": "1:30", "F": "1e3"}
    assert planned["name"] != jobs(target="plan.yaml")[0]["name"]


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
def test_a_variable_that_would_spoil_the_sweep_is_refused(sweep_plan, assignment, message):
    assert message in sweep_plan(assignment, target=save(job()), status=1).stderr


def test_a_plans_variable_that_the_recipe_overrides_is_said(sweep_plan):
    save_august(recipe=august_recipe(DURATION="3600"))

    assert "a job sets DURATION itself" in sweep_plan("env.DURATION=900").stderr


def test_the_plan_says_what_is_still_to_be_supplied(sweep_plan):
    save_august(**DRAM)
    assert f"{AUGUST_SCRIPT} needs TOTAL_CPU_DRAM_GB (" in sweep_plan().stderr

    save("", f"checkout/{AUGUST_SCRIPT}")
    assert sweep_plan("env.TOTAL_CPU_DRAM_GB=700", f"env.INFMAX_WORKSPACE={Path.cwd()}/checkout").stderr == ""


# Where the master and the recipe disagree.


def test_gpus_are_the_recipes_and_a_disagreement_is_said(sweep_plan):
    save_august(decode={"num-worker": 1, "tp": 2})

    done = sweep_plan()

    assert "the cell counts 4 + 2 GPUs, but its recipe's workers use 4 + 8" in done.stderr
    assert set(columns(json.loads(done.stdout)["jobs"], "gpus")) == {12}


def test_unknown_gpus_are_said_where_no_result_will_name_them(sweep_plan):
    save_august()

    assert "does not say how many GPUs" in sweep_plan("resources.gpus_per_node=null").stderr


def test_a_fixed_length_job_takes_its_recipes_concurrencies(sweep_plan):
    save(job())
    save(master(opted()), "configs/master.yaml")

    assert "the cell's concurrencies are [4], but the jobs run the recipe's, [4, 8]" in sweep_plan().stderr


# The examples, and InferenceX's own files.


def test_the_schema_2_pair_has_the_jobs_of_the_first(jobs):
    keys = ("topology", "arm", "acceptance_length", "prefill_gpus", "decode_gpus", "concurrencies")

    first = jobs(target=ROOT / "configs/plans/gb200-pair.yaml")
    second = jobs(target=ROOT / "configs/plans/gb200-pair-schema2.yaml")

    assert columns(second, *keys) == columns(first, *keys)


CURRENT_KEYS = {
    "nvidia-master.yaml:dsv41flash-fp4-gb300-dynamo-vllm-agentic-dspark-agg": (5, 3.51, [4] * 4),
    "nvidia-master.yaml:qwen3.8next-fp4-gb300-sglang-agentic-mtp": (3, 2.32, [1] * 8),
    "amd-master.yaml:musespark-fp4-mi355x-sglang-agentic-dflash": (7, 4.05, [8, 8, 8, 4, 4, 4]),
}
CURRENT_CONFIGS = SHARED / "data/inferencex-current/inferencex-e2e/configs"


@needs_shared
@pytest.mark.parametrize("key", CURRENT_KEYS)
def test_the_current_agentic_keys_are_planned_at_their_reference_values(jobs, key):
    k, length, gpus = CURRENT_KEYS[key]

    forced = jobs(target=f"{CURRENT_CONFIGS}/{key}")[1::2]

    assert columns(forced, "draft_length", "acceptance_length", "gpus") == [(k, length, count) for count in gpus]


@needs_shared
def test_the_current_fixed_length_key_is_planned(jobs):
    forced = jobs("acceptance_lengths=[2.5]", target=f"{CURRENT_CONFIGS}/amd-master.yaml:dsr1-fp4-mi355x-sglang-mtp")[
        1::2
    ]

    sizes = [load(path)["roles"]["agg"]["args"]["chunked-prefill-size"] for path in columns(forced, "recipe")]
    assert columns(forced, "concurrencies") == [[4], [8], [16], [32], [64]]
    assert sizes == [196608, 196608, 196608, 196608, 32768]


RECIPE_HAS_MORE_CONCURRENCIES = {"dsv4-fp4-gb200-dynamo-sglang-mtp", "dsv4-fp4-gb300-dynamo-sglang-mtp"}
MASTER_UNDERCOUNTS = {
    "dsv4-fp4-b200-dynamo-vllm-mtp",
    "kimik3-fp4-gb200-dynamo-vllm-agentic",
    "minimaxm3-fp4-gb300-dynamo-vllm-agentic-mtp-disagg",
}


def generated_jobs():
    """Yield each key whose recipes are checked in, with the speculative jobs that InferenceX's generator gives it."""
    if not SHARED.is_dir():
        return
    checkout = SHARED / "data/inferencex"
    recipes = checkout / "benchmarks/multi_node/srt-slurm-recipes"
    with open(SHARED / "data/expected/jobs.tsv") as table:
        rows_by_key = grouped(csv.DictReader(table, delimiter="\t"), lambda row: row["key"])

    for key, rows in rows_by_key.items():
        names = [row["recipe"].partition(":")[0] for row in rows]
        paths = [
            checkout / name if "benchmarks/" in name else recipes / name.removeprefix("recipes/") for name in names
        ]
        if all(path.is_file() for path in paths):
            speculative = [row for row, path in zip(rows, paths, strict=True) if speculates(path)]
            yield pytest.param(key, speculative, id=key)


def speculates(recipe):
    settings = [line for line in recipe.read_text().splitlines() if not line.lstrip().startswith("#")]
    return any("speculative" in line for line in settings)


@needs_shared
@pytest.mark.parametrize(("key", "rows"), list(generated_jobs()))
def test_the_real_arm_has_the_jobs_of_inferencexs_generator(sweep_plan, key, rows):
    done = sweep_plan(REAL_ONLY, target=f"{SHARED}/data/inferencex/configs/nvidia-master.yaml:{key}")

    planned = json.loads(done.stdout)["jobs"]
    loads = [",".join(map(str, concurrencies)) for concurrencies in columns(planned, "concurrencies")]
    gpus = [(int(row["prefill_gpus"]), int(row["decode_gpus"])) for row in rows]
    assert len(planned) == len(rows)

    has_other_loads = Counter(loads) != Counter(columns(rows, "concurrencies"))
    assert has_other_loads == (key in RECIPE_HAS_MORE_CONCURRENCIES) == ("concurrencies are" in done.stderr)

    has_other_gpus = Counter(columns(planned, "prefill_gpus", "decode_gpus")) != Counter(gpus)
    assert has_other_gpus == (key in MASTER_UNDERCOUNTS) == ("the cell counts" in done.stderr)
