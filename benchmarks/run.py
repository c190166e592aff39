"""usage: run.py [INFERENCEX_TREE]

Prints each speed target as a ratio to its floor, and the growth at ten times the size. Exits 1 if one is missed.
`check` runs on the tree that is given, or else on copies of this project's configs.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from engine_output import sglang_line, vllm_line  # noqa: E402
from made_up_results import result  # noqa: E402
from support import PROGRAM, job, save  # noqa: E402

LINEAR = 12
"""Ten times the input, with room for noise."""
LOAD_YAML = """import pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
"""
missed = []


def measure(*command, runs=3, before=lambda: None):
    """The best wall time in seconds, and the peak memory in MB."""
    times, peak = [], 0
    for _ in range(runs):
        before()
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        process.returncode, peak = os.waitstatus_to_exitcode(status), usage.ru_maxrss / 1000
        assert process.returncode == 0 or (process.returncode == 1 and command[1] == "check"), command
    return min(times), peak


def show(name, value, floor, most, unit="s"):
    ratio = value / floor
    missed.extend([name] * (ratio > most))
    print(
        f"{name:46} {value:8.3f} {unit:2} / {floor:8.3f} = {ratio:5.2f}  (at most {most}){'  MISSED' * (ratio > most)}",
        flush=True,
    )


def inject():
    text = (ROOT / "configs/recipes/disagg-gb200-low-latency-mtp2.yaml").read_text()
    floor, _ = measure(sys.executable, "-c", "import yaml, click", runs=30)
    seconds, _ = measure(PROGRAM, "inject", "one.yaml", runs=30, before=lambda: save(text, "one.yaml"))
    show("inject / importing yaml and click", seconds, floor, 1.5)

    def variants(count):
        layer = (
            '{backend: {vllm_config: {decode: {speculative-config: \'{"method":"mtp","num_speculative_tokens":3}\'}}}}'
        )
        text = f"base: {json.dumps(job())}\n" + "".join(f"override_{index}: {layer}\n" for index in range(count))
        return measure(PROGRAM, "inject", "many.yaml", runs=1, before=lambda: save(text, "many.yaml"))[0]

    show("inject, 5,000 variants / 500", variants(5000), variants(500), LINEAR)


def check(tree):
    for copies in (50, 500):
        for index in range(copies):
            shutil.copytree(ROOT / "configs", f"tree{copies}/{index}")
    tree = tree or "tree50"
    show(
        "check / loading the YAML",
        measure(PROGRAM, "check", tree)[0],
        measure(sys.executable, "-c", LOAD_YAML, tree)[0],
        2,
    )
    show(
        "check, 6,000 files / 600",
        measure(PROGRAM, "check", "tree500", runs=1)[0],
        measure(PROGRAM, "check", "tree50")[0],
        LINEAR,
    )


def verify():
    access = '(APIServer pid=311) INFO:     127.0.0.1:51234 - "POST /v1/completions HTTP/1.1" 200 OK\n'
    blocks = {
        "vLLM": "".join(access * 100 + vllm_line([0, 73 * n, 27 * n, 0]) for n in range(1, 200)),
        "SGLang": "".join(sglang_line((2.2, 2.34)[n % 2], 1 + n // 2 % 256) for n in range(10_240)),
    }
    for engine, block in blocks.items():
        times = {}
        for megabytes in (100, 1000):
            with open("server.log", "w") as file:
                file.writelines([block] * (megabytes * 10**6 // len(block) + 1))
            times[megabytes], memory = measure(PROGRAM, "verify", "server.log", "--al", "2.27", runs=1)
        show(f"verify, 1 GB {engine} log / at 100 MB/s", times[1000], 10, 1)
        show("  its memory / 100 MB", memory, 100, 1, "MB")
        show("  1 GB / 100 MB", times[1000], times[100], LINEAR)


def plan():
    def jobs(count):
        save(
            {
                "recipes": [str(ROOT / "configs/recipes/disagg-gb200-low-latency-mtp2.yaml")],
                "repeats": 1,
                "acceptance_lengths": [1 + (n + 1) / count for n in range(count - 1)],
            },
            "plan.yaml",
        )
        return measure(PROGRAM, "sweep", "plan", "plan.yaml", "-o", f"run{count}", runs=1)[0]

    show("sweep plan, 1,000 jobs / 10 s", usual := jobs(1000), 10, 1)
    show("  10,000 / 1,000", jobs(10_000), usual, LINEAR)


def report():
    def points(count):
        for name, length in (("2.5", 2.5), ("real", 2)):
            for index in range(count // 2):
                users = index // 100 + 1
                content = result(users, 20 + users * (1 + index % 100 / 50), length, k=2)
                save(json.dumps(content), f"{count}/{name}/{index}_gpus_{index % 100 + 1}.json")
        arms = [f"--arm={name}={count}/{name}" for name in ("2.5", "real")]
        return measure(PROGRAM, "report", *arms, "-o", "report.html")[0]

    show("report, 10,000 result files to HTML / 5 s", large := points(10_000), 5, 1)
    show("  10,000 / 1,000", large, points(1000), LINEAR)


tree = os.path.abspath(sys.argv[1]) if sys.argv[1:] else None
with tempfile.TemporaryDirectory() as scratch:
    for package in ("synthaccept", "injectors"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as pip does on installing
    os.chdir(scratch)
    os.mkdir(".git")
    inject(), check(tree), verify(), plan(), report()
sys.exit(bool(missed))
