"""The srtctl launcher on a real Slurm of one node (`make test-system`). srtctl is still a stand-in."""

import os
import subprocess
from pathlib import Path

import pytest
from one_node_slurm import cluster  # noqa: F401
from stand_in_cluster import HELD, SUBMISSION_STEPS, SWEEP_RUN, run_until_killed
from support import PROGRAM, ROOT, columns, put_on_path, wait_for

from synthaccept.sweep.launchers import slurm

pytestmark = pytest.mark.slurm


@pytest.fixture(autouse=True)
def slurm_on_path(cluster, monkeypatch):  # noqa: F811
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin", cluster / "bin")


def submitted():
    """Return the name and state of each job that this test has submitted, as Slurm lists them."""
    listing = subprocess.check_output(["squeue", "--noheader", "--states=all", "--format=%Z %j %T"], text=True)

    jobs = []
    for line in listing.splitlines():
        folder, name, state = line.split()
        if folder == os.getcwd():
            jobs.append({"name": name, "state": state})
    return jobs


def test_one_job_fails_and_one_is_cancelled_from_outside(plan, status):
    *_, hanging = columns(plan("good", "fails", "hangs"), "name")

    with subprocess.Popen([PROGRAM, *SWEEP_RUN]) as process:
        wait_for(lambda: {"name": hanging, "state": "RUNNING"} in submitted())
        subprocess.run(["scancel", "--name", hanging], check=True)

    assert process.returncode == 1
    assert status() == ["done", "done", "done", "failed", "done", "cancelled"]
    assert status("verdict").count("verified") == 4
    assert "exit code 3" in status("reason")[3]


@pytest.mark.parametrize("with_srtctl", [False, True])
@pytest.mark.parametrize("step", SUBMISSION_STEPS)
def test_a_kill_during_submission_loses_and_repeats_nothing(run, plan, status, step, with_srtctl):
    names = columns(plan("a"), "name")
    run_until_killed(step, with_srtctl)

    def resuming_queues_both():
        run(*SWEEP_RUN, "--no-wait", **HELD)
        return status() == ["queued"] * 2

    wait_for(resuming_queues_both)
    subprocess.run(["scontrol", "release", ",".join(status("slurm_job_id"))], check=True)
    run(*SWEEP_RUN)

    assert sorted(columns(submitted(), "name")) == sorted(names)
    assert status("verdict") == ["verified"] * 2


def test_one_job_can_be_asked_about(run, plan, status):
    plan("a")
    run(*SWEEP_RUN, "--no-wait", **HELD)
    first_id, _second_id = status("slurm_job_id")

    assert slurm.detail(first_id, "JobState") == "PENDING"
    assert slurm.detail("99999", "JobState") == ""

    run("sweep", "cancel", "run")


def test_cancel_reaches_slurm(run, plan, status):
    plan("a")
    run(*SWEEP_RUN, "--no-wait", **HELD)

    run("sweep", "cancel", "run")

    assert columns(submitted(), "state") == ["CANCELLED"] * 2
    assert status() == ["cancelled"] * 2


def test_a_contradicted_job_is_cancelled_within_two_polls_and_an_honest_one_runs_to_its_end(run, plan, status):
    names = columns(plan("ignores-lingers", "pauses"), "name")
    run(*SWEEP_RUN, "--no-wait", **HELD)
    _, wrong_id, _, honest_id = status("slurm_job_id")
    _, wrong_output, _, honest_output = status("output")

    def poll_twice_once_it_has_logged(job_id, output):
        subprocess.run(["scontrol", "release", job_id], check=True)
        wait_for(lambda: Path(output, "logs/n0_decode_w0.out").exists())
        for _ in range(2):
            run(*SWEEP_RUN, "--stop-mismatched", "--no-wait", status=None)  # this polls once

    poll_twice_once_it_has_logged(wrong_id, wrong_output)
    assert status("status", "verdict")[1] == ("cancelled", "mismatch")
    wait_for(lambda: {"name": names[1], "state": "CANCELLED"} in submitted(), seconds=30)

    poll_twice_once_it_has_logged(honest_id, honest_output)
    assert status("status", "realised_acceptance_length")[3] == ("running", 2.27)
    Path(honest_output, "go").touch()
    wait_for(lambda: status("status", "verdict")[3] == ("done", "verified"))
    run("sweep", "cancel", "run")
