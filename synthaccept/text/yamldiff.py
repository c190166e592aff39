"""Finds the nodes of a tree that differ from the wanted data, and tells which of them cannot be edited in place.

Through aliases and merge keys, one node can stand for the data at several paths. Each such path is a *use* of the node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from synthaccept.text import data
from synthaccept.text.data import DataPath
from synthaccept.text.yamlnode import ALIAS, MAPPING, SEQUENCE, Node, NodeEntry
from synthaccept.text.yamltree import Tree


class SharedStep(NamedTuple):
    """The first step of a path at which it runs through a shared node."""

    path: DataPath
    """The path up to and including this step."""
    parent: Node
    key: Node
    node: Node
    inherited: bool
    """Whether the parent gets this entry from a merge."""


class NodeDifference(NamedTuple):
    """A node that must itself change: it has the wrong keys, the wrong number of items, or the wrong value."""

    path: DataPath
    node: Node
    wanted: Any
    shared_step: SharedStep | None


class _Use(NamedTuple):
    """One use of a node, with the data that is wanted there."""

    user: Node
    """The node itself, or a mapping that merges it."""
    wanted: Any


class TreeDiff:
    """The comparison of a tree with the wanted data. `differences` lists outer nodes before those inside them."""

    def __init__(self, tree: Tree, wanted: Any, ignored_paths: Collection[DataPath] = ()) -> None:
        self.differences: list[NodeDifference] = []
        self._tree = tree
        self._ignored_paths = ignored_paths
        self._uses: dict[Node, list[_Use]] = defaultdict(list)
        self._compare(tree.root, wanted, path=(), shared_step=None)

    def steps_to_unshare(self) -> list[SharedStep]:
        """Return the steps that need a node of their own, because another use of the shared one wants other data."""
        steps = []
        for difference in self.differences:
            if difference.shared_step and not self._suits_every_use(difference.node, difference.wanted):
                steps.append(difference.shared_step)
        return list(dict.fromkeys(steps))

    def _compare(self, node: Node, wanted: Any, path: DataPath, shared_step: SharedStep | None) -> None:
        """Record the uses and the differences of a node and of all that it holds."""
        if path in self._ignored_paths:
            return
        node = node.target
        # With anchors, the parts that are right must be walked too: they may use a node that is wrong elsewhere.
        if not self._tree.anchors and data.same(node.value, wanted):
            return

        self._record_use(node, _Use(node, wanted))
        if _must_change_itself(node, wanted):
            self.differences.append(NodeDifference(path, node, wanted, shared_step))

        for step, entry in self._comparable_entries(node, wanted).items():
            entry_path = (*path, step)
            first_shared_step = shared_step or _as_shared_step(entry_path, node, entry)
            self._compare(entry.value, wanted[step], entry_path, first_shared_step)

    def _record_use(self, node: Node, use: _Use) -> None:
        """Record a use of a node, which is also a use of every mapping that the node merges."""
        self._uses[node].append(use)
        if node.kind == MAPPING:
            for source in node.merged():
                self._record_use(source, use)

    def _comparable_entries(self, node: Node, wanted: Any) -> dict[Any, NodeEntry]:
        """Return, by key or index, the entries of a node that have a counterpart in the wanted data.

        The items of a sequence have none until it has the wanted length.
        """
        if are_mappings(node, wanted):
            return {key: entry for key, entry in self._tree.entries(node).items() if key in wanted}
        if are_sequences(node, wanted) and len(node.children) == len(wanted):
            return {index: NodeEntry(node, item, item) for index, item in enumerate(node.children)}
        return {}

    def _suits_every_use(self, node: Node, wanted: Any) -> bool:
        """Return whether all the uses of a node want its new value or, for a mapping, its new entries."""
        uses = self._uses[node]
        if not are_mappings(node, wanted):
            return all(data.same(use.wanted, wanted) for use in uses)

        for key in wanted.keys() - node.value.keys():
            for use in uses:
                if not _accepts_entry(use, key, wanted[key]):
                    return False
        return True


def are_mappings(node: Node, wanted: Any) -> bool:
    return node.kind == MAPPING and isinstance(wanted, dict)


def are_sequences(node: Node, wanted: Any) -> bool:
    return node.kind == SEQUENCE and isinstance(wanted, list)


def _must_change_itself(node: Node, wanted: Any) -> bool:
    """Return whether a node differs from the wanted data in a way that no edit of its children can mend."""
    if are_mappings(node, wanted):
        return bool(node.value.keys() != wanted.keys())
    if are_sequences(node, wanted):
        return len(node.children) != len(wanted)
    return not data.same(node.value, wanted)


def _as_shared_step(path: DataPath, parent: Node, entry: NodeEntry) -> SharedStep | None:
    """Return the step to an entry if it is merged in, is an alias, or is a mapping that has aliases.

    A scalar or sequence with aliases is edited where its anchor stands. The aliases that do not want the new value
    then differ, and get a copy of the old one in a later round.
    """
    node = entry.value
    inherited = entry.owner is not parent
    if inherited or node.kind == ALIAS or (node.kind == MAPPING and node.aliased):
        return SharedStep(path, parent, entry.key, node, inherited)
    return None


def _accepts_entry(use: _Use, key: Any, value: Any) -> bool:
    """Return whether a new entry in a shared mapping is right for one of its uses."""
    if key in use.user.value:  # the user already has that key from elsewhere
        return True
    return isinstance(use.wanted, dict) and key in use.wanted and data.same(use.wanted[key], value)
