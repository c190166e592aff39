"""Whichever command makes an edit, a wrong one is caught when the result is read again."""

from pathlib import Path

import pytest
from support import TRT_TOKENS, job, save, trtllm
from synthaccept.injectors.trtllm import Trtllm

from synthaccept import Change

SERVER = "trtllm-serve dsv4 --config engine.yaml"


@pytest.fixture(autouse=True)
def faulty_injector(monkeypatch):
    """It forces to the wrong length, and strips nothing."""
    monkeypatch.setattr(Trtllm, "force", lambda *_: [Change(("env", TRT_TOKENS), "0.5")])
    monkeypatch.setattr(Trtllm, "strip", lambda *_: [])
    save(trtllm(), "engine.yaml")
    save(job("trtllm", trtllm()), "real.yaml")
    save(job("trtllm", trtllm(), {TRT_TOKENS: "1.49"}), "forced.yaml")


@pytest.mark.parametrize(
    "command",
    [
        "inject real.yaml",
        "strip forced.yaml",
        "hook real.yaml",
        f"exec --print -- {SERVER}",
        f"exec --print --real -- {SERVER}",
        "sweep plan real.yaml -o run",
        "sweep plan forced.yaml -o run --set acceptance_lengths=[]",
    ],
)
def test_a_wrong_edit_is_refused(run, command):
    before = {path: path.read_bytes() for path in Path().glob("*.yaml")}

    refused = run(*command.split(), status=1, SYNTHETIC_ACCEPTANCE="true", **{TRT_TOKENS: "1"})

    assert "would not resolve as intended" in refused.stderr
    assert {path: path.read_bytes() for path in before} == before
    assert not Path("run").exists()


def test_a_wrong_fix_is_not_written(run):
    before = Path("forced.yaml").read_bytes()

    checked = run("check", "forced.yaml", "--fix", status=1)

    assert "al-not-reference" in checked.stdout
    assert Path("forced.yaml").read_bytes() == before
