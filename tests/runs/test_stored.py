"""The limits of what a run folder's files may hold."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT

from synthaccept.runs.folder import RunFolder


@pytest.fixture(autouse=True)
def stored_run():
    shutil.copytree(ROOT / "tests/stored/1/run", "run")


def change(file_name, **fields):
    for path in Path("run").rglob(file_name):
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(
    "fields",
    [
        {"acceptance_length": float("nan")},
        {"acceptance_length": float("inf")},
        {"prefill_gpus": 10**400},
        {"prefill_gpus": True},
        {"prefill_gpus": "4"},
        {"prefil_gpus": 4},
    ],
)
def test_damage_is_named(run, fields):
    change("job.json", **fields)

    refused = run("sweep", "status", "run", status=1)

    assert "the run folder is damaged" in refused.stderr
    assert next(iter(fields)) in refused.stderr


def test_a_reason_may_quote_a_path_that_is_not_utf8(status):
    change("state.json", reason="see caf\udce9/server.log")

    assert status("reason") == ["see caf\udce9/server.log"] * 2


def test_a_job_is_written_as_it_was_stored():
    folder = RunFolder("run")
    job = folder.jobs()[0]

    stored = json.loads((folder.home(job) / "job.json").read_text())

    assert list(job.as_json().items()) == [*stored.items(), ("checksum", None)]


def test_a_job_that_no_launcher_runs_is_refused(run):
    for path in Path("run").rglob("state.json"):
        path.unlink()
    change("job.json", file="pod.yaml")

    assert "no launcher runs a pod.yaml" in run("sweep", "run", "run", status=1).stderr
