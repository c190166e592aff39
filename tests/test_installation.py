"""The package as users get it: a wheel, a git URL, a pre-commit hook, and with another package's engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, job, lengths, load, master, opted, save, toy_engine, vllm

pytestmark = pytest.mark.install

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
TOY_PROJECT = """\
[project]
name = "toy"
version = "1"

[project.entry-points."synthaccept.injectors"]
toy = "toy:Toy"
"""


def call(*words, **options):
    """Run a program that must succeed, and return what it printed."""
    return subprocess.check_output(words, text=True, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("source") / "synthaccept"
    left_out = shutil.ignore_patterns(".git", ".venv*", "*cache*", "*.egg-info", "build")
    shutil.copytree(ROOT, copy, ignore=left_out)

    call(*GIT, "init", "-q", cwd=copy)
    call(*GIT, "add", ".", cwd=copy)
    call(*GIT, "commit", "-qm", "Copy", cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_outside_the_checkout(repository, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", "dist", repository)
        (requirement,) = Path("dist").glob("*.whl")
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", "-q", requirement)
    save(job())
    save({"recipes": ["recipe.yaml"]}, "plan.yaml")

    call("env/bin/synthaccept", "inject", "recipe.yaml")
    call("env/bin/synthaccept", "check", "recipe.yaml")
    call("env/bin/synthaccept", "sweep", "plan", "plan.yaml", "-o", "run")

    assert lengths() == {"decode": 2.27}
    assert list(Path("env").rglob("page.html.jinja"))


def commit():
    call(*GIT, "add", ".")
    return subprocess.run([*GIT, "commit", "-m", "Change"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def assert_blocked(attempt):
    assert attempt.returncode == 1
    assert "al-not-reference" in attempt.stdout


def test_pre_commit_blocks_a_wrong_length(repository, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(Path(".git/hooks-home").absolute()))
    revision = call(*GIT, "rev-parse", "HEAD", cwd=repository).strip()
    hooks = {"repo": str(repository), "rev": revision, "hooks": [{"id": "synthaccept"}]}
    save({"repos": [hooks]}, ".pre-commit-config.yaml")
    call(*GIT, "init", "-q")
    call(sys.executable, "-m", "pre_commit", "install")

    save(job())
    save(master(opted(2.49)), "configs/master.yaml")
    assert_blocked(commit())

    save(master(opted(2.27)), "configs/master.yaml")
    mended = commit()
    assert mended.returncode == 0
    assert "al-not-reference" not in mended.stdout

    save(job(args=vllm(3)))  # the master is now wrong, though it did not change
    assert_blocked(commit())

    save({"severity": {"unread-switch": "error"}}, ".synthaccept.yaml")
    save(job())
    save("export SGLANG_SIMULATE_ACC_LEN=3\n", "start.sh")
    assert "start.sh:1:8: error[unread-switch]" in commit().stdout

    save("SGLANG_SIMULATE_ACC_LEN=3 sglang serve dsv4 --speculative-algo EAGLE --speculative-num-steps 3\n", "start.sh")
    assert "start.sh:1:25: error[al-not-reference]" in commit().stdout


def test_an_injector_from_another_package():
    save(toy_engine(), "toy/toy.py")
    save(TOY_PROJECT, "toy/pyproject.toml")
    call(sys.executable, "-m", "pip", "install", "-q", "--target", "site", "./toy")
    env = os.environ | {"PYTHONPATH": "site"}
    real = job("toy", {"drafts": 2})

    call(PROGRAM, "inject", save(real), env=env)
    assert load()["backend"]["decode_environment"] == {"TOY_AL": "2.27"}

    call(PROGRAM, "strip", "recipe.yaml", env=env)
    assert load() == real

    printed = call(PROGRAM, "exec", "--print", "--", "toy", "serve", "dsv4", "--drafts=3", env=env)
    assert json.loads(printed)["env"] == {"TOY_AL": "2.49"}
