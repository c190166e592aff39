"""YAML 1.1 as PyYAML reads it, with the position of every node."""

from __future__ import annotations

import bisect
import re
from typing import Any, NamedTuple

from synthaccept.errors import Place, Refusal
from synthaccept.text.data import DataPath
from synthaccept.text.textfile import TextFile
from synthaccept.text.yamlnode import MAPPING, SCALAR, SEQUENCE, Node, NodeEntry
from synthaccept.text.yamlparser import YamlParser


class NodePair(NamedTuple):
    """The nodes at the end of a path. A sequence's item is its own key, and so is the root."""

    key: Node
    value: Node


class Tree(TextFile):
    """A parsed file.

    Attributes:
        is_stream: Whether the file holds any number of documents other than one.
        root: The node of the one document, or else a sequence of all the documents.
        data: The value of the root.
        anchors: The last node that was given each anchor name.
        duplicates: The keys that have no effect, because their mapping repeats them further down.
    """

    def __init__(self, text: str, file: str) -> None:
        super().__init__(text, file)
        self._entries: dict[Node, dict[Any, NodeEntry]] = {}
        self._word_offsets: dict[tuple[Node, str], dict[int, int]] = {}

        parser = YamlParser(self.text, self._lines)
        documents = parser.parse()
        self.anchors = parser.anchors
        self.duplicates = parser.duplicates

        self.is_stream = len(documents) != 1
        if self.is_stream:
            values = [document.value for document in documents]
            self.root = Node(SEQUENCE, start=0, end=0, style=False, value=values, children=documents)
        else:
            self.root = documents[0]
        self.data = self.root.value

    def find(self, path: DataPath) -> NodePair | None:
        """Return the key and the value at a path, or None if the path leads nowhere."""
        key = self.root
        value = self.root
        for step in path:
            parent = value.target
            if parent.kind == MAPPING and step in parent.value:
                entry = self.entries(parent)[step]
                key = entry.key
                value = entry.value
            elif parent.kind == SEQUENCE and isinstance(step, int) and step < len(parent.children):
                value = parent.children[step]
                key = value
            else:
                return None
        return NodePair(key, value)

    def entries(self, mapping: Node) -> dict[Any, NodeEntry]:
        """Return `mapping.entries()`, which is worked out only once for each mapping."""
        if mapping not in self._entries:
            self._entries[mapping] = mapping.entries()
        return self._entries[mapping]

    def anchor_holders(self) -> list[Any]:
        """Return the top-level keys whose values are, or hold, an anchored node."""
        starts = sorted(node.start for node in self.anchors.values())
        keys = []
        for key, entry in self.entries(self.root).items():
            if bisect.bisect_left(starts, entry.value.start) < bisect.bisect_left(starts, entry.value.end):
                keys.append(key)
        return keys

    def locate(self, path: DataPath) -> Place:
        """Return the place of the key at a path, or of the last key on the way that exists.

        If the path goes on into a scalar, such as a string of JSON, its next step is looked for in the scalar's text.
        """
        steps_taken = len(path)
        while (nearest := self.find(path[:steps_taken])) is None:
            steps_taken -= 1

        node = nearest.value.target
        if steps_taken < len(path) and node.kind == SCALAR:
            offset = self.text.find(str(path[steps_taken]), node.start, node.end)
            if offset >= 0:
                return self.place(offset)
        return self.place(nearest.key.start)

    def locate_within(self, path: DataPath, offset: int) -> Place:
        """Return the place of the word that starts at an offset of the string at a path.

        The file may spell the string with other quotes and line breaks, so the word is found by counting its repeats.
        """
        entry = self.find(path)
        if entry is None:
            return self.locate(path)

        node = entry.value.target
        word = re.compile(r"[\w-]+").search(str(node.value), offset)
        if word is None:
            return self.place(node.start)

        if (node, word[0]) not in self._word_offsets:
            pattern = re.compile(re.escape(word[0]))
            in_value = [repeat.start() for repeat in pattern.finditer(str(node.value))]
            in_file = [repeat.start() for repeat in pattern.finditer(self.text, node.start, node.end)]
            self._word_offsets[node, word[0]] = dict(zip(in_value, in_file, strict=False))
        return self.place(self._word_offsets[node, word[0]].get(word.start(), node.start))

    def not_one_document(self) -> Refusal:
        """Return the refusal for a file of several documents whose program reads only one."""
        cause = f"the file holds {len(self.data)} YAML documents, but its program reads one"
        first_document = self.root.children[0]
        return Refusal(cause, self.place(first_document.end), "remove the `---` line that follows")
