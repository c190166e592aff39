"""Copies the text of a master config's key, so that its twin starts with the same comments and layout."""

from __future__ import annotations

import re
from collections.abc import Iterator

from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.master import TWIN_SUFFIX
from synthaccept.text import splice
from synthaccept.text.splice import Splice
from synthaccept.text.yamlnode import ALIAS, Node
from synthaccept.text.yamlspelling import flow
from synthaccept.text.yamlstyle import Layout
from synthaccept.text.yamltree import Tree

ANCHOR = r"&[\w-]+ ?"


def with_key_copied(tree: Tree, key: str) -> Tree:
    """Return the tree with a copy of a key under its twin's name: in place of the old twin, or right after the key."""
    layout = Layout(tree.text)
    twin_key = key + TWIN_SUFFIX
    entries = tree.entries(tree.root)
    key_node = entries[key].key
    value_node = entries[key].value
    entry_end = layout.line_end(value_node.end)

    # The copy loses its anchors, so that aliases further down still mean the original.
    removals = set()
    for anchor in _anchors(value_node, tree.text):
        removals.add(Splice(anchor.start() - key_node.end, anchor.end() - key_node.end))
    copy = flow(twin_key) + splice.apply(tree.text[key_node.end : entry_end], removals)

    if twin_key in entries:
        old_twin = entries[twin_key]
        edit = Splice(old_twin.key.start, layout.line_end(old_twin.value.end), copy)
    else:
        indent = " " * layout.column(key_node.start)
        edit = Splice(entry_end, entry_end, layout.newline * 2 + indent + copy)

    try:
        return Tree(tree.bom + splice.apply(tree.text, [edit]), tree.file)
    except Refusal as error:
        way_out = "write the master config as a block mapping, and keep anchors out of the twin"
        raise Refusal("cannot write the twin beside this key", tree.place(key_node.start), way_out) from error


def _anchors(node: Node, text: str) -> Iterator[re.Match[str]]:
    """Yield each anchor that is written on a node or within it."""
    anchor = re.compile(ANCHOR).match(text, node.start)
    if anchor:
        yield anchor
    if node.kind != ALIAS:
        for child in node.children:
            yield from _anchors(child, text)
