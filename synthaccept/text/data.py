"""Paths into nested mappings and lists."""

from __future__ import annotations

import itertools
from typing import Any

DataPath = tuple[Any, ...]
"""The keys and list indexes that lead to a value."""


def get(data: Any, *path: Any) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def mapping_at(data: Any, *path: Any) -> dict[Any, Any]:
    found = get(data, *path)
    return found if isinstance(found, dict) else {}


def list_at(data: Any, *path: Any) -> list[Any]:
    found = get(data, *path)
    return found if isinstance(found, list) else []


def put(data: Any, path: DataPath, value: Any) -> None:
    """Set a value, making the mappings on the way."""
    for step, following in itertools.pairwise(path):
        if not isinstance(get(data, step), dict | list if isinstance(following, int) else dict):
            data[step] = {}
        data = data[step]
    data[path[-1]] = value


def drop(data: Any, path: DataPath) -> None:
    mapping_at(data, *path[:-1]).pop(path[-1], None)


def copied(data: Any) -> Any:
    """A deep copy in which aliases share nothing."""
    if isinstance(data, dict):
        return {key: copied(value) for key, value in data.items()}
    return [copied(item) for item in data] if isinstance(data, list) else data


def lean(data: Any) -> Any:
    """Without empty mappings and nulls, for comparing what two files mean."""
    if not isinstance(data, dict):
        return data
    return {key: kept for key, value in data.items() if (kept := lean(value)) not in (None, {})}


def differences(left: Any, right: Any, path: DataPath = ()) -> list[DataPath]:
    """The paths at which two values part."""
    if isinstance(left, dict) and isinstance(right, dict):
        return [at for key in left | right for at in differences(left.get(key), right.get(key), (*path, key))]
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        return [at for index, item in enumerate(left) for at in differences(item, right[index], (*path, index))]
    return [] if left is right or left == right else [path]


def dotted(path: DataPath) -> str:
    return ".".join(map(str, path))
