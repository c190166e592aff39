"""Marks, which record the scaffolding that an edit put into a YAML file, and the undoing of that scaffolding.

Scaffolding is text that an edit needed only to have a place for its data. Once the data is taken out again, the
scaffolding is idle, and removing it gives back the original file.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from synthaccept.text import data, splice
from synthaccept.text.data import DataPath
from synthaccept.text.splice import Splice
from synthaccept.text.yamlnode import MAPPING, MERGE, Node
from synthaccept.text.yamlstyle import Layout
from synthaccept.text.yamltree import NodePair, Tree

ADDED = "added"
"""The entry was not written here. It is a new collection, or it overrides a value that was inherited."""

WRAPPED = "wrapped"
"""A shared mapping was put inside a new mapping that merges it: `*a` became `{<<: *a}`."""

REPLACED = "replaced"
"""The value was written in a way that its data does not tell, such as `~`, `yes` or an alias."""

Marks = dict[tuple[str, DataPath], str]
"""The marks of a file, by kind and path. A REPLACED mark holds the text that stood there."""

NULL_SPELLINGS = ("", "~", "null")


def is_added(marks: Marks, path: DataPath) -> bool:
    """Return whether an edit added the entry at a path, or one that holds it."""
    return any((ADDED, path[:length]) in marks for length in range(1, len(path) + 1))


def drop_emptied_collections(wanted: Any, marks: Marks, keep: Collection[DataPath]) -> None:
    """Take out of `wanted` the collections that earlier edits made and that are empty, unless `keep` names them."""
    for (kind, path), old_text in marks.items():
        if kind == ADDED:
            _drop_if_empty(wanted, path, keep)
        elif kind == REPLACED and old_text in NULL_SPELLINGS and _is_needless(wanted, path, keep):
            data.put(wanted, path, None)


def _drop_if_empty(wanted: Any, path: DataPath, keep: Collection[DataPath]) -> None:
    """Drop the empty collections under a path, innermost first, and then the one at the path if it is left empty."""
    for key in list(data.mapping_at(wanted, *path)):
        _drop_if_empty(wanted, (*path, key), keep)
    if _is_needless(wanted, path, keep):
        data.drop(wanted, path)


def _is_needless(wanted: Any, path: DataPath, keep: Collection[DataPath]) -> bool:
    return data.get(wanted, *path) in ({}, []) and path not in keep


def forget_missing_paths(tree: Tree, marks: Marks) -> None:
    """Delete the marks whose paths are not in the tree."""
    for kind, path in list(marks):
        if tree.find(path) is None:
            del marks[kind, path]


def undo_idle_scaffolding(tree: Tree, marks: Marks) -> list[list[Splice]]:
    """Return edits that remove scaffolding without changing the data, and delete the marks that they settle.

    The edits can all be made together. Any that would touch one of them is left for the next call.
    """
    layout = Layout(tree.text)
    candidates = {}
    for (kind, path), old_text in marks.items():
        edit = _undo(tree, layout, kind, path, old_text)
        if edit:
            candidates[kind, path] = edit

    chosen_splices = set(splice.compatible(candidates.values()))
    edits = []
    for (kind, path), edit in candidates.items():
        if edit[0] not in chosen_splices:
            continue
        edits.append(edit)
        # Removing an added entry uncovers the one that `<<` merges in at the same path. An earlier edit may have
        # added that one too, so the mark stays. `forget_missing_paths` deletes it once the path is gone.
        if kind != ADDED:
            del marks[kind, path]
    return edits


def _undo(tree: Tree, layout: Layout, kind: str, path: DataPath, old_text: str) -> list[Splice]:
    """Return the splices that undo what one mark records. There are none if it is still needed."""
    entry = tree.find(path)
    parent_entry = tree.find(path[:-1])
    if entry is None or parent_entry is None:
        return []
    if kind == WRAPPED:
        return _unwrap(tree, entry)

    parent = parent_entry.value.target
    if entry.key not in parent.children:  # the entry is merged in from elsewhere
        return []
    if kind == REPLACED:
        return _restore_old_text(tree, layout, entry.value, old_text)
    if kind == ADDED and parent.kind == MAPPING:
        return _remove_if_inherited(layout, parent, entry)
    return []


def _unwrap(tree: Tree, entry: NodePair) -> list[Splice]:
    """Return the splices that turn `{<<: *a}` back into `*a`, if the wrapper holds nothing else."""
    wrapper = entry.value
    if wrapper.kind != MAPPING or [key.value for key in wrapper.key_nodes] != [MERGE]:
        return []

    merge_key, wrapped = wrapper.children
    if wrapper.is_flow:
        return [Splice(wrapper.start, wrapped.start), Splice(wrapped.end, wrapper.end)]

    after_colon = tree.text.index(":", entry.key.end) + 1
    after_merge_colon = merge_key.end + 1
    return [Splice(after_colon, after_merge_colon)]


def _restore_old_text(tree: Tree, layout: Layout, node: Node, old_text: str) -> list[Splice]:
    """Return the splice that puts a node's old text back, if that text has the node's value."""
    if not _has_value_of(tree, old_text, node):
        return []

    start = layout.content_start(node)
    if not old_text:  # the space after the colon was added with the value
        start -= 1
    return [Splice(start, node.end, old_text)]


def _has_value_of(tree: Tree, text: str, node: Node) -> bool:
    """Return whether a text would have the same value as a node, if it stood in the node's place."""
    if text.startswith("*"):
        target = tree.anchors.get(text[1:].strip())
        return target is not None and data.same(target.value, node.value)

    if node.end < len(tree.text):  # a line break that follows is part of a block scalar's value
        text += "\n"
    sample = Tree(f"key: {text}", tree.file)
    return data.same(data.get(sample.data, "key"), node.value)


def _remove_if_inherited(layout: Layout, mapping: Node, entry: NodePair) -> list[Splice]:
    """Return the splices that remove an entry, if the mapping would then inherit the same value from a merge."""
    key = entry.key.value
    sources = [source for source in mapping.merged() if key in source.value]
    if not sources:
        return []

    strongest = sources[-1]
    if not data.same(strongest.value[key], entry.value.value):
        return []
    return layout.remove(mapping, [mapping.key_nodes.index(entry.key)])
