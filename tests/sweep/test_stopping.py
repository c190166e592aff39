"""`sweep status` on a job that still runs, and `sweep run --stop-mismatched`. The cluster is a fake."""

import subprocess
from pathlib import Path

import pytest
from stand_in_cluster import SWEEP_RUN
from support import PROGRAM, columns, wait_for


@pytest.fixture(autouse=True)
def jobs_run_in_the_background(queue):
    queue.turn_on("background")


def let_go(status):
    for output in status("output"):
        Path(output, "go").touch()


@pytest.mark.parametrize(("name", "forced_job"), [("pauses", (2.27, None)), ("pauses-ignores", (2, "mismatch"))])
def test_status_shows_what_running_jobs_have_realised_so_far(run, plan, status, name, forced_job):
    plan(name)
    run(*SWEEP_RUN, "--no-wait")

    wait_for(lambda: all(status("realised_acceptance_length")))

    assert status() == ["running"] * 2
    assert status("realised_acceptance_length", "verdict") == [(2, None), forced_job]
    run("sweep", "cancel", "run")


def test_a_job_whose_log_contradicts_its_arm_is_cancelled_and_its_twin_is_not(run, run_json, plan, status):
    plan("ignores-lingers")

    run(*SWEEP_RUN, "--stop-mismatched", status=1)

    assert status("status", "verdict") == [("done", "verified"), ("cancelled", "mismatch")]
    assert status("reason")[1].startswith("stopped early: ")
    assert set(columns(run_json("report", "run", "--json")["points"], "status")) == {"ok", "cancelled"}


def test_honest_jobs_are_looked_at_again_and_again_and_run_to_their_end(plan, status, queue):
    plan("pauses")

    with subprocess.Popen([PROGRAM, *SWEEP_RUN, "--stop-mismatched"]) as process:
        wait_for(lambda: all(status("realised_acceptance_length")))
        queue.forget_calls()
        wait_for(lambda: queue.calls().count("squeue") > 5)
        let_go(status)

    assert process.returncode == 0
    assert status("status", "verdict") == [("done", "verified")] * 2


def test_without_the_option_a_mismatched_job_runs_to_its_end(plan, status, queue):
    plan("ignores-pauses")

    with subprocess.Popen([PROGRAM, *SWEEP_RUN]):
        wait_for(lambda: "mismatch" in status("verdict"))
        queue.forget_calls()
        wait_for(lambda: queue.calls().count("squeue") > 2)
        let_go(status)

    assert status("status", "verdict") == [("done", "verified"), ("done", "mismatch")]


def test_a_stopped_job_is_run_again_on_request(run, plan, status):
    plan("ignores-lingers")
    run(*SWEEP_RUN, "--stop-mismatched", status=1)

    run(*SWEEP_RUN, "--stop-mismatched", "--retry-failed", status=1)

    assert "attempt-2" in status("output")[1]
