"""`calibrate`: a sweep's real arms, as a reference curve."""

from __future__ import annotations

import datetime
import re
from typing import NamedTuple

import yaml

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.messages import Message, warning
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.stored import BASELINE, Job, JobState
from synthaccept.text.data import mapping_at
from synthaccept.text.yamltree import Tree

CHOOSES_PROMPTS = r"^(isl|osl|type|args|command)$|dataset|trace|template"
"""The keys of a job's benchmark that choose its prompts, on which acceptance depends."""
ENOUGH_DRAFTS = 10_000
HEADING = "# Real acceptance on the sweep's own prompts. It holds for workloads like that one.\n"


class Calibration(NamedTuple):
    text: str
    """The content of the curve's file."""
    messages: list[Message]


class _RealArm(NamedTuple):
    """A job that ended well, and the acceptance that it counted."""

    job: Job
    draft_length: int
    acceptance_length: float
    drafts: int


def calibrate(folder: RunFolder) -> Calibration:
    """Return the curve whose value at each k is the mean of the real arms there, weighted by their drafts."""
    arms, messages = _real_arms(folder)
    _refuse_unlike(folder, arms)

    lengths = {}
    drafts = {}
    for k in sorted({arm.draft_length for arm in arms}):
        arms_at_k = [arm for arm in arms if arm.draft_length == k]
        drafts[k] = sum(arm.drafts for arm in arms_at_k)
        tokens = sum(arm.acceptance_length * arm.drafts for arm in arms_at_k)
        lengths[k] = round(tokens / drafts[k], 2)
        if drafts[k] < ENOUGH_DRAFTS:
            messages.append(warning(f"the cell for k = {k} rests on only {drafts[k]:,} drafts"))

    job = arms[0].job  # the others agree with it
    stated_traits = {trait: value for trait, value in job.drafting.items() if value}
    content = {
        "format": 1,
        "model": job.model,
        **stated_traits,
        f"thinking_{job.thinking}": lengths,
        "source": {
            "run": folder.path.name,
            "date": datetime.date.today().isoformat(),
            "engine": job.engine,
            "isl": job.isl,
            "osl": job.osl,
            "drafts": drafts,
            "jobs": [arm.job.name for arm in arms],
        },
    }
    return Calibration(HEADING + yaml.safe_dump(content, sort_keys=False), messages)


def _real_arms(folder: RunFolder) -> tuple[list[_RealArm], list[Message]]:
    """Return the real arms that counted their acceptance, and a warning for each one that did not."""
    arms = []
    warnings = []
    for job in folder.jobs():
        if job.arm != BASELINE:
            continue
        state = folder.state(job)
        arm = _counted_arm(job, state)
        if arm:
            arms.append(arm)
        else:
            reason = state.reason or f"it is {state.status}, with no counts"
            warnings.append(warning(f"left out {job.name}: {reason}"))

    if not arms:
        cause = "no real arm has finished with counts of its acceptance"
        raise Refusal(cause, Place(str(folder.path)), "see `synthaccept sweep status`")
    return arms, warnings


def _counted_arm(job: Job, state: JobState) -> _RealArm | None:
    if not state.ended_well or not state.verdict or not job.draft_length:
        return None
    length = state.verdict["acceptance_length"]
    drafts = state.verdict["drafts"]
    if length is None or not drafts:
        return None
    return _RealArm(job, job.draft_length, length, drafts)


def _refuse_unlike(folder: RunFolder, arms: list[_RealArm]) -> None:
    """Refuse to average arms that differ in model, thinking mode, prompts or way of drafting."""
    kinds = set()
    for arm in arms:
        job = arm.job
        kinds.add((job.model, job.thinking, _prompt_settings(folder, job), *job.drafting.values()))

    first = arms[0].job
    if len(kinds) > 1 or not first.model or not first.drafting.get("method"):
        needs = "a curve needs one named model, one way of drafting and one workload"
        way_out = "sweep each into a folder of its own, with `model` in the plan"
        raise Refusal(f"{needs}, and these real arms do not have that", Place(str(folder.path)), way_out)


def _prompt_settings(folder: RunFolder, job: Job) -> str:
    """Return the settings that choose a job's prompts, as a text to compare."""
    path = str(folder.job_file(job))
    benchmark = mapping_at(Tree(files.read(path), path).data, "benchmark")
    return repr(sorted((key, value) for key, value in benchmark.items() if re.search(CHOOSES_PROMPTS, str(key))))
