"""The official vLLM wheel, on a CPU. Its counts of acceptance are real; its timings mean nothing."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import CASES, PROGRAM, ROOT, job, load, put_on_path, save, vllm, wait_for

from synthaccept import Refusal, inject, verify
from synthaccept.evidence.web import fetch
from synthaccept.sweep.launchers import local

pytestmark = pytest.mark.engine
PLAN = ROOT / "configs/plans/local-cpu.yaml"
SERVER = load(PLAN)["server"]


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    put_on_path(monkeypatch, ROOT / ".venv-engine/bin")
    for name, value in (
        SERVER["env"] | {"PYTHONPATH": str(ROOT / "tests/engine"), "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}
    ).items():
        monkeypatch.setenv(name, value)


def flags(recipe):
    """As srtctl spells a worker's arguments."""
    *_, args = load(recipe)["backend"]["vllm_config"].values()
    return [word for name in sorted(args) for word in (f"--{name.replace('_', '-')}", str(args[name]))]


def test_vllms_parser_takes_each_form_and_agrees_on_the_range():
    commands, ours = [], []
    for case in sorted(set(CASES.glob("vllm-*")) - {CASES / "vllm-bare-flow.yaml"}):
        ours.append(inject(path := save(case.read_bytes().decode())).changes[-1].acceptance_length)
        commands.append(flags(path))
    for length in (0.99, 1, 3, 3.01):
        commands.append(flags(save(job(args=vllm(2, length)))))
        try:
            ours.append(inject(save(job()), al=length).changes[0].acceptance_length)
        except Refusal:
            ours.append(None)
    subprocess.run(
        ["python", ROOT / "tests/engine/parse_with_vllm.py", "out.json"],
        input=json.dumps(commands).encode(),
        check=True,
        timeout=900,
    )
    assert json.loads(Path("out.json").read_text()) == ours and ours[-4:] == [None, 1, 3, None]


@pytest.mark.parametrize(
    ("option", "forced", "real"), [("--al=2.27", "verified", "mismatch"), ("--real", "mismatch", "verified")]
)
def test_a_server_started_through_exec(option, forced, real):
    port = local.free_port()
    command = [PROGRAM, "exec", option, "--", *SERVER["command"], "--host=127.0.0.1", f"--port={port}"]
    url = f"http://127.0.0.1:{port}"
    with local.process_group(command, os.environ, Path("server.log")) as server:
        wait_for(lambda: server.poll() is not None or local.listens(server.pid, port), 600)
        assert server.poll() is None, Path("server.log").read_text()[-3000:]
        prompts = ["The history of Rome", "def main():", "In 1905, Einstein", "Preheat the oven and"]
        request = {
            "model": SERVER["command"][2],
            "prompt": prompts,
            "max_tokens": 140,
            "ignore_eos": True,
            "temperature": 0,
        }
        fetch(f"{url}/v1/completions", 900, request)
        assert (verify(url, al=2.27).verdict, verify(url, real=True).verdict) == (forced, real)


def test_the_local_plan_from_sweep_to_curve_and_report(run, status):
    run("sweep", "plan", PLAN, "-o", "run"), run("sweep", "run", "run")
    assert status("arm", "verdict") == [("nosynthetic", "verified"), ("synthetic", "verified")]
    run("calibrate", "run", "-o", "curve.yaml")
    assert float(run("lookup", "gpt2", "3", "--reference", "curve.yaml").stdout) == round(
        status("realised_acceptance_length")[0], 2
    )
    report = json.loads(run("report", "run", "--json", "-o", "report.html").stdout)
    assert [point["status"] for point in report["points"]] == ["ok"] * 4 and len(report["split"]) == 2
