"""Tells where a file can take a comment without a change in its meaning."""

from __future__ import annotations

import bisect
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from synthaccept.checking import shell_lines
from synthaccept.errors import Place, Refusal
from synthaccept.formats import record, textfiles
from synthaccept.text import ignores
from synthaccept.text.lines import LINE_BREAK, LineIndex
from synthaccept.text.textfile import BOM
from synthaccept.text.yamlnode import ALIAS, BLOCK_SCALARS, SCALAR, Node
from synthaccept.text.yamltree import Tree

TOML_NAME = r"(?is).*\.toml"
TEMPLATE_NAME = r"(?is).*\.(j2|jinja2?|tpl|tmpl|gotmpl|template|in)"
"""A template may join its lines when it is filled in, and a comment would then swallow what follows it."""
TOML_TOKEN = r'''(?xs)
      """(?:[^\\]|\\.)*?(?:"{3,5}|\Z)   # a string of several lines, with escapes
    | '{3}.*?(?:'{3,5}|\Z)              # the same without escapes
    | "(?:[^"\\\n]|\\.)*" | '[^'\n]*'   # a string of one line
    | \#[^\n]*
    | (?P<line_end>\n)
'''


class CommentPlace(NamedTuple):
    line: int
    is_above: bool
    """The comment gets a line of its own above that line. Otherwise it goes at the line's end."""


class Syntax(Protocol):
    """What is known about the comments of one file."""

    def places_for(self, line: int) -> list[CommentPlace]:
        """Return the safe places that lie nearest to a line, with the best one first."""

    def means_the_same(self, edited: str) -> bool:
        """Return whether an edited text of the file differs from it in comments alone."""


def syntax_of(source: str, file: str) -> Syntax:
    """Return the syntax of a file, or refuse if it has no comments that are known to be safe."""
    real_path = os.path.realpath(file)
    if textfiles.is_yaml(real_path):
        return _Yaml(Tree(source, file))
    if re.fullmatch(TOML_NAME, real_path):
        return _PlainText(source, _toml_line_starts)
    if textfiles.is_searched_as_text(real_path) and not re.fullmatch(TEMPLATE_NAME, real_path):
        return _PlainText(source, shell_lines.free_line_starts)
    raise Refusal("the file cannot take a comment", Place(file))


class _Yaml:
    """A comment goes at the end of its line if it can, so that `strip` removes it together with that line."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._places_in_strings: dict[int, list[CommentPlace]] = {}
        for scalar in _scalars(tree.root):
            self._note_if_long(scalar)

    def places_for(self, line: int) -> list[CommentPlace]:
        return self._places_in_strings.get(line, [CommentPlace(line, is_above=False)])

    def means_the_same(self, edited: str) -> bool:
        after = Tree(edited, self._tree.file)
        # The data alone would not show a value that a duplicate key overrides, and a NaN equals nothing.
        scalars_before = [repr(scalar.value) for scalar in _scalars(self._tree.root)]
        scalars_after = [repr(scalar.value) for scalar in _scalars(after.root)]
        same_data = scalars_before == scalars_after and repr(after.data) == repr(self._tree.data)
        return same_data and _record_lines(after) == _record_lines(self._tree)

    def _note_if_long(self, scalar: Node) -> None:
        """Note the places for each line of a scalar that takes several lines."""
        first = self._tree.place(scalar.start).line
        last = self._tree.place(scalar.end).line
        if first == last:
            return

        starts_within_another = first in self._places_in_strings
        if scalar.style in BLOCK_SCALARS:
            at_head = [CommentPlace(first, is_above=False)]
        elif starts_within_another:
            at_head = self._places_in_strings[first][:1]
        else:
            at_head = [CommentPlace(first, is_above=True)]

        for line in range(first, last + 1):
            self._places_in_strings[line] = at_head
        if scalar.style not in BLOCK_SCALARS:
            self._places_in_strings[last] = [*at_head, CommentPlace(last, is_above=False)]


def _scalars(node: Node) -> Iterator[Node]:
    """Yield the scalars in and below a node, in the order of the text."""
    if node.kind == SCALAR:
        yield node
    elif node.kind != ALIAS:
        for child in node.children:
            yield from _scalars(child)


def _record_lines(tree: Tree) -> list[str]:
    return [line["fields"] for line in re.finditer(record.COMMENT_LINE, tree.text, re.MULTILINE)]


class _PlainText:
    """A comment gets a line of its own, since Docker reads one at the end of a line as part of the value."""

    def __init__(self, source: str, free_line_starts: Callable[[str], list[int]]) -> None:
        """`free_line_starts` finds the offsets of the lines that a comment can stand above."""
        self._source = source
        self._free_line_starts = free_line_starts
        self._free_lines = self._find_free_lines(source)

    def places_for(self, line: int) -> list[CommentPlace]:
        count_up_to_line = bisect.bisect_right(self._free_lines, line)
        if count_up_to_line == 0:
            return []
        return [CommentPlace(self._free_lines[count_up_to_line - 1], is_above=True)]

    def means_the_same(self, edited: str) -> bool:
        return self._without_ignore_comments(edited) == self._without_ignore_comments(self._source)

    def _find_free_lines(self, source: str) -> list[int]:
        index = LineIndex(source, file="")
        starts = self._free_line_starts(source)
        if source.startswith(BOM):  # a shell takes the mark for part of the first word, and so would see no comment
            starts = starts[1:]
        return [index.place(start).line for start in starts]

    def _without_ignore_comments(self, source: str) -> list[str]:
        """Return the lines of a text, without those that are ignore comments and stand where a comment can."""
        free_lines = set(self._find_free_lines(source))
        kept = []
        for number, line in enumerate(re.split(LINE_BREAK, source), start=1):
            if number not in free_lines or not re.match(ignores.IGNORE_COMMENT, line.lstrip()):
                kept.append(line)
        return kept


def _toml_line_starts(text: str) -> list[int]:
    """Return the offset of each line that does not start within a string."""
    return [0] + [token.end() for token in re.finditer(TOML_TOKEN, text) if token["line_end"]]
