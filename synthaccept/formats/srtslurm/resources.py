"""What a resolved recipe gives each role, as srtctl v1.0.68 reads it: whether the role runs, and on how many GPUs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from synthaccept.model import AGGREGATED, DECODE, PREFILL
from synthaccept.text.data import get, mapping_at
from synthaccept.values import whole

DEFAULT_GPUS_PER_NODE = 4
AGG = "agg"
"""What `resources` and `roles` call the aggregated role."""


def is_idle(content: Mapping[str, Any], role: str) -> bool:
    """Return whether a schema-1 recipe gives its nodes to other roles than this one."""
    if _is_disaggregated(content):
        return role == AGGREGATED
    return role != AGGREGATED and get(content, "resources", "agg_nodes") is not None


def gpus(content: Mapping[str, Any]) -> tuple[int, int] | None:
    """Return the numbers of prefill and decode GPUs, or None if the recipe does not state them.

    All the GPUs of an aggregated recipe count as prefill.
    """
    if _is_disaggregated(content) or get(content, "roles", DECODE):
        prefill = _gpus_of_workers(content, PREFILL)
        decode = _gpus_of_workers(content, DECODE)
        if not prefill or not decode:
            return None
        return prefill, decode

    if "roles" in content:
        aggregated = _gpus_of_workers(content, AGG)
    else:
        aggregated = _gpus_of_nodes(content, AGG)  # schema 1 counts whole nodes, even if the workers use less
    if not aggregated:
        return None
    return aggregated, 0


def _is_disaggregated(content: Mapping[str, Any]) -> bool:
    resources = mapping_at(content, "resources")
    return resources.get("prefill_nodes") is not None or resources.get("decode_nodes") is not None


def _gpus_of_workers(content: Mapping[str, Any], role: str) -> int:
    workers = _stated(content, role, "workers") or 0
    if not workers and "roles" in content:  # in schema 2, a role that states no number has one worker
        workers = 1
    return workers * _gpus_per_worker(content, role)


def _gpus_per_worker(content: Mapping[str, Any], role: str) -> int:
    stated = _stated(content, role, "gpus")
    if stated:
        return stated
    if role == DECODE and _stated(content, role, "nodes") == 0:  # it shares the prefill nodes, and borrows their size
        return _gpus_per_worker(content, PREFILL)

    workers = _stated(content, role, "workers") or 1
    return _gpus_of_nodes(content, role) // workers


def _gpus_of_nodes(content: Mapping[str, Any], role: str) -> int:
    nodes = _stated(content, role, "nodes") or 0
    per_node = whole(mapping_at(content, "resources").get("gpus_per_node", DEFAULT_GPUS_PER_NODE)) or 0
    return nodes * per_node


def _stated(content: Mapping[str, Any], role: str, quantity: str) -> int | None:
    """Return a role's number of "nodes", "workers", or "gpus" for each worker, from wherever its schema has it."""
    if "roles" in content:
        return whole(get(content, "roles", role, quantity))
    if quantity == "gpus":
        return whole(get(content, "resources", f"gpus_per_{role}"))
    return whole(get(content, "resources", f"{role}_{quantity}"))
