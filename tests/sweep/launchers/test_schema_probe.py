"""`sweep run` asks srtctl whether it loads the recipes' schema. srtctl and the cluster are stand-ins."""

from pathlib import Path

import pytest
from stand_in_cluster import SWEEP_RUN
from support import ROOT, job, put_on_path, save, vllm

from synthaccept.sweep.launchers import schema_probe

pytestmark = pytest.mark.usefixtures("queue")

SUBMIT = [*SWEEP_RUN, "--no-wait"]


@pytest.fixture(autouse=True)
def recipes():
    save(job(name="one", identity={"model": {"repo": "deepseek-ai/DeepSeek-V4-Pro"}}), "one.yaml")
    save(job(name="stated", schema=1), "stated.yaml")

    two = job(name="two", schema=2)
    del two["backend"]
    two["engine"] = "vllm"
    two["resources"] = {"gpu_type": "gb200", "gpus_per_node": 4}
    two["roles"] = {"agg": {"nodes": 1, "workers": 1, "args": vllm()}}
    save(two, "two.yaml")


@pytest.fixture
def replace_dry_run(monkeypatch, tmp_path):
    """Puts an srtctl on PATH that offers `dry-run`, and runs a line of shell for it."""

    def replace(line):
        cases = f'*--help) echo dry-run --json;; dry-run*) {line};; *) exec {ROOT}/tests/sweep/bin/srtctl "$@";;'
        save(f'#!/bin/sh\ncase "$*" in {cases} esac\n', "wrapper/srtctl").chmod(0o755)
        put_on_path(monkeypatch, tmp_path / "wrapper")

    return replace


@pytest.mark.parametrize(
    ("files", "schemas", "way_out"),
    [
        (["two.yaml", "one.yaml"], "2", "run `srtctl migrate -f FILE --in-place` on the source recipe, and plan again"),
        (["stated.yaml"], "2", "run `srtctl migrate -f FILE --in-place` on the source recipe, and plan again"),
        (["one.yaml", "two.yaml"], "1", "install srtctl 2; `srtctl migrate` only converts forwards"),
        (["stated.yaml"], "1", "remove it from the source recipe"),
    ],
)
def test_nothing_is_submitted_if_one_schema_does_not_load(run, plan, status, queue, files, schemas, way_out):
    plan(recipes=files)

    refused = run(*SUBMIT, status=1, SCHEMAS=schemas)

    assert way_out in refused.stderr
    assert f"run/jobs/{Path(files[-1]).stem}-" in refused.stderr
    assert set(status()) == {"planned"}
    assert "sbatch" not in queue.calls()


def test_one_recipe_of_each_schema_is_tried_without_its_identity(run, plan, queue):
    plan(recipes=["one.yaml", "two.yaml"])

    run(*SUBMIT, SCHEMAS="1 2")

    tried = Path("dry-runs.txt").read_text()
    assert tried.count("benchmark:") == 2
    assert "identity" not in tried
    assert queue.calls().count("sbatch") == 4


@pytest.mark.parametrize(
    ("file", "schemas", "error"),
    [
        ("one.yaml", "1", "Invalid config in recipe.yaml: {'colour': ['Unknown field.']}"),
        ("one.yaml", "1 2", "no space left on device"),
        ("two.yaml", "2", "the router has another name; `srtctl migrate` rewrites schema 1 recipes"),
    ],
)
def test_a_dry_run_that_fails_for_another_reason_stops_nothing(run, plan, queue, file, schemas, error):
    plan(recipes=[file])

    run(*SUBMIT, SCHEMAS=schemas, DRY_RUN_ERROR=error)

    assert queue.calls().count("sbatch") == 2


def test_a_dry_run_that_hangs_stops_nothing(run, plan, queue, monkeypatch, replace_dry_run):
    monkeypatch.setattr(schema_probe, "PROBE_SECONDS", 0.5)
    replace_dry_run("exec sleep 60")
    plan(recipes=["one.yaml"])

    run(*SUBMIT)

    assert queue.calls().count("sbatch") == 2


def test_a_dry_run_cannot_submit(run, plan, queue, replace_dry_run):
    replace_dry_run('touch tried; sbatch "$3"')
    plan(recipes=["one.yaml"])

    run(*SUBMIT)

    assert Path("tried").exists()
    assert queue.calls().count("sbatch") == 2


def test_a_refused_retry_keeps_the_failures(run, plan, status):
    plan("fails")
    run(*SWEEP_RUN, status=1)

    refused = run(*SWEEP_RUN, "--retry-failed", status=1, SCHEMAS="2")

    assert "srtctl migrate" in refused.stderr
    assert status() == ["done", "failed"]


def test_jobs_that_are_already_submitted_are_followed_whatever_srtctl_loads(run, plan, status):
    plan("a")
    run(*SUBMIT)

    run(*SWEEP_RUN, SCHEMAS="2")

    assert status() == ["done"] * 2
