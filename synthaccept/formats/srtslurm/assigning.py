"""Works out what a recipe file holds once srtctl has applied its `--set` and `--unset` arguments.

srtctl (8e804f0c) loads the file with ruamel.yaml, changes it in place, writes it out and reads it again. So a change to
an anchored mapping reaches its aliases, and every mapping that merges it with `<<`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.formats.srtslurm.assignments import EDIT_A_COPY, Assignment, read_value
from synthaccept.formats.srtslurm.overrides import BASE, OVERRIDE_PREFIX, ZIP_PREFIX
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.text.data import DataPath, dotted
from synthaccept.text.yamlnode import MAPPING, SEQUENCE, Node
from synthaccept.text.yamltree import Tree


class _Mapping:
    """A mapping as srtctl holds it. All of its aliases are this one object."""

    def __init__(self) -> None:
        self.own: dict[Any, Any] = {}
        """The entries that are written out."""
        self.visible: dict[Any, Any] = {}
        """The entries that a path can lead through: its own, and those that it merged when it was loaded."""
        self.merges: list[_Mapping] = []
        """The weakest comes first."""
        self.merged_by: list[_Mapping] = []

    def put(self, key: Any, value: Any) -> None:
        self.own[key] = value
        self.visible[key] = value


def assigned(tree: Tree, assignments: Sequence[Assignment]) -> RecipeData:
    """Return a file's data after these assignments, in this order. Refuse if srtctl would fail on them."""
    if tree.duplicates:
        key = tree.duplicates[0]
        cause = f"srtctl takes no --set or --unset for a file that has a duplicate key, here {key.value}"
        raise Refusal(cause, tree.place(key.start), "remove the duplicate")

    root = _load(tree.root, loaded={})
    for assignment in assignments:
        for section in _sections(tree.data):
            path = (*section, *assignment.path)
            if assignment.text is None:
                _unset(root, path, tree)
            elif section and section[0].startswith(ZIP_PREFIX):
                _set(root, path, [read_value(assignment.text)], tree)
            else:
                _set(root, path, read_value(assignment.text), tree)

    content: RecipeData = _read_again(root)
    return content


def _sections(file_data: RecipeData) -> list[DataPath]:
    """Return the parts of a file into which each assignment goes, whether or not they are selected."""
    if BASE not in file_data:
        return [()]
    overriding = [(key,) for key in file_data if str(key).startswith((OVERRIDE_PREFIX, ZIP_PREFIX))]
    return [(BASE,), *overriding]


def _set(root: _Mapping, path: DataPath, value: Any, tree: Tree) -> None:
    parent = root
    for depth, key in enumerate(path[:-1], start=1):
        if key not in parent.visible:
            parent.put(key, _Mapping())

        child = parent.visible[key]
        if child is None:  # srtctl passes over a path that leads through a null
            return
        if not isinstance(child, _Mapping):
            raise _not_a_mapping(path[:depth], tree)
        parent = child

    parent.put(path[-1], value)


def _unset(root: _Mapping, path: DataPath, tree: Tree) -> None:
    parent: Any = root
    for depth, key in enumerate(path[:-1]):
        if not isinstance(parent, _Mapping):
            raise _not_a_mapping(path[:depth], tree)
        parent = parent.visible.get(key)
        if parent is None:
            return

    key = path[-1]
    if not isinstance(parent, _Mapping) or key not in parent.visible:
        return
    if any(key not in heir.own for heir in parent.merged_by):  # ruamel.yaml 0.19.1 raises a KeyError here
        cause = f"srtctl cannot unset {dotted(path)}, which another mapping merges with `<<`"
        raise Refusal(cause, tree.locate(path), EDIT_A_COPY)

    del parent.visible[key]
    parent.own.pop(key, None)


def _not_a_mapping(path: DataPath, tree: Tree) -> Refusal:
    cause = f"srtctl would fail on these arguments, since they lead through {dotted(path)}, which is not a mapping"
    return Refusal(cause, tree.locate(path), EDIT_A_COPY)


def _load(node: Node, loaded: dict[Node, _Mapping]) -> Any:
    """Return a node's value. `loaded` holds the mappings that were met so far, for their aliases to share."""
    node = node.target
    if node.kind == SEQUENCE:
        return [_load(item, loaded) for item in node.children]
    if node.kind != MAPPING:
        return node.value
    if node in loaded:
        return loaded[node]

    mapping = loaded[node] = _Mapping()
    for source_node in node.merged():
        source = _load(source_node, loaded)
        source.merged_by.append(mapping)
        mapping.merges.append(source)
        mapping.visible |= source.visible

    for key, value in node.pairs:
        if not key.is_merge_key:
            mapping.put(key.value, _load(value, loaded))
    return mapping


def _read_again(value: Any) -> Any:
    """Return the plain data that a value gives when it is written out with its anchors, and read again."""
    if isinstance(value, list):
        return [_read_again(item) for item in value]
    if not isinstance(value, _Mapping):
        return value

    entries = {}
    for source in value.merges:
        entries.update(_read_again(source))
    for key, child in value.own.items():
        entries[key] = _read_again(child)
    return entries
