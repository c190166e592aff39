"""Joins the starts of a server that agree, and names the rest after the conditions that lead to them."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence

from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.formats.scripts.paths import Start
from synthaccept.formats.scripts.servers import ScriptServer
from synthaccept.model import Variant


def distinct(starts: Sequence[Start]) -> list[list[Start]]:
    """Group the starts that are of the same command, draft alike, and have their values from the same places."""
    groups: dict[Hashable, list[Start]] = {}
    for start in starts:
        groups.setdefault(_signature(start), []).append(start)
    return list(groups.values())


def of_starts(starts: Sequence[Start]) -> tuple[list[Variant], dict[str, list[Start]]]:
    """Return the variants, and the starts that each worker stands for by its label."""
    groups = distinct(starts)
    members = [[group] for group in groups if group[0].server.worker.generates]
    for group in groups:
        if not group[0].server.worker.generates:
            _join_prefill(members, group)

    variants: list[Variant] = []
    starts_by_label = {}
    for its_groups in members:
        variant = Variant(_name(its_groups[0]), workers=(), accuracy=its_groups[0][0].accuracy)
        while any(other.name == variant.name for other in variants):
            variant = variant._replace(name=(variant.name or "server") + "'")

        for group in its_groups:
            worker = group[0].server.worker
            while variant.label(worker) in starts_by_label:
                worker = worker._replace(name=f"{worker.name}'")
            starts_by_label[variant.label(worker)] = group
            doubts = tuple(dict.fromkeys((*variant.doubts, *group[0].doubts)))
            variant = variant._replace(workers=(*variant.workers, worker), doubts=doubts).also_called(worker.models)
        variants.append(variant)
    return variants, starts_by_label


def drafting_of(server: ScriptServer) -> Hashable:
    """Return how a server drafts, apart from what its switch overwrites, and from the folder of its draft model."""
    speculation = registry.speculation(server.worker)
    if speculation is None:
        return None
    drafting = speculation.drafting
    return speculation.draft_length, str(drafting.method), os.path.basename(str(drafting.head)), str(drafting.sampler)


def _signature(start: Start) -> Hashable:
    server = start.server
    worker = server.worker
    try:
        speculation = server.injector.speculation(worker)
        switch = server.injector.switch(worker)
        keys = [speculation.key] if speculation else []
        keys += switch.keys if switch else []
        verifier = str(speculation.drafting.verifier) if speculation else None
        how: Hashable = (drafting_of(server), verifier, switch, tuple(worker.locate(key) for key in keys))
    except Refusal as refusal:
        how = (refusal.cause, refusal.place)

    models = frozenset(os.path.basename(name.rstrip("/")) for name in worker.models)
    return server.call.command, start.is_evaluation_path, start.accuracy, worker.role, how, models, tuple(start.doubts)


def _join_prefill(members: list[list[list[Start]]], prefill: list[Start]) -> None:
    """Add a prefill server to the first variant that generates in the same kind of job, whose length it then follows."""
    for its_groups in members:
        first = its_groups[0][0]
        if first.server.worker.generates and first.is_evaluation_path == prefill[0].is_evaluation_path:
            its_groups.append(prefill)
            return
    members.append([prefill])


def _name(group: list[Start]) -> str:
    shared = [condition for condition in group[0].conditions if all(condition in each.conditions for each in group)]
    return ",".join(shared)
