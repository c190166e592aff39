"""Builds nodes from libyaml's events, and refuses text that is invalid or too big.

libyaml's own composer is not used, because it forgets where aliases stand, and overflows the C stack on deep nesting.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from synthaccept.errors import Refusal
from synthaccept.text.lines import LineIndex
from synthaccept.text.splice import Folded
from synthaccept.text.yamlnode import ALIAS, BLOCK_SCALARS, MAPPING, MERGE, SCALAR, SEQUENCE, Node
from synthaccept.text.yamlscalar import scalar_value

MAX_DEPTH = 64
MAX_NODES = 1_000_000
CHARACTERS_PER_NODE = 64
"""A long string counts as several nodes, or else its aliases could fill the memory."""

EVENTS_PER_BATCH = 1000
QUOTED_CHARACTERS = 40
"""How much of a bad scalar a refusal shows."""

LOOKALIKE_SPACES = {"\t": "a tab", "\xa0": "a no-break space"}


class _Extent(NamedTuple):
    """What an anchored node adds to the file at each of its aliases."""

    nodes: int
    depth: int


class _OpenCollection:
    """A collection whose end has not been read yet, with the parser's state from before its start."""

    __slots__ = ("deepest_before", "nodes_before", "siblings", "start_event")

    def __init__(self, start_event: Any, siblings: list[Node], nodes_before: int, deepest_before: int) -> None:
        self.start_event = start_event
        self.siblings = siblings
        self.nodes_before = nodes_before
        self.deepest_before = deepest_before


