"""What becomes of a submitted job when the queue, accounting and its log disagree. The cluster is a fake."""

import os
import subprocess
from pathlib import Path

import pytest
from stand_in_cluster import SWEEP_RUN
from support import save

from synthaccept.sweep.launchers import following

JOB_ID = "100"
DAY = 86400
FAILED_LINE = "✗ Sweep failed (exit code: 3)\n"
LOST = "Slurm no longer knows the job, and its log has no closing line"
REUSED = "Slurm has given its id to another job, and its log has no closing line"


@pytest.fixture(autouse=True)
def no_wait_for_missing_jobs(monkeypatch):
    monkeypatch.setattr(following, "MISSING_SECONDS", 0)


@pytest.fixture
def pending(run, plan, queue):
    """Submits one job, which stays pending, and returns what the fake knows of it."""
    plan("a", acceptance_lengths=[])
    queue.turn_on("hold")
    run(*SWEEP_RUN, "--no-wait")
    return queue.job(JOB_ID)


def record(job, state, days_later=0, user=None):
    """Return a line of sacct for a job's id and name."""
    submitted = job["submitted"] + days_later * DAY
    ended = "Unknown" if state in ("PENDING", "RUNNING") else submitted + 60
    return f"{JOB_ID}|{state}|7:0|{user or job['user']}|{submitted}|{ended}|{job['name']}\n"


def remove_receipt():
    """Leave the run folder as it is if scontrol did not answer, or if an earlier release submitted the job."""
    (receipt,) = Path("run").rglob("slurm.json")
    receipt.unlink()


@pytest.mark.parametrize("first_end", ["NODE_FAIL", "PREEMPTED", "REQUEUED", "FAILED"])
def test_the_end_of_a_first_run_does_not_end_a_requeued_job(run, status, queue, pending, first_end):
    save(FAILED_LINE, pending["log"])
    queue.turn_on("accounting", record(pending, first_end))
    queue.turn_on("unlisted")

    run(*SWEEP_RUN, "--no-wait", "--retry-failed")
    assert status() == ["queued"]

    queue.turn_off("hold")
    run(*SWEEP_RUN)
    assert status("verdict") == ["verified"]
    assert queue.calls().count("sbatch") == 1


def test_a_missing_job_does_not_fail_while_scontrol_is_silent(run, status, queue, pending):
    save(FAILED_LINE, pending["log"])
    queue.turn_on("unlisted")
    queue.turn_on("no-scontrol")

    assert "scontrol does not answer" in run("sweep", "status", "run").stderr
    assert "jobs may still run" in run("sweep", "cancel", "run", status=1).stderr
    assert status() == ["queued"]


def test_a_success_needs_no_word_from_scontrol(status, queue, pending):
    queue.turn_off("hold")
    queue.turn_on("forget")
    queue.turn_on("no-scontrol")

    assert status("verdict") == ["verified"]


@pytest.mark.parametrize("stale_state", ["RUNNING", "PENDING", "REQUEUED", "NODE_FAIL"])
def test_a_log_that_closes_well_beats_a_stale_record(status, queue, pending, stale_state):
    queue.turn_on("accounting", record(pending, stale_state))
    queue.turn_off("hold")
    queue.turn_on("forget")

    assert status("status", "verdict") == [("done", "verified")]


@pytest.mark.parametrize(("log", "reason"), [(FAILED_LINE, "it ended with exit code 3 (FAILED)"), ("killed\n", LOST)])
def test_a_record_that_stays_at_running_keeps_no_job_alive(status, queue, pending, log, reason):
    save(log, pending["log"])
    queue.turn_on("accounting", record(pending, "RUNNING"))
    queue.turn_on("forget")

    assert status("status", "reason") == [("failed", reason)]


