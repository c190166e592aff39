"""The comment at the top of an injected file: what was forced, from which source, and what `strip` must put back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from synthaccept.errors import Refusal
from synthaccept.text import splice
from synthaccept.text.yamledit import Marks
from synthaccept.text.yamlstyle import Layout
from synthaccept.text.yamltree import Tree

LINE = r"(?:^|(?<=\r))([ \t]*)# synthaccept: (forced|added|wrapped|replaced|zipped) ([^\r\n]*)(?:\r\n?|\n|\Z)"


class Forced(NamedTuple):
    length: float
    source: str
    overwritten: dict[str, Any] | None
    """None if the worker was already forced by hand, so that its real settings are unknown."""


def _body(text: str) -> int:
    """Where the file's opening comments end."""
    found = re.search(r"(?:^|(?<=\r))[ \t]*[^#\s]", text, re.MULTILINE)
    return found.start() if found else len(text)


def _lines(text: str) -> Iterator[re.Match[str]]:
    """Further down, an indented one may be part of a string."""
    if "# synthaccept: " in text:
        body = _body(text)
        yield from (line for line in re.finditer(LINE, text, re.MULTILINE) if not line[1] or line.start() < body)


def read(tree: Tree) -> tuple[dict[str, Forced], Marks]:
    forced: dict[str, Forced] = {}
    marks: Marks = {}
    for line in _lines(tree.text):
        try:
            fields = json.loads(line[3])
            if line[2] == "forced":
                was = None if fields.get("was", {}) is None else dict(fields.get("was", {}))
                forced |= dict.fromkeys(fields["workers"], Forced(float(fields["al"]), str(fields["source"]), was))
            else:
                marks[line[2], tuple(fields["path"])] = str(fields.get("was", ""))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            way_out = "restore the line, or delete it and put back by hand any setting that it recorded"
            raise Refusal("synthaccept's comment is damaged", tree.place(line.start()), way_out) from error
    return forced, marks


def write(text: str, forced: dict[str, Forced], marks: Marks) -> str:
    """Put the comment after the file's own opening comments, in place of the earlier one."""
    groups: dict[str, list[str]] = {}
    for worker, (length, source, was) in forced.items():
        fields = {"al": length, "source": source} | ({} if was == {} else {"was": was})
        groups.setdefault(json.dumps(fields, default=str), []).append(worker)
    lines = [("forced", {"workers": workers, **json.loads(fields)}) for fields, workers in groups.items()]
    for (kind, path), old in marks.items() if forced else ():
        lines.append((kind, {"path": path} | ({"was": old} if old else {})))
    newline = Layout(text).newline
    comment = "".join(f"# synthaccept: {kind} {json.dumps(fields, default=str)}{newline}" for kind, fields in lines)
    text = splice.apply(text, (splice.Splice(*line.span()) for line in _lines(text)))
    at = _body(text)
    return text[:at] + comment + text[at:]
