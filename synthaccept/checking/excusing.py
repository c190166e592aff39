"""`check --add-ignores`: puts ignore comments into a file's text, and changes nothing else."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.checking import comment_places
from synthaccept.checking.comment_places import CommentPlace
from synthaccept.checking.findings import Finding
from synthaccept.checking.rules import unread_switch
from synthaccept.errors import Refusal
from synthaccept.text import ignores, splice
from synthaccept.text.lines import LINE_BREAK, LineIndex
from synthaccept.text.splice import Splice
from synthaccept.text.textfile import BOM

UNREAD_SWITCH_FOR_CHECK_ALONE = f"{unread_switch.RULE.name}:check-only"
"""`ignore[unread-switch]` vouches that a switch forces no server, so `inject` and the others stop refusing it.
Nobody has vouched for a finding that is excused in bulk. It gets this name, which only `check` heeds."""

COMMENT_ALONE = rf"^\s*(?P<comment>{ignores.IGNORE_COMMENT})[^'\"`]*$"
COMMENT_AT_THE_END = rf"\s(?P<comment>{ignores.IGNORE_COMMENT})[^'\"`]*$"
"""These match an ignore comment that more names can join. If a quote follows it, it may be part of a string."""


class Excusal(NamedTuple):
    """A file's text with new comments, and the findings that they excuse."""

    text: str
    excused: list[Finding]


def name_for_check_alone(rule_name: str) -> str:
    """Return the name by which a comment excuses a rule in `check`, and in no other command."""
    if rule_name == unread_switch.RULE.name:
        return UNREAD_SWITCH_FOR_CHECK_ALONE
    return rule_name


def with_comments(source: str, file: str, findings: Sequence[Finding]) -> Excusal:
    """Return a file's text with a comment for each finding that can take one."""
    unchanged = Excusal(source, [])
    if not os.access(file, os.W_OK):
        return unchanged

    try:
        syntax = comment_places.syntax_of(source, file)
        edit = _with_comments(source, syntax, findings)
        if syntax.means_the_same(edit.text):
            return edit
    except Refusal:  # the findings then stay, and the command says so
        pass
    return unchanged


def _with_comments(source: str, syntax: comment_places.Syntax, findings: Sequence[Finding]) -> Excusal:
    text = source.removeprefix(BOM)
    bom = source.removesuffix(text)
    lines = _Lines(text)

    excused = []
    names_by_place: dict[CommentPlace, set[str]] = {}
    for finding in findings:
        for place in syntax.places_for(finding.line):
            if lines.would_cover(place, finding.line):
                names_by_place.setdefault(place, set()).add(name_for_check_alone(finding.rule))
                excused.append(finding)
                break

    splices = [lines.comment_at(place, sorted(names)) for place, names in names_by_place.items()]
    return Excusal(bom + splice.apply(text, splices), excused)


class _Lines:
    """The lines of a text, and the splices that give them comments. Lines are counted from 1."""

    def __init__(self, text: str) -> None:
        self._lines = re.split(LINE_BREAK, text)
        self._line_breaks = re.findall(LINE_BREAK, text) or ["\n"]
        self._index = LineIndex(text, file="")

    def would_cover(self, place: CommentPlace, line: int) -> bool:
        """Return whether a comment at a place would excuse a line."""
        return line <= len(self._lines) and line in ignores.covered_lines(self._lines, place.line)

    def comment_at(self, place: CommentPlace, names: list[str]) -> Splice:
        """Return the splice that writes a comment, or that adds the names to the one which is there."""
        line = self._lines[place.line - 1]
        start = self._index.start_of(place.line)
        if not place.is_above:
            merged = self._merged(place.line, COMMENT_AT_THE_END, names)
            return merged or splice.insertion(start + len(line), f"  {ignores.comment(names)}")

        indent = line.removesuffix(line.lstrip(" \t"))
        line_break = self._line_breaks[min(place.line, len(self._line_breaks)) - 1]  # the last line may have none
        merged = self._merged(place.line - 1, COMMENT_ALONE, names)
        return merged or splice.insertion(start, f"{indent}{ignores.comment(names)}{line_break}")

    def _merged(self, line: int, pattern: str, names: list[str]) -> Splice | None:
        """Return the splice that adds names to the ignore comment on a line, or None if the line has none."""
        existing = line >= 1 and re.search(pattern, self._lines[line - 1])
        if not existing:
            return None

        start = self._index.start_of(line)
        comment = ignores.comment(ignores.rules_in(existing) + names)
        return Splice(start + existing.start("comment"), start + existing.end("comment"), comment)
