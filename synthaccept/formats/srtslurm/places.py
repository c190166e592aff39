"""Leads from a path of a resolved recipe back to the file, where the layer or `base` may spell it."""

from __future__ import annotations

from collections.abc import Iterator

from synthaccept.errors import Place
from synthaccept.formats.srtslurm.overrides import BASE, BASE_LAYER, WHOLE_FILE, Layer
from synthaccept.model import Shadowed
from synthaccept.text.data import DataPath, get, mapping_at
from synthaccept.text.yamlnode import MAPPING, Node
from synthaccept.text.yamltree import Tree


def locate(tree: Tree, layer: Layer, path: DataPath) -> Place:
    """Return where the file spells a path of a layer's recipe, or else the longest start of that path."""
    for length in range(len(path), 0, -1):
        for file_path in file_paths(layer, path[:length]):
            value = get(tree.data, *file_path)
            if layer.item is not None and file_path[0] != BASE and isinstance(value, list):
                index = min(layer.item, len(value) - 1)  # a list of one value is shared by all the items
                file_path = (*file_path, index)
                value = value[index]

            if value is not None:
                return tree.locate((*file_path, *path[length:]))
    return tree.locate((layer.key,))


def duplicates(tree: Tree, layer: Layer, path: DataPath) -> Iterator[Shadowed]:
    """Yield the entries that the mapping at a path of a layer's recipe has lost to duplicate keys.

    The duplicate may be an entry's own key, or the key of any mapping on the way to it.
    """
    overridden_keys = set(tree.duplicates)
    if not overridden_keys:
        return

    for file_path in file_paths(layer, path):
        for length in range(len(file_path) + 1):
            for key, value in _pairs_at(tree, file_path[:length]):
                if key not in overridden_keys:
                    continue
                lost_entries = mapping_at({key.value: value.value}, *file_path[length:])
                for name, lost_value in lost_entries.items():
                    yield Shadowed((str(name),), lost_value, tree.place(key.start), "a duplicate key")


def file_paths(layer: Layer, path: DataPath) -> list[DataPath]:
    """Return where the file can spell a path of a layer's recipe, with the strongest place first."""
    if layer == WHOLE_FILE:
        return [path]
    if layer == BASE_LAYER:
        return [(BASE, *path)]
    return [(layer.key, *path), (BASE, *path)]


def _pairs_at(tree: Tree, file_path: DataPath) -> list[tuple[Node, Node]]:
    """Return the keys and values of the mapping at a path as they are written, with any duplicates."""
    entry = tree.find(file_path)
    if entry is None:
        return []

    node = entry.value.target
    if node.kind != MAPPING:
        return []
    return node.pairs
