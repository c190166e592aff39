"""What jobs are made from: a complete recipe, or a server command. Each edit gives a new template."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Any, Protocol

from synthaccept.engine_api.registry import SpeculatingWorker, injector_of, speculating_workers, verifying_workers
from synthaccept.errors import Refusal
from synthaccept.forcing.decision import Decision
from synthaccept.formats.document import AnyEditable, Editable
from synthaccept.formats.inferencex import benchmark
from synthaccept.formats.inferencex.benchmark import Load
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import Variant, Worker
from synthaccept.runs.folder import checksum
from synthaccept.runs.recipe_template import RecipeTemplate
from synthaccept.text.data import get, mapping_at
from synthaccept.values import whole


class Template(Editable, Protocol):
    """All that one job will run, as data. It has one variant."""

    name: str
    file_name: str
    """The name of the file that it is saved as, in the job's folder."""
    content: dict[str, Any]
    variant: Variant

    def scraped(self) -> Template:
        """Return this template with metrics gathered during the run."""

    def evidence_advice(self, worker: Worker) -> str | None:
        """Return what to do, if neither the generating worker's log nor its metrics will show its acceptance."""

    def meaning(self) -> Any:
        """Return what it launches, in a form that is equal for equal jobs."""

    def gpus(self) -> tuple[int, int] | None:
        """Return its prefill and decode GPUs, or None if it does not state them."""

    def text(self, job_name: str) -> str:
        """Return the content of its file."""


def stripped_template(recipe: Recipe, variant: Variant) -> RecipeTemplate:
    """Return one variant of a recipe as a template of its own, at real acceptance."""
    records = {}
    for worker in variant.workers:
        record = recipe.records.get(variant.label(worker))
        if record:
            records[worker.name] = record

    locate = functools.partial(recipe.locate, variant)
    return stripped(RecipeTemplate(recipe.complete(variant), locate, records))


def stripped(template: AnyEditable) -> AnyEditable:
    decision = Decision(template)
    for variant in template.variants:
        decision.strip(variant)
    return decision.apply()


def leader(template: Template) -> SpeculatingWorker | None:
    """Return the first worker that speculates and generates. Its k and its length are the job's."""
    return next(iter(verifying_workers(template.variant)), None)


def generating_workers(template: Template) -> list[Worker]:
    return [worker for worker in template.variant.workers if worker.generates]


def with_draft_length(template: Template, k: int) -> Template:
    """Return a speculating template with another draft length. 0 turns speculation off."""
    old_leader = leader(template)
    assert old_leader is not None

    changes = {}
    for worker, speculation in speculating_workers(template.variant):
        # Some recipes keep prefill's draft short on purpose, so it follows only if it had the leader's.
        follows = speculation.draft_length == old_leader.draft_length
        if k == 0 or worker.generates or follows:
            changes[worker.name] = injector_of(worker).draft(worker, k)
    edited = template.edited(changes, template.records)

    if draft_length_of(edited) != k:
        raise Refusal(f"cannot set the draft length to {k}", old_leader.place, "write one recipe for each")
    return edited


def draft_length_of(template: Template) -> int | None:
    """Return the job's draft length: 0 if speculation is off, and None if it is not stated."""
    speculating = leader(template)
    if speculating is None:
        return 0
    return speculating.draft_length


def load_of(template: Template, env: Mapping[str, str]) -> Load:
    """Return what a job that is submitted with these variables sends. Each of the concurrencies leaves a result."""
    from_variables = benchmark.load_of(template.content, env)
    if from_variables:
        return from_variables

    settings = mapping_at(template.content, "benchmark")
    concurrencies = []
    if settings.get("type") in (None, "sa-bench"):  # srtctl's other benchmarks keep their results in other forms
        concurrencies = listed_concurrencies(template)
    return Load(concurrencies, whole(settings.get("isl")), whole(settings.get("osl")))


def listed_concurrencies(template: Template) -> list[int]:
    listed = get(template.content, "benchmark", "concurrencies")
    if not isinstance(listed, list):
        listed = str(listed).split("x")  # such as 4x8x16
    numbers = [whole(item) for item in listed]
    return [number for number in numbers if number]


def digest(content: object) -> str:
    """Return a short hash of some data, whatever the order of its keys.

    A job's name ends in one. Any change to this function would retire every finished job in users' run folders.
    """
    with_string_keys = json.loads(json.dumps(content, default=str, skipkeys=True))
    return checksum(json.dumps(with_string_keys, sort_keys=True))
