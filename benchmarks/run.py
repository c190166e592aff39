"""usage: run.py [INFERENCEX_TREE]

Prints each speed target as a ratio to its floor, and the growth at ten times the size. Exits 1 if one is missed.
`check` runs on the tree that is given, or else on copies of this project's configs.
"""

import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).absolute().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from engine_output import sglang_line, vllm_line  # noqa: E402
from made_up_results import result  # noqa: E402
from support import PROGRAM, job, save  # noqa: E402

RECIPE = ROOT / "configs/recipes/disagg-gb200-low-latency-mtp2.yaml"
LINEAR = 12
"""How many times as long ten times the input may take, with room for noise."""
LOAD_YAML = """import contextlib, pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    with contextlib.suppress(yaml.YAMLError):
        list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
"""
"""A program that does no more than load every YAML file in a tree."""
OVERRIDE = '{backend: {vllm_config: {decode: {speculative-config: \'{"method":"mtp","num_speculative_tokens":3}\'}}}}'
ACCESS_LINE = '(APIServer pid=311) INFO:     127.0.0.1:51234 - "POST /v1/completions HTTP/1.1" 200 OK\n'
ARM_LENGTHS = {"2.5": 2.5, "real": 2}
"""The acceptance length of each arm of the report."""


class Measurement(NamedTuple):
    seconds: float
    """The best wall time of all runs."""
    megabytes: float
    """The peak memory of the last run."""


class SpeedTarget(NamedTuple):
    """A measured value, which may be at most `max_ratio` times its floor."""

    name: str
    value: float
    floor: float
    max_ratio: float
    unit: str = "s"

    @property
    def ratio(self):
        return self.value / self.floor

    @property
    def missed(self):
        return self.ratio > self.max_ratio

    def __str__(self):
        figures = f"{self.value:8.3f} {self.unit:2} / {self.floor:8.3f} = {self.ratio:5.2f}"
        line = f"{self.name:46} {figures}  (at most {self.max_ratio})"
        if self.missed:
            return f"{line}  MISSED"
        return line


