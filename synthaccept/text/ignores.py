"""`# synthaccept: ignore[rule, other-rule]` comments, which excuse findings."""

from __future__ import annotations

import re

from synthaccept.text import shelltext

IGNORE_COMMENT = r"#\s*synthaccept:\s*ignore\[(?P<rules>[^\]]*)\]"
STARTS_A_STRING = r"""
      [:-][ ]+([&!]\S*[ ]+)*[|>'"]      # a block scalar or an open quote, after any anchor or tag
    | ^[ -]*[\w.-]+:[ ]+[^\s&!\[{]      # a key with a value that has no quotes
"""
"""A YAML value that may go on over further lines."""
QUOTED_LIST_ITEM = r"""\s*- +[\w.-]+: +['"]"""
"""A list item such as `- name: "X"` counts as one setting with its other keys. Users' comments rely on that."""
BEFORE_THE_KEY = r"""^\s*((- +)+(?=[\w.-]+:\s))?"""
"""A line's indentation, with the dash of a list item if a key follows that."""


def comment(rules: list[str]) -> str:
    """Return the comment that excuses some rules."""
    return f"# synthaccept: ignore[{', '.join(rules)}]"


def rules_in(comment_match: re.Match[str]) -> list[str]:
    """Return the rules that a match of `IGNORE_COMMENT` names."""
    return [rule.strip() for rule in comment_match["rules"].split(",") if rule.strip()]


def excused_rules(lines: list[str]) -> dict[int, set[str]]:
    """Return the rules that are excused on each line, by its number.

    A comment covers its own line or, if it stands alone, the next setting. It covers the whole of a string that starts
    on that line, and the lines that a backslash joins to it.
    """
    excused: dict[int, set[str]] = {}
    pending: set[str] = set()
    for index, line in enumerate(lines):
        if "synthaccept:" in line:  # this test is only for speed
            for comment_match in re.finditer(IGNORE_COMMENT, line):
                pending.update(rules_in(comment_match))

        if pending and _holds_a_setting(line):
            for covered in covered_lines(lines, index + 1):
                excused.setdefault(covered, set()).update(pending)
            pending = set()
    return excused


def covered_lines(lines: list[str], number: int) -> range:
    """Return the numbers of the lines that a comment covers if it stands on a line, or just above that."""
    first = number - 1
    if not _holds_a_setting(lines[first]):
        return range(0)

    last = _last_line_of_string(lines, first)
    while last + 1 < len(lines) and shelltext.without_comments(lines[last]).endswith("\\"):
        last += 1
    return range(number, last + 2)


def _holds_a_setting(line: str) -> bool:
    return shelltext.without_comments(line).strip() != ""


def _last_line_of_string(lines: list[str], first: int) -> int:
    """Return the index of the last line of a string that starts on a line. Its further lines are indented deeper."""
    line = lines[first]
    if re.match(QUOTED_LIST_ITEM, line):
        indent = len(line) - len(line.lstrip())
    elif re.search(STARTS_A_STRING, re.sub(shelltext.COMMENT_OR_STRING, "", line), re.VERBOSE):
        indent = len(line) - len(re.sub(BEFORE_THE_KEY, "", line))
    else:
        return first

    last = first
    while last + 1 < len(lines) and not lines[last + 1][: indent + 1].strip():
        last += 1
    return last