@pytest.mark.parametrize("command", ["squeue", "scontrol"])
@pytest.mark.parametrize(
    ("state", "reason", "why"),
    [
        ("PENDING", "JobHeldAdmin", "JobHeldAdmin"),
        ("PENDING", "launch failed requeued held", "launch failed requeued held"),
        ("REQUEUE_HOLD", "None", "REQUEUE_HOLD"),
        ("RESV_DEL_HOLD", "ReservationDeleted", "RESV_DEL_HOLD"),
    ],
)
def test_a_held_job_is_queued_with_its_reason(status, queue, pending, command, state, reason, why):
    queue.change(JOB_ID, state=state, reason=reason, priority=0)
    if command == "scontrol":
        queue.turn_on("unlisted")

    assert status("status", "reason") == [("queued", f"it is held ({why}) until `scontrol release 100`")]


@pytest.mark.parametrize("has_receipt", [True, False])
@pytest.mark.parametrize("command", [["sweep", "cancel", "run"], [*SWEEP_RUN, "--fail-fast", "--stop-mismatched"]])
@pytest.mark.parametrize("other_user", [0, 1])
def test_a_namesake_with_our_id_is_left_alone(run, status, queue, pending, has_receipt, command, other_user):
    log = pending["log"].replace("/run/", "/another-run/")
    queue.change(JOB_ID, log=log, submitted=pending["submitted"] + DAY, user=os.getuid() + other_user)
    if not has_receipt:
        remove_receipt()

    run(*command, status=None)

    assert status("status", "reason") == [("failed", REUSED)]
    assert "scancel" not in queue.calls()


def test_a_finished_job_keeps_its_results_when_its_id_is_reused(run, status, queue, pending):
    queue.turn_off("hold")
    subprocess.run(["squeue"], check=True)  # the fake runs its pending jobs when it is asked
    queue.change(JOB_ID, state="RUNNING", name="other", log="/other.log", submitted=pending["submitted"] + DAY)

    run("sweep", "cancel", "run")

    assert status("status", "verdict") == [("done", "verified")]
    assert "scancel" not in queue.calls()


@pytest.mark.parametrize("has_receipt", [True, False])
@pytest.mark.parametrize(
    ("changes", "days_later"),
    [({"name": "renamed"}, 1), ({"user": 4242}, 1), ({"name": "renamed", "log": "/elsewhere.log"}, 0)],
)
def test_a_changed_job_is_still_ours(run, status, queue, pending, has_receipt, changes, days_later):
    queue.change(JOB_ID, submitted=pending["submitted"] + days_later * DAY, **changes)  # a requeue sets the time anew
    if not has_receipt:
        remove_receipt()
    assert status() == ["queued"]

    run("sweep", "cancel", "run")

    assert queue.job(JOB_ID)["state"] == "CANCELLED"


def test_a_requeued_job_is_still_ours_after_its_run_folder_was_moved(run_json, queue, pending):
    queue.change(JOB_ID, name="renamed", submitted=pending["submitted"] + DAY)
    Path("run").rename("moved")

    (job,) = run_json("sweep", "status", "moved", "--json")["jobs"]

    assert job["status"] == "queued"


@pytest.mark.parametrize("has_receipt", [True, False])
@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([("COMPLETED", -1)], LOST),
        ([("COMPLETED", 1)], LOST),
        ([("CANCELLED by 4242", 1, 4242)], LOST),
        ([("CANCELLED by 0", 1)], "it was cancelled (CANCELLED)"),
        ([("FAILED", -1), ("TIMEOUT", 0), ("COMPLETED", 1)], "it timed out (TIMEOUT)"),
    ],
)
def test_only_our_own_record_says_how_a_job_ended(status, queue, pending, has_receipt, records, reason):
    queue.turn_on("accounting", "".join(record(pending, *fields) for fields in records))
    queue.turn_on("forget")
    if not has_receipt:
        remove_receipt()

    assert status("reason") == [reason]


def test_a_poll_of_many_forgotten_jobs_is_three_calls(run, plan, status, queue):
    plan("fails", repeats=3)
    run(*SWEEP_RUN, "--no-wait")
    queue.turn_on("accounting")
    queue.turn_on("forget")
    queue.forget_calls()

    assert sorted(status()) == ["done"] * 3 + ["failed"] * 3
    assert queue.calls() == ["squeue", "scontrol", "sacct"]
