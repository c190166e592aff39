"""The srtctl launcher, on a fake Slurm and (`make test-system`) on a real one."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from one_node_slurm import cluster  # noqa: F401
from support import PROGRAM, ROOT, SGLANG_LENGTH, job, put_on_path, save, wait_for

from synthaccept.sweep.launchers import srtctl

RUN = ["sweep", "run", "run", "--poll-seconds", "0.1"]
STEPS = ["before sbatch", "after sbatch", "after mkdir", "after printing"]


@pytest.fixture
def queue(monkeypatch):
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin", ROOT / "tests/sweep/fake_slurm")
    monkeypatch.setenv("QUEUE", str(folder := save("", "queue/calls").parent.absolute()))
    return folder


def calls(queue, command):
    return (queue / "calls").read_text().split().count(command)


def test_a_sweep_from_plan_to_report_and_curve(run, plan, status, queue):
    plan("a")
    inherited = dict.fromkeys(["EVAL_ONLY", "RUN_EVAL", "RUNNER_NAME", SGLANG_LENGTH], "1")
    assert run(*RUN, **inherited).stderr.count("is not passed on") == 4
    assert status("status", "verdict", "realised_acceptance_length") == [
        ("done", "verified", 2),
        ("done", "verified", 2.27),
    ]
    assert not inherited.keys() & set(json.loads(Path(status("output")[0], "env.json").read_text()))
    report = json.loads(run("report", "run", "--json").stdout)
    assert [(point["arm"], point["concurrency"]) for point in report["points"]] == [
        (arm, c) for arm in ("nosynthetic", "synthetic") for c in (4, 8)
    ]
    assert [row["from_acceptance"] for row in report["split"]] == pytest.approx([0.135] * 2)
    arms = [f"--arm={name}={folder}" for name, folder in zip(("first", "second"), status("output"), strict=True)]
    assert [row["gain"] for row in json.loads(run("report", *arms, "--json").stdout)["split"]] == pytest.approx(
        [0.135] * 2
    )
    assert (
        "named as real, but its recipe is forced to 2.27" in run("report", f"--arm=real={status('output')[1]}").stdout
    )
    run("calibrate", "run", "-o", "curve.yaml")
    assert run("lookup", "deepseek-v4-pro", "2", "--reference", "curve.yaml").stdout == "2\n"


def test_planning_again_reruns_only_what_changed(run, plan, status, queue):
    plan("a", "b"), run(*RUN)
    results = set(Path("run").rglob("results_*"))
    save(job(name="b", slurm={"time_limit": "1:00"}), "b.yaml")
    plan(recipes=["a.yaml", "b.yaml"])
    assert status() == ["done", "done", "planned", "planned"]
    run(*RUN)
    assert calls(queue, "sbatch") == 6 and results < set(Path("run").rglob("results_*"))


@pytest.mark.parametrize(
    ("name", "files", "row"),
    [
        ("fails", ["accounting"], ("failed", "exit code 3:0")),
        ("fails", ["accounting", "forget"], ("failed", "exit code 3:0")),
        ("fails", ["forget"], ("failed", "exit code 3 ")),
        ("ignores", [], ("done", "the mean is 2.000")),
        ("empty", [], ("failed", "without a result file")),
        ("a", ["refuse"], ("failed", "Invalid account")),
        ("a", ["ending=TIMEOUT"], ("failed", "timed out")),
        ("a", ["ending=OUT_OF_MEMORY"], ("failed", "out of memory")),
        ("a", ["ending=X", "forget"], ("failed", "no longer knows")),
    ],
)
def test_a_bad_end_is_a_row_with_its_reason(run, plan, status, queue, monkeypatch, name, files, row):
    monkeypatch.setattr(srtctl, "MISSING_SECONDS", 0)
    for file, _, text in (entry.partition("=") for entry in files):
        save(text, queue / file)
    plan(name)
    assert row[1] in run(*RUN, status=1).stdout and status()[1] == row[0]
    assert not any(
        point["on_frontier"] for point in json.loads(run("report", "run", "--json").stdout)["points"] if point["forced"]
    )


def test_short_results_fail_the_run_but_keep_their_good_points(run, plan, status, queue):
    plan("drops", set={"benchmark.concurrencies": "4x8x16"})
    assert "2 done; 2 incomplete" in run(*RUN, status=1).stderr
    assert status("reason")[0] == "at concurrency 8 only 8 of 9 requests completed; at concurrency 16 it left no result"
    points = json.loads(run("report", "run", "--json").stdout)["points"]
    assert [point["status"] for point in points] == ["ok", "incomplete", "missing"] * 2
    run(*RUN, "--retry-failed", status=1)
    assert calls(queue, "sbatch") == 4


def test_a_job_that_one_listing_leaves_out_is_not_lost(run, plan, status, queue, monkeypatch):
    monkeypatch.setattr(srtctl, "MISSING_SECONDS", 0)
    plan("a"), save("", queue / "hold"), run(*RUN, "--no-wait"), save("", queue / "unlisted")
    assert status() == ["queued"] * 2


def test_cancel_keeps_the_results_of_jobs_that_had_ended(run, plan, status, queue):
    plan("a"), run(*RUN, "--no-wait"), subprocess.run(["squeue"], check=True), save("", queue / "silent")
    run("sweep", "cancel", "run")
    assert status("verdict") == ["verified"] * 2


def test_cancel_does_not_pass_over_a_submission_that_ends_meanwhile(run, plan, status, queue, monkeypatch):
    monkeypatch.setattr("synthaccept.sweep.launchers.srtctl.ORPHAN_SECONDS", 0.3)
    plan("a"), save("", queue / "hold"), killed("after sbatch", with_srtctl=True), save("", queue / "silent")
    assert "jobs may still run" in run("sweep", "cancel", "run", status=1).stderr
    run("sweep", "cancel", "run")
    assert status() == ["cancelled"] * 2


def test_fail_fast_counts_a_failure_that_it_finds_on_resuming(run, plan, status, queue):
    plan("fails", "b"), run(*RUN, "--no-wait", "--max-jobs=2"), run(*RUN, "--fail-fast", status=1)
    assert status() == ["done", "failed", "planned", "planned"]


def test_planning_again_takes_new_labels_and_mends_the_folder(run, plan, status, queue):
    save(job(slurm={"time_limit": "1:00"}), "a.yaml"), save(job(), "b.yaml")
    plan(recipes=["a.yaml", "b.yaml"]), run(*RUN)
    plan(recipes=["b.yaml"], model="mine", thinking="off", acceptance_lengths=[2.27])
    assert status("status", "model", "thinking") == [("done", "mine", "off")] * 2
    assert "model: mine" in run("calibrate", "run", "-o", "-").stdout
    for home in Path("run/jobs").iterdir():
        shutil.rmtree(home)
    assert "plan again" in run(*RUN, status=1).stderr
    save("name: edited", plan(recipes=["b.yaml"])[0]["recipe"])
    assert "edited after planning" in run(*RUN, status=1).stderr
    plan(recipes=["b.yaml"]), run(*RUN)
    plan(recipes=["b.yaml"], srtctl_args=["--setup-script", "patch.sh"])
    assert status() == ["planned"] * 2


def test_jobs_of_an_earlier_plan_are_not_forgotten(run, plan, queue):
    plan("a"), save("", queue / "hold"), run(*RUN, "--no-wait"), plan("b")
    assert run("sweep", "status", "run").stderr.count("of an earlier plan") == 2


def test_a_curve_is_for_one_set_of_prompts(run, plan, queue):
    save(job(benchmark=job()["benchmark"] | {"dataset_name": "custom"}), "b.yaml"), save(job(), "a.yaml")
    plan(recipes=["a.yaml", "b.yaml"], acceptance_lengths=[]), run(*RUN)
    assert "one workload" in run("calibrate", "run", "-o", "-", status=1).stderr


def test_fail_fast_and_retry(run, plan, status, queue):
    plan("fails", "b")
    run(*RUN, "--fail-fast", "--max-jobs", "1", status=1)
    assert status() == ["done", "failed", "planned", "planned"]
    run(*RUN, "--keep-going", status=1)
    assert status() == ["done", "failed", "done", "done"]
    run(*RUN, "--retry-failed", status=1)
    assert calls(queue, "sbatch") == 5


def test_a_silent_squeue_fails_no_job_and_polls_cost_the_same(run, plan, status, queue):
    plan("a", repeats=3), save("", queue / "hold")
    subprocess.run([PROGRAM, *RUN, "--no-wait"], env=os.environ | {"OLD_SRTCTL": "1"}, check=True)
    save("", queue / "calls"), save("", queue / "silent")
    assert status() == ["queued"] * 6 == status()
    assert (queue / "calls").read_text().split() == ["squeue"] * 2
    save("", queue / "silent"), (queue / "hold").unlink()
    assert "squeue does not answer" in run(*RUN).stderr and status() == ["done"] * 6


def test_a_live_run_refuses_a_second_and_obeys_cancel(run, plan, status, queue):
    plan("a"), save("", queue / "hold")
    with subprocess.Popen([PROGRAM, *RUN, "--max-jobs", "1"]) as first:
        try:
            wait_for(lambda: calls(queue, "squeue"))
            assert "another synthaccept" in run(*RUN, status=1).stderr and status() == ["queued", "planned"]
        finally:
            run("sweep", "cancel", "run")
    assert (first.returncode, status(), calls(queue, "scancel")) == (1, ["cancelled"] * 2, 1)
    assert "no real arm" in run("calibrate", "run", "-o", "-", status=1).stderr


def killed(step, with_srtctl):
    env = os.environ | {"KILL_AT": step, "KILL_SRTCTL": "1" * with_srtctl, "DIRECTIVE": "#SBATCH --hold"}
    assert subprocess.run([PROGRAM, *RUN], env=env).returncode == -signal.SIGKILL


@pytest.mark.parametrize("with_srtctl", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_a_kill_during_submission_loses_and_repeats_nothing(run, plan, status, queue, monkeypatch, step, with_srtctl):
    monkeypatch.setattr("synthaccept.sweep.launchers.srtctl.ORPHAN_SECONDS", 0.3)
    (first, _) = plan("a")
    save(json.dumps({"name": first["name"], "log": "/other/run/log", "state": "RUNNING"}), queue / "7.json")
    save("", queue / "hold"), killed(step, with_srtctl), save("", queue / "silent")
    wait_for(lambda: run(*RUN, "--no-wait") and status() == ["queued"] * 2)
    (queue / "hold").unlink(), run(*RUN)
    assert (status("verdict"), calls(queue, "sbatch")) == (["verified"] * 2, 2)


def test_refusals(run, plan, monkeypatch):
    assert "not a run folder" in run(*RUN, status=1).stderr
    plan("a")
    assert (
        "srtctl is not on PATH"
        in subprocess.run([PROGRAM, *RUN], env={"PATH": ""}, capture_output=True, text=True).stderr
    )
    save('{"format": 2}', "run/run.json")
    assert "upgrade synthaccept" in run(*RUN, status=1).stderr
    save("{", "run/run.json")
    assert "damaged" in run(*RUN, status=1).stderr


@pytest.fixture
def slurm(cluster, monkeypatch):  # noqa: F811
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin", cluster / "bin")

    def jobs(columns):
        listing = subprocess.check_output(["squeue", "-h", "-t", "all", "-o", f"%Z {columns}"], text=True)
        return [line.split()[1:] for line in listing.splitlines() if line.split()[0] == os.getcwd()]

    return jobs


@pytest.mark.slurm
def test_on_real_slurm_with_one_job_failing_and_one_cancelled(plan, status, slurm):
    hanging = plan("good", "fails", "hangs")[-1]["name"]
    with subprocess.Popen([PROGRAM, *RUN]) as process:
        wait_for(lambda: [hanging, "RUNNING"] in slurm("%j %T"))
        subprocess.run(["scancel", "--name", hanging], check=True)
    assert (process.returncode, status()) == (1, ["done", "done", "done", "failed", "done", "cancelled"])
    assert status("verdict").count("verified") == 4 and "exit code 3" in status("reason")[3]


@pytest.mark.slurm
@pytest.mark.parametrize("with_srtctl", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_on_real_slurm_a_kill_loses_and_repeats_nothing(run, plan, status, slurm, step, with_srtctl):
    names = [each["name"] for each in plan("a")]
    killed(step, with_srtctl)
    wait_for(lambda: run(*RUN, "--no-wait", DIRECTIVE="#SBATCH --hold") and status() == ["queued"] * 2)
    subprocess.run(["scontrol", "release", ",".join(status("slurm_job_id"))], check=True)
    run(*RUN)
    assert sorted(name for (name,) in slurm("%j")) == sorted(names) and status("verdict") == ["verified"] * 2


@pytest.mark.slurm
def test_on_real_slurm_one_job_is_asked_about(run, plan, status, slurm):
    plan("a"), run(*RUN, "--no-wait", DIRECTIVE="#SBATCH --hold")
    assert [srtctl.slurm.detail(each, "JobState") for each in (status("slurm_job_id")[0], "99999")] == ["PENDING", ""]
    run("sweep", "cancel", "run")


@pytest.mark.slurm
def test_on_real_slurm_cancel(run, plan, status, slurm):
    plan("a"), run(*RUN, "--no-wait", DIRECTIVE="#SBATCH --hold"), run("sweep", "cancel", "run")
    assert slurm("%T") == [["CANCELLED"]] * 2 and status() == ["cancelled"] * 2
