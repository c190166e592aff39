import json
import operator
import os

import pytest
from click.testing import CliRunner
from support import job, save

from synthaccept.cli import main

LAUNCH_VARIABLES = ("SYNTHETIC_", "EVAL_ONLY", "RUN_EVAL", "MODEL_PREFIX", "FRAMEWORK", "THINKING_MODE", "NUM_SPEC_")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs at the top of an empty repository."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(LAUNCH_VARIABLES):
            monkeypatch.delenv(name)


@pytest.fixture
def run():
    def invoke(*words, status=0, **env):
        result = CliRunner().invoke(
            main, list(map(str, words)), env=env, catch_exceptions=False, prog_name="synthaccept"
        )
        assert status in (None, result.exit_code), result.output
        return result

    return invoke


@pytest.fixture
def plan(run):
    """Plans a recipe for each name into the folder `run`, and gives the jobs."""

    def make(*names, **keys):
        recipes = [str(save(job(name=name), f"{name}.yaml")) for name in names]
        save({"format": 1} | ({"recipes": recipes} if names else {}) | keys, "plan.yaml")
        return json.loads(run("sweep", "plan", "plan.yaml", "-o", "run", "--json").stdout)["jobs"]

    return make


@pytest.fixture
def status(run):
    def column(*keys):
        jobs = json.loads(run("sweep", "status", "run", "--json").stdout)["jobs"]
        return [operator.itemgetter(*keys or ["status"])(each) for each in jobs]

    return column