def main():
    tree = os.path.abspath(sys.argv[1]) if len(sys.argv) > 1 else None
    for package in ("synthaccept", "injectors"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as pip does on installing

    exit_status = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.mkdir(".git")
        for target in all_targets(tree):
            print(target, flush=True)
            if target.missed:
                exit_status = 1
    sys.exit(exit_status)


def all_targets(tree):
    """Yield each target as soon as it has been measured."""
    yield from inject_targets()
    yield from check_targets(tree)
    yield from verify_targets("vLLM", vllm_log_block())
    yield from verify_targets("SGLang", sglang_log_block())
    yield from plan_targets()
    yield from report_targets()


def measure(*command, runs=3, exit_statuses=(0,)):
    """Run a command several times, and return what it took."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, wait_status, usage = os.wait4(process.pid, 0)  # unlike Popen.wait, it gives the memory
        times.append(time.perf_counter() - start)

        process.returncode = os.waitstatus_to_exitcode(wait_status)
        assert process.returncode in exit_statuses, command
    return Measurement(seconds=min(times), megabytes=usage.ru_maxrss / 1000)


def against_floor(name, time_once, floor_command, rounds, max_ratio):
    """Return a target of median times. The two take turns, so that a slow spell of the machine falls on both."""
    times = []
    floor_times = []
    for _ in range(rounds):
        times.append(time_once())
        floor_times.append(measure(*floor_command, runs=1).seconds)
    return SpeedTarget(name, statistics.median(times), statistics.median(floor_times), max_ratio)


# inject


def inject_targets():
    yield against_floor(
        "inject / importing yaml and click",
        time_once=lambda: time_inject(RECIPE.read_text(), "one.yaml"),
        floor_command=[sys.executable, "-c", "import yaml, click"],
        rounds=60,
        max_ratio=1.5,
    )

    large = time_inject(recipe_with_variants(5000), "many.yaml")
    small = time_inject(recipe_with_variants(500), "many.yaml")
    yield SpeedTarget("inject, 5,000 variants / 500", large, small, max_ratio=LINEAR)

    longest = save(recipe_with_variants(9999), "many.yaml")
    diff = measure(PROGRAM, "inject", longest, "--diff", runs=1)
    yield SpeedTarget("inject --diff, 9,999 overrides / 10 s", diff.seconds, floor=10, max_ratio=1)


def time_inject(text, name):
    """Return the time of one `inject`. The file is written afresh, so that there is an edit to make."""
    return measure(PROGRAM, "inject", save(text, name), runs=1).seconds


def recipe_with_variants(count):
    lines = [f"base: {json.dumps(job())}\n"]
    for index in range(count):
        lines.append(f"override_{index}: {OVERRIDE}\n")
    return "".join(lines)


# check


def check_targets(tree):
    small_tree = copies_of_configs(50)
    large_tree = copies_of_configs(500)
    tree = tree or small_tree

    yield against_floor(
        "check / loading the YAML",
        time_once=lambda: time_check(tree, runs=1),
        floor_command=[sys.executable, "-c", LOAD_YAML, tree],
        rounds=9,
        max_ratio=2.5,
    )

    large = time_check(large_tree, runs=1)
    small = time_check(small_tree)
    yield SpeedTarget("check, 6,000 files / 600", large, small, max_ratio=LINEAR)


def time_check(tree, runs=3):
    """Return the time of a `check`, which exits 1 if it has findings."""
    return measure(PROGRAM, "check", tree, runs=runs, exit_statuses=(0, 1)).seconds


def copies_of_configs(count):
    """Make a tree of copies of this project's configs, and return its name."""
    tree = f"tree{count}"
    for index in range(count):
        shutil.copytree(ROOT / "configs", f"{tree}/{index}")
    return tree


# verify


def verify_targets(engine, log_block):
    small = measure_verify(log_block, megabytes=100)
    large = measure_verify(log_block, megabytes=1000)
    yield SpeedTarget(f"verify, 1 GB {engine} log / at 100 MB/s", large.seconds, floor=10, max_ratio=1)
    yield SpeedTarget("  its memory / 100 MB", large.megabytes, floor=100, max_ratio=1, unit="MB")
    yield SpeedTarget("  1 GB / 100 MB", large.seconds, small.seconds, max_ratio=LINEAR)


def measure_verify(log_block, megabytes):
    """Measure `verify` on a log that repeats the block until it has this size."""
    repeats = megabytes * 10**6 // len(log_block) + 1
    with open("server.log", "w") as file:
        file.writelines([log_block] * repeats)
    return measure(PROGRAM, "verify", "server.log", "--al", "2.27", runs=1)


def vllm_log_block():
    """Return a log forced to 2.27, with a hundred requests between two lines of statistics."""
    lines = []
    for scale in range(1, 200):
        lines.append(ACCESS_LINE * 100)
        lines.append(vllm_line([0, 73 * scale, 27 * scale, 0]))
    return "".join(lines)


def sglang_log_block():
    """Return a log whose mean is 2.27, with statistics on every line and 256 different batch sizes."""
    lines = []
    for index in range(5120):
        batch_size = 1 + index % 256
        lines.append(sglang_line(2.2, batch_size))
        lines.append(sglang_line(2.34, batch_size))
    return "".join(lines)


# sweep plan


def plan_targets():
    small = time_plan(jobs=1000)
    yield SpeedTarget("sweep plan, 1,000 jobs / 10 s", small, floor=10, max_ratio=1)

    large = time_plan(jobs=10_000)
    yield SpeedTarget("  10,000 / 1,000", large, small, max_ratio=LINEAR)


def time_plan(jobs):
    """Return the time to plan this many jobs: a real one, and the rest forced to different lengths."""
    lengths = [1 + index / jobs for index in range(1, jobs)]
    save({"recipes": [str(RECIPE)], "repeats": 1, "acceptance_lengths": lengths}, "plan.yaml")
    return measure(PROGRAM, "sweep", "plan", "plan.yaml", "-o", f"run{jobs}", runs=1).seconds


# report


def report_targets():
    large = time_report(files=10_000)
    yield SpeedTarget("report, 10,000 result files to HTML / 5 s", large, floor=5, max_ratio=1)

    small = time_report(files=1000)
    yield SpeedTarget("  10,000 / 1,000", large, small, max_ratio=LINEAR)


def time_report(files):
    """Return the time to report on this many result files, which are shared between the arms."""
    arm_options = []
    for arm, length in ARM_LENGTHS.items():
        folder = f"{files}/{arm}"
        write_results(folder, files // len(ARM_LENGTHS), length)
        arm_options.append(f"--arm={arm}={folder}")
    return measure(PROGRAM, "report", *arm_options, "-o", "report.html").seconds


def write_results(folder, count, length):
    """Write made-up results for 100 deployments, each with its own number of GPUs, at rising concurrencies."""
    for index in range(count):
        deployment = index % 100
        users = index // 100 + 1
        step_ms = 20 + users * (1 + deployment / 50)
        content = result(users, step_ms, length, k=2)
        save(json.dumps(content), f"{folder}/{index}_gpus_{deployment + 1}.json")


if __name__ == "__main__":
    main()
