"""Spells values as YAML that PyYAML and ruamel.yaml read alike, and splices them into nodes."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import yaml

from synthaccept.text.splice import Edited, Splice, without
from synthaccept.text.yamltree import MAPPING, SCALAR, Node, scalar_value

BLOCK_SCALARS = ("|", ">")


def flow(value: Any, quote: str | None = None) -> str:
    """A value on one line. `quote` is the style to keep, if the value allows it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(flow(item, quote) for item in value) + "]"
    if not isinstance(value, str):
        return yaml.safe_dump(value).partition("\n")[0]
    if not quote and re.fullmatch(r"(--)?[A-Za-z_][\w./=-]*", value, re.ASCII) and scalar_value(str(value)) == value:
        return value
    if value.isprintable() and (quote == "'" or (quote != '"' and '"' in value)):
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=not value.isprintable())


def block(value: Mapping[Any, Any] | Sequence[Any], quote: str | None = None) -> list[str]:
    """The lines of a block mapping or sequence."""
    lines = []
    if isinstance(value, Mapping):
        for key, item in value.items():
            if item and (isinstance(item, dict) or (isinstance(item, list) and isinstance(item[0], dict))):
                lines += [f"{flow(key)}:", *(f"  {line}" for line in block(item))]
            else:
                lines.append(f"{flow(key)}: {flow(item, quote if _needs_quotes(item) else None)}")
    else:
        for item in value:
            first, *rest = block(item) if item and isinstance(item, dict) else [flow(item, quote)]
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return lines


def _needs_quotes(value: Any) -> bool:
    return isinstance(value, str) and '"' not in value and flow(value) != value


class Layout:
    """The splices that change one node of a text, in the style around it."""

    def __init__(self, text: str) -> None:
        self.text = text
        first = re.search(r"\r\n?|\n", text)
        self.newline = first[0] if first else "\n"

    def line_start(self, at: int) -> int:
        return self.text.rfind(self.newline[-1], 0, at) + 1

    def line_end(self, at: int) -> int:
        found = re.compile(r"[\r\n]").search(self.text, at)
        return found.start() if found else len(self.text)

    def _break_before(self, at: int) -> int | None:
        """Where the line before ends, if there is one and `at` is the first on its own."""
        line = self.line_start(at)
        if not line or self.text[line:at].strip():
            return None
        return line - (2 if self.text.endswith("\r\n", 0, line) else 1)

    def column(self, at: int) -> int:
        return at - self.line_start(at)

    def content_start(self, node: Node) -> int:
        """Past the node's anchor and tag."""
        found = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*").match(self.text, node.start, node.end)
        return found.end() if found else node.start

    def replace(self, node: Node, value: Any) -> list[Splice]:
        start = self.content_start(node)
        if isinstance(value, Edited) and node.kind == SCALAR and value.old == node.value:
            inner = self._inside_scalar(node, start, value)
            if inner is not None:
                return inner
        quote = node.style if node.kind == SCALAR and node.style not in BLOCK_SCALARS else None
        return [Splice(start, node.end, " " * (start == node.end) + flow(value, quote))]

    def _inside_scalar(self, node: Node, start: int, value: Edited) -> list[Splice] | None:
        end, style = node.end, node.style
        if style in BLOCK_SCALARS:
            start = self.line_end(start)
        elif style:
            start, end = start + 1, end - 1
        elif any(re.search(r": | #|\n", splice.text) for splice in value.splices):
            return None  # a plain scalar cannot hold these
        unit = {"'": r"''|\S", '"': r"\\(?:x..|u....|U........|[\s\S])|\S"}.get(style, r"\S")
        spans = [
            found.span()
            for found in re.compile(unit).finditer(self.text, start, end)
            if not (style == '"' and re.fullmatch(r"\\(?:[\sntrvfNLP_]|(?:x|u00)(?:20|0[9aAdD]))", found[0]))
        ]
        if len(spans) != sum(not char.isspace() for char in value.old):
            return None

        def quoted(new: str, _: int) -> str:
            if style == '"':
                return json.dumps(new)[1:-1]
            own_indent = len(value.old.lstrip("\n")) - len(value.old.lstrip("\n").lstrip(" "))
            newline = self.newline + " " * (self.column(spans[0][0]) - own_indent)
            return (new.replace("'", "''") if style == "'" else new).replace("\n", newline)

        return value.carried(spans, quoted)

    def _spans(self, node: Node) -> list[tuple[int, int]]:
        """Of each entry or item, with the dash of a block sequence."""
        if node.kind == MAPPING:
            return [(key.start, value.end) for key, value in node.pairs]
        return [
            (item.start if node.style else self.text.rindex("-", 0, item.start), item.end) for item in node.children
        ]

    def insert(self, node: Node, index: int, new: Any) -> Splice:
        """Put the entries or items of `new` before position `index` of a collection."""
        spans = self._spans(node)
        values = node.children[1::2] if node.kind == MAPPING else node.children
        styles = [value.style for value in values if value.kind == SCALAR and value.style in ("'", '"')]
        quote = styles[-1] if styles and (node.kind == MAPPING or len(styles) == len(values)) else None
        if node.style:
            text = flow(new, quote)[1:-1]
            if index:
                return Splice(spans[index - 1][1], spans[index - 1][1], f", {text}")
            at = spans[0][0] if spans else self.content_start(node) + 1
            return Splice(at, at, f"{text}, " if spans else text)
        newline = self.newline + " " * self.column(spans[0][0])
        text = newline.join(block(new, quote))
        # A line put right after a block scalar can change its final line breaks, so entries go before it.
        if node.kind == MAPPING and _ends_in_block_scalar(values[index - 1]):
            index -= 1
        end = self.line_end(spans[index - 1][1]) if index else self._break_before(spans[0][0])
        return Splice(spans[0][0], spans[0][0], text + newline) if end is None else Splice(end, end, newline + text)

    def remove(self, node: Node, dropped: Collection[int]) -> list[Splice]:
        spans = self._spans(node)
        if node.style:
            closing = self.text[spans[-1][1] : node.end - 1]
            comma = len(dropped) == len(spans) and closing.lstrip().startswith(",")
            return [Splice(spans[0][0], node.end - 1)] if comma else without(spans, dropped)
        if len(dropped) == len(spans):  # an empty block would be null
            head = len(self.text[: spans[0][0]].rstrip())
            start = spans[0][0] if "#" in self.text[self.line_start(head) : head] else head
            return [Splice(start, self.line_end(node.end), " {}" if node.kind == MAPPING else " []")]
        splices = []
        for start, end in (spans[index] for index in dropped):
            at = self._break_before(start)
            splices.append(Splice(start, spans[1][0]) if at is None else Splice(at, self.line_end(end)))
        return splices


def _ends_in_block_scalar(node: Node) -> bool:
    while node.children and node.target is node and not node.style:
        node = node.children[-1]
    return node.style in BLOCK_SCALARS
