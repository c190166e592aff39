"""Splices a YAML text until it holds the wanted data, and leaves all other text as it is.

The work goes in rounds. Each round compares the text with the wanted data, makes some splices, and parses the result.
A round need not get everything right, because the next one sees what is left. It does one of three things:

1. If a node must change, but aliases share it and not all of them want the change, the path that differs gets a node
   of its own. This changes no data: `*a` becomes `{<<: *a}`, or a merged entry is spelled out.
2. Otherwise, each node that differs is edited in place.
3. If the data is right, scaffolding that is no longer needed is removed.

Scaffolding is text that only makes room for data, like that of step 1. It is recorded in marks, which the caller keeps
from one edit to the next. For example, this adds `y: 2` to `b` but not to `a`, and later takes it out again:

    a: &e {x: 1}
    b: *e

    adding    round 1, step 1    b: {<<: *e}          `b` is marked as wrapped
              round 2, step 2    b: {<<: *e, y: 2}
    removing  round 1, step 2    b: {<<: *e}
              round 2, step 3    b: *e                the mark is deleted

`yamldiff` makes the comparison, `yamlstyle` works out each splice, and `yamlmarks` does step 3.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from synthaccept.errors import Place, Refusal
from synthaccept.text import data, splice, yamlmarks
from synthaccept.text.data import DataPath
from synthaccept.text.splice import Edited, Splice, insertion
from synthaccept.text.yamldiff import NodeDifference, SharedStep, TreeDiff, are_mappings, are_sequences
from synthaccept.text.yamlmarks import ADDED, REPLACED, WRAPPED, Marks
from synthaccept.text.yamlnode import ALIAS, MAPPING, Node
from synthaccept.text.yamlparser import MAX_DEPTH
from synthaccept.text.yamlspelling import flow, holds_mappings
from synthaccept.text.yamlstyle import Layout
from synthaccept.text.yamltree import Tree

MAX_ROUNDS = 4 * MAX_DEPTH
"""Each level of nesting can take a few rounds. The limit ends an edit that never settles."""


def rewrite(
    tree: Tree, wanted: Any, marks: Marks, keep: Collection[DataPath] = (), anchor_holders: Collection[Any] = ()
) -> Tree:
    """Return the tree of a text that holds `wanted`, and bring `marks` up to date.

    Empty collections that earlier edits made are first taken out of `wanted` itself, unless `keep` names their paths.
    `anchor_holders` are top-level keys that only hold anchors, so that their data may change along with the aliases.
    """
    yamlmarks.drop_emptied_collections(wanted, marks, keep)

    for _ in range(MAX_ROUNDS):
        for key in anchor_holders:
            wanted[key] = tree.data[key]
        if tree.data == wanted:
            edits = yamlmarks.undo_idle_scaffolding(tree, marks)
        else:
            edits = _Round(tree, marks).edits_towards(wanted, anchor_holders)
        if not edits:
            break
        tree = _with_edits(tree, edits)

    if tree.data != wanted:
        wrong_paths = data.differences(tree.data, wanted)
        first_wrong_path = wrong_paths[0] if wrong_paths else ()
        raise _cannot_express(tree.locate(first_wrong_path))

    yamlmarks.forget_missing_paths(tree, marks)
    return tree


def _with_edits(tree: Tree, edits: list[list[Splice]]) -> Tree:
    """Return the tree of the edited text. An edit that touches another is left for a later round."""
    text = splice.apply(tree.text, splice.compatible(edits))
    try:
        return Tree(tree.bom + text, tree.file)
    except Refusal as error:
        first_splice = edits[0][0]
        raise _cannot_express(tree.place(first_splice.start)) from error


def _cannot_express(place: Place) -> Refusal:
    way_out = "write that part out without anchors, or expand the file with `synthaccept sweep plan`"
    return Refusal("the file cannot express this edit in the form that it has here", place, way_out)


class _Round:
    """Works out one round's edits, and marks the scaffolding that they put up. An edit is a list of splices."""

    def __init__(self, tree: Tree, marks: Marks) -> None:
        self._tree = tree
        self._marks = marks
        self._layout = Layout(tree.text)

    def edits_towards(self, wanted: Any, anchor_holders: Collection[Any]) -> list[list[Splice]]:
        diff = TreeDiff(self._tree, wanted, ignored_paths={(key,) for key in anchor_holders})

        # All sharing is undone first, so that no edit lands in a node that a copy then hides.
        shared_steps = diff.steps_to_unshare()
        if shared_steps:
            return [self._unshare(step) for step in shared_steps]

        edits = []
        for difference in diff.differences:
            edits += self._edit_in_place(difference)
        return edits

    def _unshare(self, step: SharedStep) -> list[Splice]:
        """Return the edit that gives a path a node of its own, with the same data as the shared one."""
        node = step.node
        if step.inherited:
            self._marks[ADDED, step.path] = ""
            spelled_out = {step.path[-1]: node.value}
            return [self._layout.insert(step.parent, len(step.parent.pairs), spelled_out)]

        if node.target.kind != MAPPING:  # only a mapping can be merged, so any other alias becomes a copy
            self._marks.setdefault((REPLACED, step.path), self._tree.text[node.start : node.end])
            return [Splice(node.start, node.end, flow(node.value))]

        self._marks[WRAPPED, step.path] = ""
        if node.kind == ALIAS or node.is_flow:
            return [insertion(node.start, "{<<: "), insertion(node.end, "}")]
        return [self._wrap_block_mapping(step.key, node)]

    def _wrap_block_mapping(self, key: Node, mapping: Node) -> Splice:
        """Return the splice that puts a `<<:` line between a key and its block mapping.

        The line is indented more than the key and less than the entries, so that their lines stay as they are.
        """
        indent = self._layout.column(key.start) + 1
        entries_indent = self._layout.column(mapping.children[0].start)
        is_sequence_item = key is mapping
        if is_sequence_item or indent >= entries_indent:
            raise _cannot_express(self._tree.place(key.start))

        after_colon = self._tree.text.index(":", key.end) + 1
        return insertion(after_colon, self._layout.newline + " " * indent + "<<:")

    def _edit_in_place(self, difference: NodeDifference) -> list[list[Splice]]:
        """Return the edits that bring one node closer to its wanted value."""
        node = difference.node
        wanted = difference.wanted
        if are_sequences(node, wanted):
            return [self._resize_sequence(node, wanted)]
        if not are_mappings(node, wanted):
            return [self._replace_value(difference.path, node, wanted)]

        new_entries = {key: value for key, value in wanted.items() if key not in node.value}
        if new_entries:
            return [self._add_entries(difference.path, node, new_entries)]
        return self._remove_entries(node, wanted)

    def _add_entries(self, path: DataPath, mapping: Node, new_entries: dict[Any, Any]) -> list[Splice]:
        for key, value in new_entries.items():
            if holds_mappings(value):
                self._marks[ADDED, (*path, key)] = ""

        first_key = next(iter(new_entries))
        return [self._layout.insert(mapping, _position_for(first_key, mapping), new_entries)]

    def _remove_entries(self, mapping: Node, wanted: dict[Any, Any]) -> list[list[Splice]]:
        """Return the edits that remove a mapping's unwanted entries, one edit for each mapping that spells some out.

        A merge cannot hide an entry, so a merged one is removed at its source. The other uses of that source that want
        the entry get it back in the next round.
        """
        unwanted_by_owner: dict[Node, set[Any]] = {}
        for key, entry in self._tree.entries(mapping).items():
            if key not in wanted:
                unwanted_by_owner.setdefault(entry.owner, set()).add(key)

        edits = []
        for owner, unwanted in unwanted_by_owner.items():
            positions = [index for index, key in enumerate(owner.key_nodes) if key.value in unwanted]
            edits.append(self._layout.remove(owner, positions))
        return edits

    def _resize_sequence(self, sequence: Node, wanted: list[Any]) -> list[Splice]:
        """Return the edit that inserts or removes the first run of items that brings the length closer."""
        from difflib import SequenceMatcher

        old_items = [_fingerprint(item) for item in sequence.value]
        new_items = [_fingerprint(item) for item in wanted]
        must_grow = len(new_items) > len(old_items)

        matcher = SequenceMatcher(None, old_items, new_items, autojunk=False)
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            # Only the surplus at the end of a run is handled here. A later round edits the items before it.
            growth = (new_end - new_start) - (old_end - old_start)
            if must_grow and growth > 0:
                return [self._layout.insert(sequence, old_end, wanted[new_end - growth : new_end])]
            if not must_grow and growth < 0:
                return self._layout.remove(sequence, range(old_end + growth, old_end))
        raise AssertionError("lists of different lengths have a run of different lengths")

    def _replace_value(self, path: DataPath, node: Node, wanted: Any) -> list[Splice]:
        """Return the edit that replaces a whole value. The old text is kept in a mark if undoing would need it."""
        old_text = self._tree.text[self._layout.content_start(node) : node.end]
        has_many_spellings = node.value is None or isinstance(node.value, bool)
        is_spelled_unusually = has_many_spellings and old_text != flow(node.value)
        becomes_collection = isinstance(wanted, dict | list) and not node.children
        if is_spelled_unusually or becomes_collection:
            self._marks.setdefault((REPLACED, path), old_text)

        return self._layout.replace(node, wanted)


def _position_for(new_key: Any, mapping: Node) -> int:
    """Return where a new key goes: last, except that dotted flags such as `a.b` and `a.c` stay together."""
    family, _, _ = str(new_key).partition(".")
    position = len(mapping.key_nodes)
    for index, key in enumerate(mapping.key_nodes):
        if str(key.value).startswith(f"{family}."):
            position = index + 1
    return position


def _fingerprint(item: Any) -> str:
    """Return a hashable stand-in for an item of a list. An edited string matches the item that it was made from."""
    if isinstance(item, Edited):
        return repr(item.old)
    return repr(item)
