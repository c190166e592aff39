"""The package as users get it: a wheel, a git URL and a pre-commit hook."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, job, lengths, master, opted, save, vllm

pytestmark = pytest.mark.install
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("source") / "synthaccept"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv*", "*cache*", "*.egg-info", "build", "runs")
    )
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*GIT, *words], cwd=copy, check=True)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_outside_the_checkout(repository, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", repository], check=True)
        (requirement,) = Path("dist").glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    subprocess.run(["env/bin/pip", "install", "-q", requirement], check=True)
    subprocess.run(["env/bin/synthaccept", "inject", save(job())], check=True)
    assert lengths() == {"decode": 2.27}
    subprocess.run(
        ["env/bin/synthaccept", "sweep", "plan", save({"recipes": ["recipe.yaml"]}, "plan.yaml"), "-o", "run"],
        check=True,
    )
    assert list(Path("env").rglob("page.html.jinja"))


def test_pre_commit_blocks_a_wrong_length(repository):
    env = os.environ | {"PRE_COMMIT_HOME": str(Path(".git/hooks-home").absolute())}

    def commit():
        subprocess.run([*GIT, "add", "."], check=True)
        done = subprocess.run([*GIT, "commit", "-m", "Change"], env=env, capture_output=True, text=True)
        return done.returncode, "al-not-reference" in done.stdout + done.stderr

    revision = subprocess.check_output([*GIT, "rev-parse", "HEAD"], cwd=repository, text=True).strip()
    save(
        {"repos": [{"repo": str(repository), "rev": revision, "hooks": [{"id": "synthaccept"}]}]},
        ".pre-commit-config.yaml",
    )
    subprocess.run([*GIT, "init", "-q"], check=True)
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], env=env, check=True)
    save(job()), save(master(opted(2.49)), "configs/master.yaml")
    assert commit() == (1, True)
    save(master(opted(2.27)), "configs/master.yaml")
    assert commit() == (0, False)
    save(job(args=vllm(3)))  # the master is now wrong, though it did not change
    assert commit() == (1, True)
