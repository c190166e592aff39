"""Paths into nested mappings and lists."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

DataPath = tuple[Any, ...]
"""The keys and list indexes that lead to a value."""


def get(data: Any, *path: Any) -> Any:
    """Return the value at a path, or None if the path leads nowhere."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def mapping_at(data: Any, *path: Any) -> dict[Any, Any]:
    """Return the mapping at a path, or an empty one if there is no mapping there."""
    value = get(data, *path)
    if isinstance(value, dict):
        return value
    return {}


def list_at(data: Any, *path: Any) -> list[Any]:
    """Return the list at a path, or an empty one if there is no list there."""
    value = get(data, *path)
    if isinstance(value, list):
        return value
    return []


def strings(data: Any, path: DataPath = ()) -> Iterator[tuple[DataPath, str]]:
    """Yield each string among the values of some data, at any depth, with its path."""
    if isinstance(data, str):
        yield path, data
    for step, child in children(data):
        yield from strings(child, (*path, step))


def children(data: Any) -> Iterable[tuple[Any, Any]]:
    """Return the keys and values of a mapping, or the indexes and items of a list. Any other value has none."""
    if isinstance(data, dict):
        return data.items()
    if isinstance(data, list):
        return enumerate(data)
    return ()


def put(data: Any, path: DataPath, value: Any) -> None:
    """Set the value at a path. Anything on the way that cannot take the next step becomes an empty mapping."""
    for step, next_step in itertools.pairwise(path):
        child = get(data, step)
        is_indexed_list = isinstance(child, list) and isinstance(next_step, int)
        if not isinstance(child, dict) and not is_indexed_list:
            data[step] = {}
        data = data[step]

    data[path[-1]] = value


def drop(data: Any, path: DataPath) -> None:
    """Remove the mapping entry at a path, if there is one."""
    parent = mapping_at(data, *path[:-1])
    parent.pop(path[-1], None)


def copied(data: Any) -> Any:
    """Return a deep copy. Unlike in `copy.deepcopy`, each alias of a value gets a copy of its own."""
    if isinstance(data, dict):
        return {key: copied(value) for key, value in data.items()}
    if isinstance(data, list):
        return [copied(item) for item in data]
    return data


def without_empties(data: Any) -> Any:
    """Return the data without the entries that hold a null or an empty mapping, to compare what two files mean."""
    if not isinstance(data, dict):
        return data

    kept = {}
    for key, value in data.items():
        remainder = without_empties(value)
        if remainder not in (None, {}):
            kept[key] = remainder
    return kept


def same(left: Any, right: Any) -> bool:
    """Return whether two values are equal. Unlike with `==`, a NaN is the same as itself."""
    return left is right or bool(left == right)


def differences(left: Any, right: Any, path: DataPath = ()) -> list[DataPath]:
    """Return the deepest paths at which two values differ. Lists of different lengths differ as a whole."""
    paths = []
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left | right:
            paths += differences(left.get(key), right.get(key), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, item in enumerate(left):
            paths += differences(item, right[index], (*path, index))
    elif not same(left, right):
        paths.append(path)
    return paths


def dotted(path: DataPath) -> str:
    """Return a path as messages show it, such as `backend.args.0`."""
    return ".".join(map(str, path))
