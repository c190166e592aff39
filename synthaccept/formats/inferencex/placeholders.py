"""The values, such as `@dram.total-gb` and `@fabric.socket-ifname`, that a recipe leaves to InferenceX's launcher."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from synthaccept.formats.inferencex import host_memory
from synthaccept.formats.inferencex.master import Cell
from synthaccept.text import data
from synthaccept.text.data import DataPath, mapping_at
from synthaccept.values import whole

PLACEHOLDER = r"@(?:dram|fabric)\.[\w-]+"
BYTES_PER_GB = 10**9


def of_cell(cell: Cell, runners: Any, host_memory_gb: int | None) -> dict[str, Any]:
    """Return the placeholders' values, as far as the data of runners.yaml and the job's host memory give them."""
    node = host_memory.node_of(cell, runners)

    values: dict[str, Any] = {}
    for name, value in mapping_at(node, "slurm", "srt-slurm", "fabric").items():
        items = value if isinstance(value, list) else [value]
        values[f"@fabric.{name}"] = ",".join(map(str, items))

    if host_memory_gb:
        values["@dram.total-gb"] = host_memory_gb
        values["@dram.total-bytes"] = host_memory_gb * BYTES_PER_GB

    gpus = cell.workers()[0].gpus_of_each
    if cell.multi_node:  # the memory is that of one node
        gpus = min(gpus, whole(node.get("gpus-per-node")) or 0)
    if host_memory_gb and gpus:
        values["@dram.per-gpu-gb"] = host_memory_gb // gpus
        values["@dram.per-gpu-bytes"] = host_memory_gb * BYTES_PER_GB // gpus
    return values


def found_in(recipe: Any) -> Iterator[tuple[DataPath, str]]:
    """Yield each placeholder of a recipe, with the path of the string that holds it."""
    for path, text in data.strings(recipe):
        for name in re.findall(PLACEHOLDER, text):
            yield path, name


def filled(recipe: Any, values: Mapping[str, Any]) -> Any:
    """Return a recipe with these values in place. A placeholder is a whole string, or a whole string within JSON."""
    result = data.copied(recipe)
    for path, name in found_in(recipe):
        if name not in values:
            continue

        text = data.get(result, *path)
        takes_only_text = isinstance(path[-1], int) or "env" in path or "environment" in path
        if text != name:
            data.put(result, path, text.replace(json.dumps(name), json.dumps(values[name])))
        elif takes_only_text:
            data.put(result, path, str(values[name]))
        else:
            data.put(result, path, values[name])
    return result
