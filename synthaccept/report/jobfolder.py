"""What the recipe and logs of an srtctl job folder say of its results."""

from __future__ import annotations

from pathlib import Path

from synthaccept import evidence, files, injection
from synthaccept.errors import Place, Refusal
from synthaccept.evidence.verdicts import MISMATCH
from synthaccept.forcing import injector_of, speculation
from synthaccept.formats.recipe import Recipe
from synthaccept.report.point import Point
from synthaccept.report.results import Gpus
from synthaccept.sweep import planfile, srtctl
from synthaccept.sweep.planning import digest
from synthaccept.sweep.templates import concurrencies
from synthaccept.text.data import get
from synthaccept.values import whole


def is_job(folder: Path) -> bool:
    return (folder / "config.yaml").is_file() and (folder / "logs").is_dir()


def describe(folder: Path, known: Point) -> tuple[Gpus | None, list[int]]:
    """Fill in `known`, and give the job's GPUs and planned concurrencies."""
    paths = [*folder.glob("config_*.yaml"), *folder.glob("config.yaml")]  # an override job runs the first
    recipe = injection.parse(files.read(str(paths[0])), str(paths[0]))
    if not isinstance(recipe, Recipe) or len(recipe.variants) != 1:
        raise Refusal("cannot tell which job this folder ran", Place(str(paths[0])), "copy its result files elsewhere")
    template = planfile.stripped_template(recipe, recipe.variants[0])
    gpus, unnamed = template.gpus(), template.content | {"name": None}
    known.topology = f"{'+'.join(map(str, filter(None, gpus or ())))} GPUs, recipe {digest(unnamed)[:6]}"
    known.isl, known.osl = (whole(get(unnamed, "benchmark", length)) for length in ("isl", "osl"))
    for worker in [worker for worker in recipe.variants[0].workers if worker.generates][:1]:
        found, switch = speculation(worker), injector_of(worker).switch(worker)
        known.draft_length = found.draft_length if found else 0
        written = float(switch.length) if found and switch and switch.length else None
        if known.forced not in (None, bool(written)) or known.acceptance_length not in (None, written):
            ran = f"forced to {written:g}" if written else "not forced"
            known.exclude(MISMATCH, f"the arm is named as {known.acceptance}, but its recipe is {ran}")
        known.forced, known.acceptance_length = bool(written), written
        known.source = "the job's recipe" if written else None
    closing = srtctl.closing_line(folder, folder.name)
    if closing and closing.exit_code:
        known.exclude("failed", f"the job ended with exit code {closing.exit_code}")
    try:
        verdict = evidence.verify(
            folder, al=known.acceptance_length, real=not known.forced, draft_length=known.draft_length
        )
        known.judge(verdict._asdict())
    except Refusal as refusal:
        known.reason = known.reason or refusal.cause
    return gpus, concurrencies(template)
