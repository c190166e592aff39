"""Splices a YAML text until it holds the wanted data, and takes its own scaffolding down when that is idle.

Each round compares the text with the wanted data, splices, and parses again. A node that aliases share is edited in
place if all its users want the same. Otherwise the user that differs first gets a place of its own, which changes no
data: `*a` becomes `{<<: *a}`, or a merged entry is spelled out. Marks record that scaffolding.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from synthaccept.errors import Refusal
from synthaccept.text import data, splice
from synthaccept.text.data import DataPath
from synthaccept.text.splice import Edited, Splice
from synthaccept.text.yamlstyle import Layout, flow
from synthaccept.text.yamltree import ALIAS, MAPPING, MAX_DEPTH, MERGE, SEQUENCE, Node, Tree

ADDED, WRAPPED, REPLACED = "added", "wrapped", "replaced"
Marks = dict[tuple[str, DataPath], str]
"""By kind and path. A `replaced` mark holds the text that stood there."""

ABSENT: Any = object()


class Share(NamedTuple):
    """The first step of a path at which it runs through a shared node."""

    path: DataPath
    parent: Node
    key: Node
    node: Node
    inherited: bool


def rewrite(tree: Tree, wanted: Any, marks: Marks, keep: Collection[DataPath] = ()) -> Tree:
    """The tree that holds `wanted`, less the empty collections that earlier edits made and `keep` does not name."""
    for (kind, path), old in list(marks.items()):
        if kind == ADDED:
            _prune(wanted, path, keep)
        elif kind == REPLACED and old in ("", "~", "null") and data.get(wanted, *path) in ({}, []) and path not in keep:
            data.put(wanted, path, None)
    for _ in range(4 * MAX_DEPTH):
        edits = _Round(tree, wanted, marks).edits() if tree.data != wanted else list(_tidy(tree, marks))
        if not edits:
            break
        try:
            tree = Tree(tree.bom + splice.apply(tree.text, _apart(edits)), tree.file)
        except Refusal as error:
            raise _cannot(tree, tree.place(edits[0][0].start)) from error
    if tree.data != wanted:
        raise _cannot(tree, tree.locate(next(iter(data.differences(tree.data, wanted)), ())))
    for kind, path in list(marks):
        if not tree.find(path):
            del marks[kind, path]
    return tree


def is_added(marks: Marks, path: DataPath) -> bool:
    return any((ADDED, path[:length]) in marks for length in range(1, len(path) + 1))


def _cannot(tree: Tree, place: Any) -> Refusal:
    way_out = "write that part out without anchors, or expand the file with `synthaccept sweep plan`"
    return Refusal("the file cannot express this edit in the form that it has here", place, way_out)


def _prune(wanted: Any, path: DataPath, keep: Collection[DataPath]) -> None:
    for key in list(data.mapping_at(wanted, *path)):
        _prune(wanted, (*path, key), keep)
    if data.get(wanted, *path) in ({}, []) and path not in keep:
        data.drop(wanted, path)


def _apart(edits: list[list[Splice]]) -> Iterator[Splice]:
    """The splices of the edits that touch no other; the rest are made in a later round."""
    done = -1
    for edit in sorted(sorted(edit) for edit in edits if edit):
        if edit[0].start > done:
            yield from edit
            done = edit[-1].end


def _same(left: Any, right: Any) -> bool:
    return left is right or bool(left == right)


class _Round:
    def __init__(self, tree: Tree, wanted: Any, marks: Marks) -> None:
        self.tree, self.marks, self.layout = tree, marks, Layout(tree.text)
        self.users: dict[Node, list[tuple[Node, Any]]] = defaultdict(list)
        self.differing: list[tuple[DataPath, Node, Any, Share | None]] = []
        self._visit(tree.root, wanted, (), None)

    def _visit(self, node: Node, wanted: Any, path: DataPath, share: Share | None) -> None:
        node = node.target
        same = _same(node.value, wanted)
        if same and not self.tree.anchors:
            return
        self._use(node, node, wanted)
        steps: list[tuple[Any, Node, Node, Node]] = []
        if node.kind == MAPPING and isinstance(wanted, dict):
            steps = [(key, *entry) for key, entry in self.tree.entries(node).items() if key in wanted]
            same = wanted.keys() == node.value.keys()
        elif node.kind == SEQUENCE and isinstance(wanted, list) and len(wanted) == len(node.children):
            steps, same = [(index, node, item, item) for index, item in enumerate(node.children)], True
        if not same:
            self.differing.append((path, node, wanted, share))
        for step, owner, key, child in steps:
            shared = owner is not node or child.kind == ALIAS or (child.aliased and child.kind == MAPPING)
            first = share or (Share((*path, step), node, key, child, owner is not node) if shared else None)
            self._visit(child, wanted[step], (*path, step), first)

    def _use(self, node: Node, user: Node, wanted: Any) -> None:
        self.users[node].append((user, wanted))
        for source in node.merged() if node.kind == MAPPING else ():
            self._use(source, user, wanted)

    def edits(self) -> list[list[Splice]]:
        """All sharing is undone first, so that no edit lands in a node that a copy then hides."""
        apart = [share for _, node, wanted, share in self.differing if share and not self._agreed(node, wanted)]
        if apart:
            return [self._unshare(share) for share in dict.fromkeys(apart)]
        edits = []
        for path, node, wanted, _ in self.differing:
            if node.kind == MAPPING and isinstance(wanted, dict):
                edits += self._entries(path, node, wanted)
            elif node.kind == SEQUENCE and isinstance(wanted, list):
                edits.append(self._items(node, wanted))
            else:
                edits.append(self._replace(path, node, wanted))
        return edits

    def _agreed(self, node: Node, wanted: Any) -> bool:
        """Whether all the node's users want its new value, or a mapping's new entries."""
        if node.kind != MAPPING or not isinstance(wanted, dict):
            return all(_same(other, wanted) for _, other in self.users[node])
        return all(
            _same(data.mapping_at(other).get(key, ABSENT), wanted[key])
            for key in wanted.keys() - node.value.keys()
            for user, other in self.users[node]
            if key not in user.value
        )

    def _entries(self, path: DataPath, node: Node, wanted: dict[Any, Any]) -> list[list[Splice]]:
        added = {key: value for key, value in wanted.items() if key not in node.value}
        if added:
            for key, value in added.items():
                if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
                    self.marks[ADDED, (*path, key)] = ""
            family = str(next(iter(added))).partition(".")[0]  # dotted flags stay together
            kin = [index for index, (key, _) in enumerate(node.pairs) if str(key.value).startswith(f"{family}.")]
            return [[self.layout.insert(node, kin[-1] + 1 if kin else len(node.pairs), added)]]
        # A merge cannot hide an entry, so it goes at its source; users that want it get it back next round.
        gone = {key: owner for key, (owner, _, _) in self.tree.entries(node).items() if key not in wanted}
        return [
            self.layout.remove(owner, [at for at, (key, _) in enumerate(owner.pairs) if gone.get(key.value) is owner])
            for owner in dict.fromkeys(gone.values())
        ]

    def _items(self, node: Node, wanted: list[Any]) -> list[Splice]:
        """Insert or remove the first run of items that brings the lengths closer."""
        from difflib import SequenceMatcher

        old = [repr(item) for item in node.value]
        new = [repr(item.old if isinstance(item, Edited) else item) for item in wanted]
        runs = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        _, start, end, new_start, new_end = next(
            run for run in runs if ((run[4] - run[3]) - (run[2] - run[1])) * (len(new) - len(old)) > 0
        )
        if len(new) > len(old):
            return [self.layout.insert(node, end, wanted[new_start + end - start : new_end])]
        return self.layout.remove(node, range(start + new_end - new_start, end))

    def _replace(self, path: DataPath, node: Node, wanted: Any) -> list[Splice]:
        old = self.tree.text[self.layout.content_start(node) : node.end]
        odd_spelling = (node.value is None or isinstance(node.value, bool)) and old != flow(node.value)
        if odd_spelling or (isinstance(wanted, dict | list) and not node.children):
            self.marks.setdefault((REPLACED, path), old)
        return self.layout.replace(node, wanted)

    def _unshare(self, share: Share) -> list[Splice]:
        path, parent, key, node, inherited = share
        if inherited:
            self.marks[ADDED, path] = ""
            return [self.layout.insert(parent, len(parent.pairs), {path[-1]: node.value})]
        if node.target.kind != MAPPING:
            self.marks.setdefault((REPLACED, path), self.tree.text[node.start : node.end])
            return [Splice(node.start, node.end, flow(node.value))]
        self.marks[WRAPPED, path] = ""
        if node.kind == ALIAS or node.style:
            return [Splice(node.start, node.start, "{<<: "), Splice(node.end, node.end, "}")]
        # An indent between the key's and its entries' leaves all their lines as they are.
        indent = self.layout.column(key.start) + 1
        if key is node or indent >= self.layout.column(node.children[0].start):
            raise _cannot(self.tree, self.tree.place(key.start))
        colon = self.tree.text.index(":", key.end) + 1
        return [Splice(colon, colon, f"{self.layout.newline}{' ' * indent}<<:")]


def _tidy(tree: Tree, marks: Marks) -> Iterator[list[Splice]]:
    """Undo the scaffolding that no longer changes the data."""
    layout = Layout(tree.text)
    undone: list[tuple[tuple[str, DataPath], list[Splice]]] = []
    for (kind, path), old in marks.items():
        found, outer = tree.find(path), tree.find(path[:-1])
        if not found or not outer:
            continue
        (key, node), parent = found, outer[1].target
        own = key in parent.children  # and not merged in from elsewhere
        if kind == REPLACED and own and _same(_value_of(tree, old + "\n" * (node.end < len(tree.text))), node.value):
            undone.append(((kind, path), [Splice(layout.content_start(node) - (not old), node.end, old)]))
        elif kind == WRAPPED and node.kind == MAPPING and [name.value for name, _ in node.pairs] == [MERGE]:
            merge, inner = node.children
            if node.style:
                undone.append(((kind, path), [Splice(node.start, inner.start), Splice(inner.end, node.end)]))
            else:
                undone.append(((kind, path), [Splice(tree.text.index(":", key.end) + 1, merge.end + 1)]))
        elif kind == ADDED and parent.kind == MAPPING and own:
            inherited = [source.value[path[-1]] for source in parent.merged() if path[-1] in source.value]
            if inherited and _same(inherited[-1], node.value):
                undone.append(((kind, path), layout.remove(parent, [parent.children.index(key) // 2])))
    made = set(_apart([edit for _, edit in undone]))
    for mark, edit in undone:
        if edit[0] in made:
            if mark[0] != ADDED:  # what it now inherits may have been added too
                del marks[mark]
            yield edit


def _value_of(tree: Tree, text: str) -> Any:
    if text.startswith("*"):
        return tree.anchors[name].value if (name := text[1:].strip()) in tree.anchors else ABSENT
    return data.get(Tree(f"key: {text}", tree.file).data, "key")
