"""Chooses the variant that InferenceX launches for each concurrency of a single-node cell.

A variant's name means nothing. Exactly one must fit the cell's labels (infx/srt_slurm/single_node.py at 007b5199).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.master import RECIPE, Cell, Workers
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.formats.srtslurm.resources import AGG
from synthaccept.model import Parallelism, Variant
from synthaccept.text.data import mapping_at

MOST_VARIANTS_SHOWN = 3


class _Requirement(NamedTuple):
    """One label of the cell, and what a variant has for it. A variant that does not say, has None, and fits."""

    name: str
    in_cell: object
    in_variant: object

    @property
    def is_broken(self) -> bool:
        if self.in_cell is None or self.in_variant is None:
            return False
        return str(self.in_cell) != str(self.in_variant)

    def __str__(self) -> str:
        return f"{self.name} {self.in_variant} and not {self.in_cell}"


def variants_by_concurrency(
    cell: Cell, recipe: Recipe, selected: Sequence[Variant], host_memory_gb: int | None
) -> dict[int, Variant]:
    """Return the one selected variant that fits each concurrency, or refuse."""
    contents = {variant.name: recipe.complete(variant) for variant in selected}

    chosen = {}
    for concurrency in cell.concurrencies():
        broken = {}
        for variant in selected:
            content = contents[variant.name]
            requirements = [*_of_load(cell, content, concurrency, host_memory_gb), *_of_server(cell, content, variant)]
            broken[variant.name] = [requirement for requirement in requirements if requirement.is_broken]

        fitting = [variant for variant in selected if not broken[variant.name]]
        if len(fitting) != 1:
            raise _not_one_fit(cell, concurrency, fitting, broken)
        chosen[concurrency] = fitting[0]
    return chosen


def _of_load(cell: Cell, content: Any, concurrency: int, host_memory_gb: int | None) -> Iterator[_Requirement]:
    variables = mapping_at(content, "benchmark", "env")
    yield _Requirement("CONC", concurrency, variables.get("CONC"))
    yield _Requirement("KV_OFFLOADING", cell.kv_offloading, variables.get("KV_OFFLOADING"))
    yield _Requirement("TOTAL_CPU_DRAM_GB", host_memory_gb, variables.get("TOTAL_CPU_DRAM_GB"))


def _of_server(cell: Cell, content: Any, variant: Variant) -> Iterator[_Requirement]:
    roles = mapping_at(content, "roles")
    yield _Requirement("the roles", AGG, " and ".join(map(str, roles)) or "of schema 1")
    if list(roles) != [AGG] or not variant.workers:
        return

    labels = cell.workers()[0]
    role = mapping_at(roles, AGG)
    yield _Requirement("nodes", 1, role.get("nodes"))
    yield _Requirement("workers", 1, role.get("workers"))
    yield _Requirement("gpus", labels.gpus, role.get("gpus"))

    worker = variant.workers[0]
    injector = registry.named(worker.engine)
    if injector is None:
        return
    expected = registry.named(cell.launch.framework or "")
    yield _Requirement("the engine", expected.name if expected else None, injector.name)

    # A variant that has stopped drafting may keep its cell's label.
    keeps_label = mapping_at(content, "benchmark", "env").get("SPEC_DECODING") not in (None, "none")
    speculates = keeps_label or injector.speculation(worker) is not None
    yield _Requirement("speculation", _on_or_off(cell.speculative), _on_or_off(speculates))

    parallelism = injector.parallelism(worker)
    if parallelism:
        yield from _of_parallelism(labels, parallelism)


def _of_parallelism(labels: Workers, parallelism: Parallelism) -> Iterator[_Requirement]:
    yield _Requirement("tp", labels.tp, parallelism.ranks)
    if parallelism.expert_ranks is None:
        yield _Requirement("expert parallelism", _on_or_off(labels.ep > 1), "on")
    else:
        yield _Requirement("ep", labels.ep, parallelism.expert_ranks)
    yield _Requirement("dp-attn", _on_or_off(labels.dp_attention), _on_or_off(parallelism.dp_attention))
    yield _Requirement("dcp-size", labels.dcp, parallelism.decode_context_ranks)


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"


def _not_one_fit(
    cell: Cell, concurrency: int, fitting: list[Variant], broken: dict[str, list[_Requirement]]
) -> Refusal:
    place = cell.place(RECIPE)
    if fitting:
        names = ", ".join(variant.name for variant in fitting[:MOST_VARIANTS_SHOWN])
        cause = f"{len(fitting)} variants fit the cell at concurrency {concurrency}, among them {names}"
        return Refusal(cause, place, "give each its own benchmark.env.CONC, or give the cell a selector")

    closest = min(broken, key=lambda name: len(broken[name]))
    differences = ", ".join(map(str, broken[closest]))
    cause = f"no variant fits the cell at concurrency {concurrency}: {closest or 'the recipe'} has {differences}"
    return Refusal(cause, place, "mend the cell or the recipe")
