"""The nodes of a parsed YAML file, and what merge keys (`<<`) mean for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

SCALAR = "scalar"
MAPPING = "mapping"
SEQUENCE = "sequence"
ALIAS = "alias"

MERGE = "<<"

QUOTES = ("'", '"')
BLOCK_SCALARS = ("|", ">")


class Node:
    """A scalar, mapping, sequence or alias, as it stands in the text.

    Attributes:
        kind: SCALAR, MAPPING, SEQUENCE or ALIAS.
        start, end: The node's span, which includes its anchor and tag.
        style: For a scalar, one of QUOTES or BLOCK_SCALARS, or empty if it is plain. For a collection, whether it is in
            flow style, which is the one with brackets.
        value: The data that the node stands for, with aliases and merges resolved.
        children: A sequence's items, a mapping's keys and values in turn, or an alias's target.
        aliased: Whether some alias points at this node.
    """

    __slots__ = ("aliased", "children", "end", "kind", "start", "style", "value")

    def __init__(self, kind: str, start: int, end: int, style: Any, value: Any, children: Any = ()) -> None:
        self.kind = kind
        self.start = start
        self.end = end
        self.style = style
        self.value = value
        self.children: Sequence[Node] = children
        self.aliased = False

    @property
    def target(self) -> Node:
        """The node that an alias points at. Any other node is its own target."""
        if self.kind == ALIAS:
            return self.children[0]
        return self

    @property
    def is_flow(self) -> bool:
        """Whether this is a collection in brackets."""
        return self.kind != SCALAR and bool(self.style)

    @property
    def is_merge_key(self) -> bool:
        """Whether this is a plain `<<`. In quotes, it is an ordinary key."""
        return self.value == MERGE and not self.style

    @property
    def key_nodes(self) -> Sequence[Node]:
        return self.children[::2]

    @property
    def value_nodes(self) -> Sequence[Node]:
        return self.children[1::2]

    @property
    def pairs(self) -> list[tuple[Node, Node]]:
        """A mapping's keys and values as they are written, merge keys and duplicates included."""
        return list(zip(self.key_nodes, self.value_nodes, strict=True))

    def merged(self) -> Iterator[Node]:
        """Yield the mappings that this one merges, weakest first."""
        for key, value in self.pairs:
            if not key.is_merge_key:
                continue
            if value.target.kind == SEQUENCE:
                for item in reversed(value.target.children):  # in `<<: [*a, *b]`, the first one wins
                    yield item.target
            else:
                yield value.target

    def entries(self) -> dict[Any, NodeEntry]:
        """Return the entry that is in force for each key of a mapping, whether it is written here or merged in."""
        entries: dict[Any, NodeEntry] = {}
        for source in self.merged():
            entries.update(source.entries())
        for key, value in self.pairs:
            if not key.is_merge_key:
                entries[key.value] = NodeEntry(self, key, value)
        return entries


class NodeEntry(NamedTuple):
    """An entry of a mapping, or an item of a sequence. An item is its own key."""

    owner: Node
    """The collection that spells the entry out. For a merged entry, that is the mapping which it comes from."""
    key: Node
    value: Node
