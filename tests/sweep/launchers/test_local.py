import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, put_on_path, vllm, wait_for

from synthaccept.sweep.launchers import processes

SERVER = {"command": f"vllm serve deepseek-v4-pro -sc '{vllm()['speculative-config']}' --host 0.0.0.0", "gpus": 2}
LOAD = {"isl": 8, "osl": 8, "concurrencies": [1, 2]}


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin")


def all_ended():
    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    return not any(map(alive, Path("pids").read_text().split()))


def test_each_arm_runs_and_is_verified(run, plan, status):
    plan(server=SERVER, benchmark=LOAD, draft_lengths=[0, 2]), run("sweep", "run", "run")
    assert status("arm", "verdict") == [(arm, "verified") for arm in ("off", "nosynthetic", "synthetic")]
    assert "--host 127.0.0.1" in Path(status("output")[0], "launch.log").read_text()
    assert [point["tput_per_gpu"] for point in json.loads(run("report", "run", "--json").stdout)["points"]] == [1] * 6
    wait_for(all_ended)


def test_calibration_over_draft_lengths(run, plan):
    (
        plan(server=SERVER, benchmark=LOAD, draft_lengths=[1, 3], acceptance_lengths=[], thinking="off"),
        run("sweep", "run", "run"),
    )
    assert "only 2,000 drafts" in run("calibrate", "run", "-o", "curve.yaml").stderr
    (curve,) = json.loads(run("lookup", "--reference", "curve.yaml", "--json").stdout)["curves"]
    assert (curve["method"], curve["thinking_off"]) == ("mtp", {"1": 1.5, "3": 2.5})


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("start", "ended with status 5"),
        ("request", "first request"),
        ("bench", "load generator ended"),
        ("slow", "took over 1 s"),
    ],
)
def test_a_failure_is_a_reason_and_leaves_no_process(run, plan, status, fault, reason):
    plan(server=SERVER | {"env": {"FAULT": fault}}, benchmark=LOAD | {"seconds": 1 if fault == "slow" else 60})
    run("sweep", "run", "run", "--fail-fast", status=1)
    assert status() == ["failed", "planned"] and reason in status("reason")[0]
    wait_for(all_ended)


@pytest.mark.parametrize("ending", ["kill", "cancel"])
def test_the_server_does_not_outlive_the_run(run, plan, status, ending):
    plan(server=SERVER, benchmark=LOAD)
    with subprocess.Popen([PROGRAM, "sweep", "run", "run"], env=os.environ | {"FAULT": "slow"}) as process:
        wait_for(lambda: any(Path("run").rglob("bench-c1.log")))
        process.kill() if ending == "kill" else run("sweep", "cancel", "run")
    wait_for(all_ended)
    assert status() == ["planned" if ending == "kill" else "cancelled"] * 2


def test_another_programs_port_is_not_ours():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert processes.listens(os.getsid(0), port) and not processes.listens(-1, port)
