"""InferenceX's `perf-changelog.yaml`, whose new entries start sweeps."""

from __future__ import annotations

import fnmatch
import json
import re
from collections.abc import Sequence

from synthaccept.errors import Place, Refusal
from synthaccept.text.data import list_at
from synthaccept.text.yamlstyle import Layout, flow
from synthaccept.text.yamltree import Tree


def named(tree: Tree, keys: Sequence[str]) -> set[str]:
    """Those of the keys that some entry names."""
    patterns = {str(pattern) for entry in list_at(tree.data) for pattern in list_at(entry, "config-keys")}
    wild = [pattern for pattern in patterns if "*" in pattern]
    return {key for key in keys if key in patterns or any(fnmatch.fnmatchcase(key, pattern) for pattern in wild)}


def appended(tree: Tree, keys: Sequence[str], description: str, link: str) -> str:
    """The text with one more entry, after one empty line. Earlier bytes must not change."""
    quoted_link = link if re.fullmatch(r"https?://[\w./-]+|XXX", link, re.ASCII) else json.dumps(link)
    lines = ["- config-keys:", *(f"    - {flow(key)}" for key in keys)]
    lines += ["  description:", f"    - {json.dumps(description)}", f"  pr-link: {quoted_link}", ""]
    newline = Layout(tree.text).newline
    missing = 2 - tree.text[len(tree.text.rstrip()) :].count(newline) if tree.text.strip() else 0
    text = tree.text + newline * max(missing, bool(tree.text) and not tree.text.endswith(newline)) + newline.join(lines)
    entry = {"config-keys": list(keys), "description": [description], "pr-link": link}
    cannot = Refusal("cannot append to this changelog", Place(tree.file, 1, 1), "it must be a block list, at column 1")
    try:
        if Tree(text, tree.file).data != [*list_at(tree.data), entry]:
            raise cannot
    except Refusal as error:
        raise cannot from error
    return tree.bom + text
