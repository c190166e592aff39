import json

import pytest
from current_layout import TARGET
from stand_in_cluster import FakeQueue
from support import ROOT, put_on_path


@pytest.fixture
def queue(monkeypatch, tmp_path):
    """Puts the stand-ins for srtctl and Slurm on PATH."""
    fake = FakeQueue(tmp_path / "queue")
    monkeypatch.setenv("QUEUE", str(fake.folder))
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin", ROOT / "tests/sweep/fake_slurm")
    return fake


@pytest.fixture
def plan_key(run):
    """Runs `sweep plan --json` into the folder `run`, with a `--set` for each assignment."""

    def invoke(*assignments, target=TARGET, status=0):
        options = [f"--set={assignment}" for assignment in assignments]
        return run("sweep", "plan", target, "-o", "run", "--json", *options, status=status)

    return invoke


@pytest.fixture
def planned_jobs(plan_key):
    """Plans as `plan_key` does, and returns the jobs."""

    def invoke(*assignments, **keywords):
        return json.loads(plan_key(*assignments, **keywords).stdout)["jobs"]

    return invoke
