"""YAML 1.1 as PyYAML reads it, with the position of every node.

The tree is built from libyaml's events. Its own composer forgets where aliases stand, and overflows the C stack on
deep nesting.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from synthaccept.errors import Place, Refusal
from synthaccept.text.data import DataPath
from synthaccept.text.splice import Folded

MAX_DEPTH = 64
MAX_NODES = 1_000_000
NODE_CHARACTERS = 64
"""A long string counts as several nodes, or else its aliases could fill the memory."""
BOM = "\ufeff"
SCALAR, MAPPING, SEQUENCE, ALIAS = "scalar", "mapping", "sequence", "alias"
MERGE = "<<"


class Node:
    """`children` holds a sequence's items, a mapping's keys and values in turn, or an alias's target."""

    __slots__ = ("aliased", "children", "end", "kind", "start", "style", "value")

    def __init__(self, kind: str, start: int, end: int, style: Any, value: Any, children: Any = ()) -> None:
        self.kind, self.start, self.end, self.value = kind, start, end, value
        self.style = style  # a scalar's quote or block indicator; whether a collection is in flow style
        self.children: Sequence[Node] = children
        self.aliased = False

    @property
    def target(self) -> Node:
        return self.children[0] if self.kind == ALIAS else self

    @property
    def pairs(self) -> list[tuple[Node, Node]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def merged(self) -> Iterator[Node]:
        """The mappings that this one merges, weakest first."""
        for key, value in self.pairs:
            if key.value == MERGE and not key.style:
                many = value.target.kind == SEQUENCE
                yield from (node.target for node in (reversed(value.target.children) if many else [value]))

    def entries(self) -> dict[Any, tuple[Node, Node, Node]]:
        """For each key in force: the mapping that spells it out, the key, and the value."""
        found = {key: entry for source in self.merged() for key, entry in source.entries().items()}
        return found | {key.value: (self, key, value) for key, value in self.pairs if key.value != MERGE or key.style}


class Tree:
    """A parsed file. With several documents, the root is a sequence of them."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text[len(self.bom) :]  # libyaml's positions do not count the mark
        self.anchors: dict[str, Node] = {}
        self.duplicates: list[Node] = []
        self._entries: dict[Node, dict[Any, tuple[Node, Node, Node]]] = {}
        documents = self._parse()
        self.several = len(documents) != 1
        self.root = (
            Node(SEQUENCE, 0, 0, False, [d.value for d in documents], documents) if self.several else documents[0]
        )
        self.data = self.root.value

    @property
    def source(self) -> str:
        """The text as the file holds it."""
        return self.bom + self.text

    def find(self, path: DataPath) -> tuple[Node, Node] | None:
        """The key and the value at a path. A sequence's item stands for both."""
        key = node = self.root
        for step in path:
            node = node.target
            if node.kind == MAPPING and step in node.value:
                _, key, node = self.entries(node)[step]
            elif node.kind == SEQUENCE and isinstance(step, int) and step < len(node.children):
                key = node = node.children[step]
            else:
                return None
        return key, node

    def entries(self, mapping: Node) -> dict[Any, tuple[Node, Node, Node]]:
        if mapping not in self._entries:
            self._entries[mapping] = mapping.entries()
        return self._entries[mapping]

    def locate(self, path: DataPath) -> Place:
        """Where a path leads, or as near as it gets. A last step into a string is looked for in its text."""
        length, (key, node) = next((n, found) for n in range(len(path), -1, -1) if (found := self.find(path[:n])))
        if length < len(path) and node.target.kind == SCALAR:
            inside = self.text.find(str(path[length]), node.target.start, node.target.end)
            return self.place(inside if inside >= 0 else key.start)
        return self.place(key.start)

    def place(self, offset: int) -> Place:
        line = bisect.bisect_right(self._line_starts, offset)
        return Place(self.file, line, offset - self._line_starts[line - 1] + 1)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]

    def not_one_document(self) -> Refusal:
        cause = f"the file holds {len(self.data)} YAML documents, but its program reads one"
        return Refusal(cause, self.place(self.root.children[0].end), "remove the `---` line that follows")

    def _invalid(self, problem: object, offset: int) -> Refusal:
        place = self.place(offset)
        nearby = self.text[self._line_starts[max(place.line - 2, 0)] : offset + 1]
        unseen = [name for char, name in (("\t", "a tab"), ("\xa0", "a no-break space")) if char in nearby]
        way_out = f"there is {unseen[0]} just before; use plain spaces" if unseen else "mend the syntax there"
        return Refusal(f"not valid YAML: {problem}", place, way_out)

    def _above(self, limit: str, offset: int) -> Refusal:
        return Refusal(f"the file is above the limit of {limit}", self.place(offset), "split it")

    def _parse(self) -> list[Node]:
        try:
            if len(self.text) > MAX_NODES:
                self._count_nodes()
            return self._build(iter(yaml.CSafeLoader(self.text).get_event, None))
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.problem, error.context)))
            offset = error.problem_mark.index if error.problem_mark else 0
            if "nesting depth" in problem:  # newer libyaml meets its own limit while looking ahead
                raise self._above(f"nesting {MAX_DEPTH} deep", offset) from error
            raise self._invalid(problem, offset) from error
        except yaml.reader.ReaderError as error:
            raise self._invalid(
                error.reason, len(self.text.encode()[: error.position].decode(errors="ignore"))
            ) from error

    def _count_nodes(self) -> None:
        """Counting is several times quicker than building, so a file above the limit is refused soon."""
        events, nodes, depth = iter(yaml.CSafeLoader(self.text).get_event, None), 0, 0
        while depth <= MAX_DEPTH and (kinds := Counter(map(type, itertools.islice(events, 1000)))):
            opened = kinds[yaml.MappingStartEvent] + kinds[yaml.SequenceStartEvent]
            depth += opened - kinds[yaml.MappingEndEvent] - kinds[yaml.SequenceEndEvent]
            nodes += opened + kinds[yaml.ScalarEvent] + kinds[yaml.AliasEvent]
            if nodes > MAX_NODES:
                raise self._above(f"{MAX_NODES:,} nodes after aliases", 0)

    def _build(self, events: Iterator[Any]) -> list[Node]:
        children: list[Node] = []
        stack: list[tuple[Any, list[Node], int, int]] = []
        extents: dict[Node, tuple[int, int]] = {}  # of each anchored node: its nodes and its depth, after aliases
        count = deepest = 0
        for event in events:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                count += (weight := 1 + len(event.value) // NODE_CHARACTERS)
                node = self._scalar(event)
                if event.anchor:
                    self.anchors[event.anchor], extents[node] = node, (weight, 0)
                children.append(node)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append((event, children, count, deepest))
                children, count, deepest = [], count + 1, len(stack)
                self.anchors.pop(event.anchor, None)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                opening, siblings, before, outer = stack.pop()
                node = self._collection(opening, event, children)
                if opening.anchor:
                    self.anchors[opening.anchor], extents[node] = node, (count - before, deepest - len(stack))
                siblings.append(node)
                children, deepest = siblings, max(deepest, outer)
            elif kind is yaml.AliasEvent:
                target = self.anchors.get(event.anchor)
                if target is None:
                    cycle = any(opening.anchor == event.anchor for opening, *_ in stack)
                    problem = "is inside its own anchor, which makes a cycle" if cycle else "has no anchor"
                    raise self._invalid(f"the alias *{event.anchor} {problem}", event.start_mark.index)
                target.aliased = True
                count, deepest = count + extents[target][0], max(deepest, len(stack) + extents[target][1])
                children.append(Node(ALIAS, event.start_mark.index, event.end_mark.index, None, target.value, [target]))
            if count > MAX_NODES or deepest > MAX_DEPTH:
                limit = f"{MAX_NODES:,} nodes after aliases" if count > MAX_NODES else f"nesting {MAX_DEPTH} deep"
                raise self._above(limit, event.start_mark.index)
        return children

    def _scalar(self, event: Any) -> Node:
        start, end, style, value = event.start_mark.index, event.end_mark.index, event.style, event.value
        if style == '"' and "\0" in value:
            raise self._invalid("a string holds the character NUL, which no path or argument can", start)
        if event.tag or not style:
            try:
                value = scalar_value(value, event.tag)
            except (ValueError, KeyError, IndexError, AttributeError, OverflowError) as error:
                raise self._invalid(f"{value[:40]!r} is not a value of the type that it looks like", start) from error
        if event.start_mark.line != event.end_mark.line and style != "|" and isinstance(value, str):
            value = Folded(value)
        if style in ("|", ">"):
            end = start + len(self.text[start:end].rstrip())
        return Node(SCALAR, start, end, style, value)

    def _collection(self, opening: Any, closing: Any, children: list[Node]) -> Node:
        start, flow = opening.start_mark.index, opening.flow_style
        end = closing.end_mark.index if flow else children[-1].end
        if type(opening) is yaml.SequenceStartEvent:
            return Node(SEQUENCE, start, end, flow, [child.value for child in children], children)
        values = iter([child.value for child in children])
        try:
            node = Node(MAPPING, start, end, flow, dict(zip(values, values, strict=True)), children)
        except TypeError as error:
            raise self._invalid("a key is itself a mapping or a list", start) from error
        if 2 * len(node.value) < len(children):
            last = {key.value: key for key in children[::2]}
            self.duplicates += [key for key in children[::2] if last[key.value] is not key]
        if MERGE in node.value:
            if any(source.kind != MAPPING for source in node.merged()):
                raise self._invalid("`<<` can only merge mappings", start)
            own = {key.value: value.value for key, value in node.pairs if key.value != MERGE or key.style}
            node.value = {key: value for source in node.merged() for key, value in source.value.items()} | own
        return node


_LOADER = yaml.SafeLoader("")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float", "timestamp")}


@functools.lru_cache(maxsize=8192)
def scalar_value(text: str, tag: str | None = None) -> Any:
    """What an unquoted or tagged scalar means. Other tools' tags leave it as text."""
    if not tag and len(text) < 1000:
        tag = _LOADER.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return _LOADER.yaml_constructors[tag](_LOADER, yaml.ScalarNode(tag, text)) if tag in _TYPED else text
