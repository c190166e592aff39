"""`calibrate`: a sweep's real arms, as a reference curve."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from typing import Any

import yaml

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.runs.folder import BASELINE, Job, RunFolder
from synthaccept.text.data import mapping_at
from synthaccept.text.yamltree import Tree

CHOOSES_PROMPTS = r"^(isl|osl|type|args|command)$|dataset|trace|template"


def _prompts(folder: RunFolder, job: Job) -> str:
    """What in a job's benchmark chooses its prompts, on which acceptance depends."""
    path = str(folder.home(job) / job.file)
    benchmark = mapping_at(Tree(files.read(path), path).data, "benchmark")
    return repr(sorted((key, value) for key, value in benchmark.items() if re.search(CHOOSES_PROMPTS, str(key))))


def curve(folder: RunFolder) -> tuple[str, list[str]]:
    """The curve's text, and what there is to say about it."""
    place, messages = Place(str(folder.path)), []
    measured: list[tuple[Job, Mapping[str, Any]]] = []
    for job in (job for job in folder.jobs() if job.arm == BASELINE):
        state = folder.state(job)
        if state.good and state.verdict and state.verdict["drafts"] and job.draft_length:
            measured.append((job, state.verdict))
        else:
            messages.append(f"warning: left out {job.name}: {state.reason or f'it is {state.status}, with no counts'}")
    if not measured:
        raise Refusal("no real arm has finished with counts of its acceptance", place, "see `synthaccept sweep status`")
    kinds = {(job.model, job.thinking, _prompts(folder, job), *job.drafting.values()) for job, _ in measured}
    first = measured[0][0]
    if len(kinds) > 1 or not (first.model and first.drafting.get("method")):
        cause = (
            "a curve needs one named model, one way of drafting and one workload, and these real arms do not have that"
        )
        raise Refusal(cause, place, "sweep each into a folder of its own, with `model` in the plan")
    row, drafts = {}, {}
    for k in sorted({job.draft_length for job, _ in measured if job.draft_length}):
        verdicts = [verdict for job, verdict in measured if job.draft_length == k]
        drafts[k] = sum(verdict["drafts"] for verdict in verdicts)
        row[k] = round(sum(verdict["acceptance_length"] * verdict["drafts"] for verdict in verdicts) / drafts[k], 2)
        if drafts[k] < 10_000:
            messages.append(f"warning: the cell for k = {k} rests on only {drafts[k]:,} drafts")
    source = {
        "run": folder.path.name,
        "date": datetime.date.today().isoformat(),
        "engine": first.engine,
        "isl": first.isl,
        "osl": first.osl,
        "drafts": drafts,
        "jobs": [job.name for job, _ in measured],
    }
    traits = {trait: value for trait, value in first.drafting.items() if value}
    content = {"format": 1, "model": first.model, **traits, f"thinking_{first.thinking}": row, "source": source}
    comment = "# Real acceptance on the sweep's own prompts. It holds for workloads like that one.\n"
    return comment + yaml.safe_dump(content, sort_keys=False), messages
