"""What the recipe and logs of an srtctl job folder say of its results."""

from __future__ import annotations

import contextlib
from pathlib import Path

from synthaccept.curves.curve import checkpoint_name
from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Refusal
from synthaccept.evidence import verification as evidence
from synthaccept.evidence.verdicts import MISMATCH
from synthaccept.report.point import Point
from synthaccept.report.results import Gpus
from synthaccept.results import job_folder as jobfolder
from synthaccept.runs.templates import Template, concurrencies, digest, stripped_template, with_draft_length
from synthaccept.text.data import get
from synthaccept.values import whole


def _fingerprint(template: Template) -> str:
    return digest(template.meaning() | {"name": None})[:6]


def describe(folder: Path, known: Point) -> tuple[Gpus | None, list[int]]:
    """Fill in `known`, and give the job's GPUs and planned concurrencies."""
    recipe = jobfolder.recipe(folder)
    template = stripped_template(recipe, recipe.variants[0])
    bare: Template = template
    if any(speculation(worker) for worker in template.variant.workers if worker.generates):
        with contextlib.suppress(Refusal):  # so that it matches its twins: with another verifier, or speculation off
            bare = with_draft_length(template, 0)
    gpus = template.gpus()
    known.topology = f"{'+'.join(map(str, filter(None, gpus or ())))} GPUs, recipe {_fingerprint(bare)}"
    known.setup = _fingerprint(template)
    known.model = known.model or next(map(checkpoint_name, template.variant.models), None)
    known.isl, known.osl = (whole(get(template.content, "benchmark", length)) for length in ("isl", "osl"))
    for worker in [worker for worker in recipe.variants[0].workers if worker.generates][:1]:
        found, switch = speculation(worker), injector_of(worker).switch(worker)
        known.draft_length = found.draft_length if found else 0
        written = float(switch.length) if found and switch and switch.length else None
        if known.forced not in (None, bool(written)) or known.acceptance_length not in (None, written):
            ran = f"forced to {written:g}" if written else "not forced"
            known.exclude(MISMATCH, f"the arm is named as {known.acceptance}, but its recipe is {ran}")
        known.forced, known.acceptance_length = bool(written), written
        known.source = "the job's recipe" if written else None
    if code := jobfolder.exit_code(folder):
        known.exclude("failed", f"the job ended with exit code {code}")
    try:
        known.judge(evidence.verify(folder, al=known.acceptance_length, real=not known.forced)._asdict())
    except Refusal as refusal:
        known.reason = known.reason or refusal.cause
    return gpus, concurrencies(template)
