"""A key that runs one of InferenceX's benchmarks, from its plan to its report."""

import json
from pathlib import Path

import pytest
from current_layout import (
    AUGUST_SCRIPT,
    SCRIPTS,
    TARGET,
    fragment,
    multi_node_cell,
    plan_agentic_run,
    save_august,
    save_current,
)
from stand_in_cluster import SWEEP_RUN
from support import columns, job, save, vllm

pytestmark = pytest.mark.usefixtures("queue")


def test_agentic_results_are_verified_and_reported(run, run_json, status):
    plan_agentic_run(run)

    run(*SWEEP_RUN, INFMAX_WORKSPACE=str(Path("checkout").resolve()))

    assert status("status", "verdict", "incomplete") == [("done", "verified", False)] * 4
    points = run_json("report", "run", "--json")["points"]
    assert sorted(columns(points, "concurrency", "forced")) == [(4, False), (4, True), (8, False), (8, True)]
    assert set(columns(points, "scenario", "topology", "gpus", "status")) == {("agentic-coding", "job", 12, "ok")}


@pytest.mark.parametrize(
    ("script", "expected", "reason"),
    [
        ("true", "failed", "it ended without a result file"),
        ("echo '{\"conc\": '$CONC', \"request_metrics\": {}}' > $AGENTIC_OUTPUT_DIR/results.json", "done", "no output"),
    ],
)
def test_an_agentic_job_without_a_usable_result_does_not_end_well(run, status, script, expected, reason):
    plan_agentic_run(run)
    save(script, f"checkout/{AUGUST_SCRIPT}")

    run(*SWEEP_RUN, status=1, INFMAX_WORKSPACE=str(Path("checkout").resolve()))

    assert status() == [expected] * 4
    assert reason in status("reason")[0]


@pytest.mark.parametrize(
    ("workspace", "message"),
    [
        ("", "needs INFMAX_WORKSPACE (the InferenceX checkout"),
        ("checkout", "must be an absolute path"),
        ("/", f"does not hold {AUGUST_SCRIPT}"),
    ],
)
def test_nothing_is_submitted_without_the_checkout(run, status, queue, workspace, message):
    plan_agentic_run(run)

    refused = run(*SWEEP_RUN, status=1, INFMAX_WORKSPACE=workspace)

    assert message in refused.stderr
    assert "sbatch" not in queue.calls()
    assert status() == ["planned"] * 4


def test_nothing_is_submitted_if_a_later_job_lacks_its_variables(run, queue):
    save_august()
    save(job(name="fixed"), "fixed.yaml")
    save("", f"checkout/{AUGUST_SCRIPT}")
    save({"recipes": ["fixed.yaml", "recipe.yaml"], "env": {"MODEL": "m"}}, "plan.yaml")
    run("sweep", "plan", "plan.yaml", "-o", "run")

    refused = run(*SWEEP_RUN, status=1, INFMAX_WORKSPACE=str(Path("checkout").resolve()))

    assert "needs MODEL_PREFIX, FRAMEWORK, PRECISION, CONC" in refused.stderr
    assert "sbatch" not in queue.calls()


def test_a_cells_settings_and_the_plans_variables_reach_the_job(run, status):
    save_august("FROM_THE_CELL=1", recipe=job())
    run("sweep", "plan", TARGET, "-o", "run", "--set=env.FROM_THE_PLAN=1")

    run(*SWEEP_RUN)

    names = json.loads(Path(status("output")[0], "env.json").read_text())
    assert {"FROM_THE_CELL", "FROM_THE_PLAN"} <= set(names)


# It names its results as InferenceX's does. Its figures are made up.
FIXED_LENGTH_CLIENT = r"""
gpus=$((PREFILL_NUM_WORKERS * PREFILL_TP))
mkdir "$RESULT_DIR/sa-bench"
for users in $CONC_LIST; do
    cat > "$RESULT_DIR/sa-bench/results_concurrency_${users}_gpus_${gpus}_ctx_${gpus}_gen_0.json" <<ROW
{"max_concurrency": $users, "num_prompts": 9, "completed": 9, "total_output_tokens": 99, "median_tpot_ms": 10,
 "output_throughput": 800, "total_token_throughput": 8000}
ROW
done
"""


def test_a_result_that_is_named_for_too_few_gpus_is_counted_by_the_recipe(run, run_json):
    recipe = fragment(vllm() | {"data-parallel-size": 8}, "vllm")
    save_current(multi_node_cell(worker={"tp": 1}), recipe, agentic=False, framework="vllm", image="alias")
    save(FIXED_LENGTH_CLIENT, f"checkout/{SCRIPTS['fixed-sequence-multi']}")
    run("sweep", "plan", TARGET, "-o", "run")

    run(*SWEEP_RUN, INFMAX_WORKSPACE=str(Path("checkout").resolve()))

    for source in ("run", "--arm=a=run/jobs"):
        document = run_json("report", source, "--json")
        assert columns(document["points"], "gpus", "tput_per_gpu", "isl") == [(8, 1000, 1024)] * 4
        assert any("its figures here are for its recipe's 8" in line for line in document["warnings"])
