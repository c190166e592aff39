"""InferenceX's `perf-changelog.yaml`, whose new entries start sweeps."""

from __future__ import annotations

import fnmatch
import json
import re
from collections.abc import Sequence
from typing import Any

from synthaccept.errors import Place, Refusal
from synthaccept.text.data import list_at, mapping_at
from synthaccept.text.yamlspelling import flow
from synthaccept.text.yamlstyle import Layout
from synthaccept.text.yamltree import Tree

FILE_NAME = "perf-changelog.yaml"
BARE_LINK = r"https?://[\w./-]+|XXX"
"""The links that need no quotes. XXX is InferenceX's placeholder for one."""


def is_changelog(content: Any) -> bool:
    return any("config-keys" in mapping_at(entry) for entry in list_at(content))


def named(tree: Tree, keys: Sequence[str]) -> set[str]:
    """Return those of the keys that some entry names, in full or with a `*`."""
    listed: set[str] = set()
    for entry in list_at(tree.data):
        listed.update(str(name) for name in list_at(entry, "config-keys"))

    named_keys = listed.intersection(keys)
    for name in listed:
        if "*" in name:
            named_keys.update(fnmatch.filter(keys, name))
    return named_keys


def appended(tree: Tree, keys: Sequence[str], description: str, link: str) -> str:
    """Return the changelog's text with one more entry. InferenceX rejects a change to any earlier byte."""
    newline = Layout(tree.text).newline
    text = tree.text + _gap(tree.text, newline) + newline.join(_entry_lines(keys, description, link)) + newline

    entry = {"config-keys": list(keys), "description": [description], "pr-link": link}
    try:
        reads_as_intended = Tree(text, tree.file).data == [*list_at(tree.data), entry]
    except Refusal:
        reads_as_intended = False
    if not reads_as_intended:
        raise Refusal("cannot append to this changelog", Place(tree.file, 1, 1), "it must be a block list, at column 1")
    return tree.bom + text


def _entry_lines(keys: Sequence[str], description: str, link: str) -> list[str]:
    if not re.fullmatch(BARE_LINK, link, re.ASCII):
        link = json.dumps(link)
    key_lines = [f"    - {flow(key)}" for key in keys]
    return ["- config-keys:", *key_lines, "  description:", f"    - {json.dumps(description)}", f"  pr-link: {link}"]


def _gap(text: str, newline: str) -> str:
    """Return the line breaks that end the text's last line, and leave one empty line after its last entry."""
    missing = 0
    if text.strip():
        trailing_space = text[len(text.rstrip()) :]
        missing = 2 - trailing_space.count(newline)
    if text and not text.endswith(newline):
        missing = max(missing, 1)
    return newline * missing