class YamlParser:
    """Parses one text, once. The limits apply to the data as it would be with every alias written out."""

    def __init__(self, text: str, lines: LineIndex) -> None:
        self.anchors: dict[str, Node] = {}
        self.duplicates: list[Node] = []

        self._text = text
        self._lines = lines
        self._extents: dict[str, _Extent] = {}
        self._open: list[_OpenCollection] = []
        self._node_count = 0
        # These two describe the innermost open collection. When none is open, the children are the documents.
        self._children: list[Node] = []
        self._deepest = 0

    def parse(self) -> list[Node]:
        """Return the root of each document, and fill in `anchors` and `duplicates`."""
        try:
            if len(self._text) > MAX_NODES:
                self._refuse_early_if_too_many_nodes()
            return self._build_documents()
        except yaml.MarkedYAMLError as error:
            raise self._syntax_refusal(error) from error
        except yaml.reader.ReaderError as error:
            text_before = self._text.encode()[: error.position].decode(errors="ignore")  # the position is in bytes
            raise self._invalid(error.reason, len(text_before)) from error

    def _events(self) -> Iterator[Any]:
        return iter(yaml.CSafeLoader(self._text).get_event, None)

    def _refuse_early_if_too_many_nodes(self) -> None:
        """Count the nodes without building them, which is several times quicker."""
        events = self._events()
        nodes = 0
        depth = 0
        while depth <= MAX_DEPTH:
            counts = Counter(map(type, itertools.islice(events, EVENTS_PER_BATCH)))
            if not counts:
                return

            opened = counts[yaml.MappingStartEvent] + counts[yaml.SequenceStartEvent]
            closed = counts[yaml.MappingEndEvent] + counts[yaml.SequenceEndEvent]
            depth += opened - closed
            nodes += opened + counts[yaml.ScalarEvent] + counts[yaml.AliasEvent]
            if nodes > MAX_NODES:
                raise self._too_many_nodes(0)

    def _build_documents(self) -> list[Node]:
        for event in self._events():
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._add_scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._start_collection(event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end_collection(event)
            elif kind is yaml.AliasEvent:
                self._add_alias(event)

            if self._node_count > MAX_NODES:
                raise self._too_many_nodes(event.start_mark.index)
            if self._deepest > MAX_DEPTH:
                raise self._too_deep(event.start_mark.index)
        return self._children

    def _add_scalar(self, event: Any) -> None:
        # Most events are scalars, and a further call for each of them would slow `check` down.
        start_mark = event.start_mark
        end_mark = event.end_mark
        start = start_mark.index
        end = end_mark.index
        style = event.style
        value = event.value
        weight = 1 + len(value) // CHARACTERS_PER_NODE

        if style == '"' and "\0" in value:
            raise self._invalid("a string holds the character NUL, which no path or argument can", start)
        if event.tag or not style:
            try:
                value = scalar_value(value, event.tag)
            except (ValueError, KeyError, IndexError, AttributeError, OverflowError) as error:
                problem = f"{value[:QUOTED_CHARACTERS]!r} is not a value of the type that it looks like"
                raise self._invalid(problem, start) from error

        if start_mark.line != end_mark.line and style != "|" and isinstance(value, str):
            value = Folded(value)
        if style in BLOCK_SCALARS:  # libyaml's span includes the blank lines that follow
            end = start + len(self._text[start:end].rstrip())

        node = Node(SCALAR, start, end, style, value)
        self._children.append(node)
        self._node_count += weight
        if event.anchor:
            self._define_anchor(event.anchor, node, _Extent(weight, depth=0))

    def _start_collection(self, event: Any) -> None:
        self._open.append(_OpenCollection(event, self._children, self._node_count, self._deepest))
        self._children = []
        self._node_count += 1
        self._deepest = len(self._open)
        if event.anchor:  # from here on, the name no longer means an earlier node
            self.anchors.pop(event.anchor, None)

    def _end_collection(self, end_event: Any) -> None:
        collection = self._open.pop()
        node = self._collection_node(collection.start_event, end_event, self._children)

        anchor = collection.start_event.anchor
        if anchor:
            nodes = self._node_count - collection.nodes_before
            depth = self._deepest - len(self._open)
            self._define_anchor(anchor, node, _Extent(nodes, depth))

        self._children = collection.siblings
        self._children.append(node)
        self._deepest = max(self._deepest, collection.deepest_before)

    def _collection_node(self, start_event: Any, end_event: Any, children: list[Node]) -> Node:
        start = start_event.start_mark.index
        is_flow = start_event.flow_style
        end = end_event.end_mark.index if is_flow else children[-1].end
        values = [child.value for child in children]
        if type(start_event) is yaml.SequenceStartEvent:
            return Node(SEQUENCE, start, end, is_flow, values, children)

        try:
            entries = dict(zip(values[::2], values[1::2], strict=True))
        except TypeError as error:
            raise self._invalid("a key is itself a mapping or a list", start) from error

        mapping = Node(MAPPING, start, end, is_flow, entries, children)
        if len(entries) < len(children) // 2:
            self.duplicates += _overridden_keys(mapping)
        if MERGE in entries:
            mapping.value = self._merged_value(mapping)
        return mapping

    def _merged_value(self, mapping: Node) -> dict[Any, Any]:
        """Return the data of a mapping that has a merge key. Its own entries win over the merged ones."""
        entries = {}
        for source in mapping.merged():
            if source.kind != MAPPING:
                raise self._invalid("`<<` can only merge mappings", mapping.start)
            entries.update(source.value)

        for key, value in mapping.pairs:
            if not key.is_merge_key:
                entries[key.value] = value.value
        return entries

    def _define_anchor(self, name: str, node: Node, extent: _Extent) -> None:
        self.anchors[name] = node
        self._extents[name] = extent

    def _add_alias(self, event: Any) -> None:
        start = event.start_mark.index
        target = self.anchors.get(event.anchor)
        if target is None:
            raise self._unknown_alias(event.anchor, start)

        target.aliased = True
        self._children.append(Node(ALIAS, start, event.end_mark.index, None, target.value, [target]))

        extent = self._extents[event.anchor]
        self._node_count += extent.nodes
        self._deepest = max(self._deepest, len(self._open) + extent.depth)

    def _unknown_alias(self, name: str, offset: int) -> Refusal:
        for collection in self._open:
            if collection.start_event.anchor == name:
                return self._invalid(f"the alias *{name} is inside its own anchor, which makes a cycle", offset)
        return self._invalid(f"the alias *{name} has no anchor", offset)

    def _syntax_refusal(self, error: yaml.MarkedYAMLError) -> Refusal:
        problem = " ".join(part for part in (error.problem, error.context) if part)
        offset = error.problem_mark.index if error.problem_mark else 0
        if "nesting depth" in problem:  # newer libyaml meets its own limit while looking ahead
            return self._too_deep(offset)
        return self._invalid(problem, offset)

    def _invalid(self, problem: str, offset: int) -> Refusal:
        """Return the refusal of invalid YAML. It points out a lookalike space on this line or the one before."""
        cause = f"not valid YAML: {problem}"
        place = self._lines.place(offset)

        previous_line = max(place.line - 1, 1)
        nearby_text = self._text[self._lines.start_of(previous_line) : offset + 1]
        for char, name in LOOKALIKE_SPACES.items():
            if char in nearby_text:
                return Refusal(cause, place, f"there is {name} just before; use plain spaces")
        return Refusal(cause, place, "mend the syntax there")

    def _too_many_nodes(self, offset: int) -> Refusal:
        return self._above_limit(f"{MAX_NODES:,} nodes after aliases", offset)

    def _too_deep(self, offset: int) -> Refusal:
        return self._above_limit(f"nesting {MAX_DEPTH} deep", offset)

    def _above_limit(self, limit: str, offset: int) -> Refusal:
        return Refusal(f"the file is above the limit of {limit}", self._lines.place(offset), "split it")


def _overridden_keys(mapping: Node) -> list[Node]:
    """Return the keys that the mapping repeats further down, and which therefore have no effect."""
    last_with_value = {key.value: key for key in mapping.key_nodes}
    return [key for key in mapping.key_nodes if last_with_value[key.value] is not key]
