"""The host memory that InferenceX allows an agentic job for its KV cache, which it exports as TOTAL_CPU_DRAM_GB."""

from __future__ import annotations

from typing import Any

from synthaccept.formats.inferencex.master import Cell
from synthaccept.text.data import mapping_at
from synthaccept.values import number, whole

RUNNERS_FILE = "runners.yaml"
"""It lies beside the master config, and gives each cluster's nodes."""
MOST_NODE_MIB = 2_861_022
"""No node counts as more than 3 TB."""


def node_of(cell: Cell, runners: Any) -> dict[str, Any]:
    """Return what the data of runners.yaml, in either layout, says of the cluster on which a cell runs."""
    label = str(cell.entry.get("runner"))
    return mapping_at(runners, "hardware", label) or mapping_at(runners, "clusters", label.removeprefix("cluster:"))


def allowance_gb(cell: Cell, runners: Any) -> int | None:
    """Return a cell's allowance in whole decimal GB, or None if the data of runners.yaml does not give it.

    It is the node's memory, times `dram-utilization`, times the first worker's share of the node's GPUs.
    """
    if cell.kv_offloading != "dram":
        return 0

    node = node_of(cell, runners)
    node_mib = whole(node.get("available-cpu-dram-mib"))
    node_gpus = whole(node.get("gpus-per-node"))
    utilisation = number(cell.workload.get("dram-utilization"))
    if not node_mib or not node_gpus or not utilisation:
        return None

    node_bytes = min(node_mib, MOST_NODE_MIB) * 2**20
    gpus_on_node = min(cell.workers()[0].gpus_of_each, node_gpus)
    return int(node_bytes * utilisation * gpus_on_node / node_gpus / 10**9)
