"""A finished run folder whose results are computed from a stated step time. They describe no hardware."""

import json
from typing import NamedTuple

from made_up_results import OSL, TTFT_MS, result
from support import save

MODEL = "deepseek-v4-pro"
GPUS = 8

REFERENCE = {1: 1.79, 2: 2.27, 3: 2.49}
"""The model's published reference values."""
REAL = {1: 1.6, 2: 1.9, 3: 2.0}

TOPOLOGIES = {"low-latency": (12, 0.5), "balanced": (20, 0.2), "high-throughput": (34, 0.07)}
"""The time of a step with speculation off, in ms: a fixed part, and a part for each user."""
COST_OF_A_DRAFT = 0.08
"""The share by which each draft token makes a step longer."""

CONCURRENCIES = [4, 16, 64, 256]


class MadeUpJob(NamedTuple):
    topology: str
    arm: str
    k: int
    isl: int = 1024
    repeat: int = 1

    @property
    def name(self):
        return "-".join(str(part) for part in self)

    @property
    def length(self):
        return {"synthetic": REFERENCE, "nosynthetic": REAL, "off": {0: 1}}[self.arm][self.k]

    def step_ms(self, users):
        fixed, for_each_user = TOPOLOGIES[self.topology]
        return (fixed + for_each_user * users) * (1 + COST_OF_A_DRAFT * self.k)

    def speed(self, users):
        return 1000 * self.length / self.step_ms(users)

    def tput_per_gpu(self, users):
        request_seconds = TTFT_MS / 1000 + (OSL - 1) / self.speed(users)
        return users * (self.isl + OSL) / request_seconds / GPUS


def grid(topologies=TOPOLOGIES, draft_lengths=(1, 2, 3), **fields):
    """Return a real and a forced job for each topology and draft length, or one with speculation off for k = 0."""
    jobs = []
    for topology in topologies:
        for k in draft_lengths:
            for arm in ("nosynthetic", "synthetic") if k else ("off",):
                jobs.append(MadeUpJob(topology, arm, k, **fields))
    return jobs


def save_sweep(jobs, folder="run", concurrencies=CONCURRENCIES, failed=(), mismatched=(), missing=()):
    """Save the jobs as done, except those in `failed`. `missing` holds a job and a concurrency for each lost result."""
    index = {"format": 1, "srtctl_args": [], "jobs": [job.name for job in jobs], "retired": []}
    save(json.dumps(index), f"{folder}/run.json")

    for job in jobs:
        home = f"{folder}/jobs/{job.name}"
        save(json.dumps(_description(job, concurrencies)), f"{home}/job.json")
        save(json.dumps(_state(job, job in failed, job in mismatched)), f"{home}/state.json")
        for users in concurrencies:
            if job not in failed and (job, users) not in missing:
                save(json.dumps(result_of(job, users)), f"{home}/attempt-1/results_concurrency_{users}.json")
    return folder


def result_of(job, users):
    total = GPUS * job.tput_per_gpu(users)
    return result(users, job.step_ms(users), job.length, total_token_throughput=total)


def _description(job, concurrencies):
    is_forced = job.arm == "synthetic"
    return {
        "name": job.name,
        "arm": job.arm,
        "acceptance_length": job.length if is_forced else None,
        "source": f"{MODEL}-mtp, thinking on, {job.k} draft tokens" if is_forced else None,
        "draft_length": job.k,
        "repeat": job.repeat,
        "topology": job.topology,
        "prefill_gpus": GPUS,
        "decode_gpus": 0,
        "model": MODEL,
        "engine": "vllm",
        "drafting": {"method": "mtp"} if job.k else {},
        "thinking": "on",
        "isl": job.isl,
        "osl": OSL,
        "concurrencies": list(concurrencies),
        "file": "recipe.yaml",
    }


def _state(job, has_failed, is_mismatched):
    if has_failed:
        return {"status": "failed", "attempt": 1, "reason": "Slurm says OUT_OF_MEMORY"}

    verdict = {
        "verdict": "verified",
        "acceptance_length": job.length,
        "half_width": 0.01,
        "drafts": 9999,
        "reasons": [],
    }
    if not job.k:
        verdict |= {"acceptance_length": None, "half_width": None, "drafts": 0}
    if is_mismatched:
        verdict |= {"verdict": "mismatch", "reasons": ["it was launched with no switch"]}
    return {"status": "done", "attempt": 1, "verdict": verdict}
