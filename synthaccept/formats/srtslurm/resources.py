"""What a resolved recipe gives each role: whether the role runs, and how many GPUs its workers use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from synthaccept.engine_api import registry
from synthaccept.model import AGGREGATED, DECODE, PREFILL, Worker
from synthaccept.text.data import get, mapping_at
from synthaccept.values import whole

AGG = "agg"
"""What `resources` and `roles` call the aggregated role."""


def is_idle(content: Mapping[str, Any], role: str) -> bool:
    """Return whether a schema-1 recipe gives its nodes to other roles than this one."""
    if _is_disaggregated(content):
        return role == AGGREGATED
    return role != AGGREGATED and get(content, "resources", "agg_nodes") is not None


def gpus(content: Mapping[str, Any], workers: Iterable[Worker]) -> tuple[int, int] | None:
    """Return the numbers of prefill and decode GPUs in use, or None if the recipe does not state them.

    All the GPUs of an aggregated recipe count as prefill.
    """
    by_role = {worker.role: worker for worker in workers}
    if _is_disaggregated(content) or get(content, "roles", DECODE):
        prefill = _gpus_of_role(content, PREFILL, by_role.get(PREFILL))
        decode = _gpus_of_role(content, DECODE, by_role.get(DECODE))
        if not prefill or not decode:
            return None
        return prefill, decode

    aggregated = _gpus_of_role(content, AGG, by_role.get(AGGREGATED))
    if not aggregated:
        return None
    return aggregated, 0


def _is_disaggregated(content: Mapping[str, Any]) -> bool:
    resources = mapping_at(content, "resources")
    return resources.get("prefill_nodes") is not None or resources.get("decode_nodes") is not None


def _gpus_of_role(content: Mapping[str, Any], role: str, worker: Worker | None) -> int:
    """Return the GPUs that all of a role's workers use, or 0 if that is not known. A worker may leave some idle."""
    sizes = [_gpus_given_to_each(content, role)]
    if worker:
        sizes.append(_gpus_asked_for(worker))

    known_sizes = [size for size in sizes if size]
    count = _stated(content, role, "workers") or 1
    return count * min(known_sizes, default=0)


def _gpus_asked_for(worker: Worker) -> int:
    injector = registry.named(worker.engine)
    parallelism = injector.parallelism(worker) if injector else None
    if parallelism is None:
        return 0
    return parallelism.gpus or 0


def _gpus_given_to_each(content: Mapping[str, Any], role: str) -> int:
    """Return the GPUs that srtctl gives each worker, or 0 if that depends on a node size from srtslurm.yaml."""
    stated = _stated(content, role, "gpus")
    if stated:
        return stated

    nodes = _stated(content, role, "nodes")
    if role == DECODE and nodes == 0:  # it shares the prefill nodes, and borrows their size
        return _gpus_given_to_each(content, PREFILL)

    per_node = whole(get(content, "resources", "gpus_per_node")) or 0
    workers = _stated(content, role, "workers") or 1
    return (nodes or 0) * per_node // workers


def _stated(content: Mapping[str, Any], role: str, quantity: str) -> int | None:
    """Return a role's number of "nodes", "workers", or "gpus" for each worker, from wherever its schema has it."""
    if "roles" in content:
        return whole(get(content, "roles", role, quantity))
    if quantity == "gpus":
        return whole(get(content, "resources", f"gpus_per_{role}"))
    return whole(get(content, "resources", f"{role}_{quantity}"))
