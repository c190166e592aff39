"""Works out the splices that change one node of a YAML text, in the style of the text around it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from synthaccept.text.lines import LINE_BREAK
from synthaccept.text.splice import Edited, Span, Splice, insertion, without
from synthaccept.text.yamlnode import ALIAS, BLOCK_SCALARS, MAPPING, QUOTES, SCALAR, Node
from synthaccept.text.yamlscalar import visible_character_spans
from synthaccept.text.yamlspelling import block, flow

ANCHORS_AND_TAGS = r"(?:[&!]\S*\s+(?:#.*\s+)*)*"
"""Any number of `&anchor` and `!tag`, each with the white space and comments after it."""

NOT_IN_PLAIN_SCALAR = r": | #|\n"
"""What a scalar cannot hold without quotes."""


class Layout:
    """The lines, indents and quotes of a text, and the splices that change its nodes in keeping with them."""

    def __init__(self, text: str) -> None:
        self.text = text
        first_break = re.search(LINE_BREAK, text)
        self.newline = first_break.group() if first_break else "\n"

    def line_start(self, at: int) -> int:
        """Return the offset of the first character of the line that holds an offset."""
        return self.text.rfind(self.newline[-1], 0, at) + 1

    def line_end(self, at: int) -> int:
        """Return the offset of the next line break, or the end of the text if there is none."""
        line_break = re.compile(LINE_BREAK).search(self.text, at)
        if line_break is None:
            return len(self.text)
        return line_break.start()

    def column(self, at: int) -> int:
        """Return the column of an offset, counted from 0."""
        return at - self.line_start(at)

    def content_start(self, node: Node) -> int:
        """Return the offset of a node's content, which comes after its anchor and tag."""
        prefix = re.compile(ANCHORS_AND_TAGS).match(self.text, node.start, node.end)
        if prefix is None:
            return node.start
        return prefix.end()

    def _break_before(self, at: int) -> int | None:
        """Return where the previous line ends. Return None on the first line, or if `at` is not first on its line."""
        line_start = self.line_start(at)
        if line_start == 0 or self.text[line_start:at].strip():
            return None
        if self.text.endswith("\r\n", 0, line_start):
            return line_start - 2
        return line_start - 1

    def _entry_spans(self, collection: Node) -> list[Span]:
        """Return the span of each entry or item. In a block sequence, it includes the item's dash."""
        if collection.kind == MAPPING:
            return [Span(key.start, value.end) for key, value in collection.pairs]

        spans = []
        for item in collection.children:
            start = item.start
            if not collection.is_flow:
                start = self.text.rindex("-", 0, item.start)
            spans.append(Span(start, item.end))
        return spans

    def replace(self, node: Node, value: Any) -> list[Splice]:
        """Return the splices that give a node a new value. Its anchor, tag and kind of quote stay."""
        if isinstance(value, Edited) and node.kind == SCALAR and value.old == node.value:
            splices = self._edit_inside_scalar(node, value)
            if splices is not None:
                return splices

        quote = node.style if node.style in QUOTES else None
        new_text = flow(value, quote)
        start = self.content_start(node)
        if start == node.end:  # an empty value stands right after its colon
            new_text = " " + new_text
        return [Splice(start, node.end, new_text)]

    def _edit_inside_scalar(self, scalar: Node, value: Edited) -> list[Splice] | None:
        """Return the splices that change only the edited parts of a string, or None if it must be written anew."""
        if not scalar.style:
            for splice in value.splices:
                if re.search(NOT_IN_PLAIN_SCALAR, splice.text):
                    return None

        spans = visible_character_spans(self.text, self._scalar_body(scalar), scalar.style)
        visible_characters = "".join(value.old.split())
        if len(spans) != len(visible_characters):
            return None

        def escaped(new_text: str, _offset: int) -> str:
            if scalar.style == '"':
                return json.dumps(new_text)[1:-1]
            if scalar.style == "'":
                new_text = new_text.replace("'", "''")
            # The first line's indent is partly YAML's and partly the string's own. New lines need YAML's part.
            indent = self.column(spans[0].start) - _first_line_indent(value.old)
            return new_text.replace("\n", self.newline + " " * indent)

        return value.carried(spans, escaped)

    def _scalar_body(self, scalar: Node) -> Span:
        """Return the span of a scalar without its quotes, or without the header line of a block scalar."""
        start = self.content_start(scalar)
        if scalar.style in BLOCK_SCALARS:
            return Span(self.line_end(start), scalar.end)
        if scalar.style in QUOTES:
            return Span(start + 1, scalar.end - 1)
        return Span(start, scalar.end)

    def insert(self, node: Node, index: int, new: Any) -> Splice:
        """Return the splice that puts the entries or items of `new` before position `index` of a collection."""
        if node.is_flow:
            return self._insert_in_flow(node, index, new)
        return self._insert_in_block(node, index, new)

    def _insert_in_flow(self, collection: Node, index: int, new: Any) -> Splice:
        spans = self._entry_spans(collection)
        in_brackets = flow(new, _customary_quote(collection))
        new_text = in_brackets[1:-1]

        if index > 0:
            return insertion(spans[index - 1].end, f", {new_text}")
        if spans:
            return insertion(spans[0].start, f"{new_text}, ")
        opening_bracket = self.content_start(collection)
        return insertion(opening_bracket + 1, new_text)

    def _insert_in_block(self, collection: Node, index: int, new: Any) -> Splice:
        spans = self._entry_spans(collection)
        first_entry_start = spans[0].start
        new_line = self.newline + " " * self.column(first_entry_start)
        new_text = new_line.join(block(new, _customary_quote(collection)))

        # A line put right after a block scalar can change its final line breaks, so entries go before it.
        if collection.kind == MAPPING and _ends_in_block_scalar(collection.value_nodes[index - 1]):
            index -= 1

        if index > 0:
            return insertion(self.line_end(spans[index - 1].end), new_line + new_text)
        previous_line_end = self._break_before(first_entry_start)
        if previous_line_end is None:
            return insertion(first_entry_start, new_text + new_line)
        return insertion(previous_line_end, new_line + new_text)

    def remove(self, node: Node, dropped: Collection[int]) -> list[Splice]:
        """Return the splices that remove the entries or items at the given positions of a collection."""
        spans = self._entry_spans(node)
        if node.is_flow:
            return self._remove_from_flow(node, spans, dropped)
        if len(dropped) == len(spans):
            return [self._empty_block(node, spans[0].start)]
        return self._remove_from_block(spans, dropped)

    def _remove_from_flow(self, collection: Node, spans: Sequence[Span], dropped: Collection[int]) -> list[Splice]:
        closing_bracket = collection.end - 1
        has_trailing_comma = self.text[spans[-1].end : closing_bracket].lstrip().startswith(",")
        if has_trailing_comma and len(dropped) == len(spans):  # `{,}` is not valid
            return [Splice(spans[0].start, closing_bracket)]
        return without(spans, dropped)

    def _remove_from_block(self, spans: Sequence[Span], dropped: Collection[int]) -> list[Splice]:
        splices = []
        for index in dropped:
            entry = spans[index]
            previous_line_end = self._break_before(entry.start)
            if previous_line_end is None:  # the first entry, as in `- a: 1`: the second moves up into its place
                splices.append(Splice(entry.start, spans[1].start))
            else:
                splices.append(Splice(previous_line_end, self.line_end(entry.end)))
        return splices

    def _empty_block(self, collection: Node, first_entry_start: int) -> Splice:
        """Return the splice that turns a block collection into `{}` or `[]`. Left without lines, it would be null."""
        brackets = " {}" if collection.kind == MAPPING else " []"
        end = self.line_end(collection.end)

        heading_end = len(self.text[:first_entry_start].rstrip())
        heading = self.text[self.line_start(heading_end) : heading_end]
        if "#" in heading:  # on that line, the brackets would become part of the comment
            return Splice(first_entry_start, end, brackets)
        return Splice(heading_end, end, brackets)


def _customary_quote(collection: Node) -> str | None:
    """Return the quote that new strings in a collection should have, if it has a custom.

    That is the quote of its last quoted value. A sequence has a custom only if all of its items are quoted.
    """
    values = collection.value_nodes if collection.kind == MAPPING else collection.children
    quotes: list[str] = [value.style for value in values if value.style in QUOTES]
    if not quotes:
        return None
    if collection.kind != MAPPING and len(quotes) < len(values):
        return None
    return quotes[-1]


def _ends_in_block_scalar(node: Node) -> bool:
    while node.children and node.kind != ALIAS and not node.is_flow:
        node = node.children[-1]
    return node.style in BLOCK_SCALARS


def _first_line_indent(text: str) -> int:
    """Return the number of spaces that start the first line that is not empty."""
    from_first_line = text.lstrip("\n")
    return len(from_first_line) - len(from_first_line.lstrip(" "))
