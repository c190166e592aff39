"""`# synthaccept: ignore[rule, other-rule]` comments, which excuse findings."""

from __future__ import annotations

import re

IGNORE_COMMENT = r"#\s*synthaccept:\s*ignore\[(?P<rules>[^\]]*)\]"
STARTS_A_STRING = r"""[:-] +[|>'"]"""
"""A value in quotes, or a block scalar. Either may go on over further lines."""


def excused_rules(lines: list[str]) -> dict[int, set[str]]:
    """Return the rules that are excused on each line, by its number.

    A comment covers its own line or, if it stands alone, the next setting. It covers the whole of a string that starts
    on that line.
    """
    excused: dict[int, set[str]] = {}
    pending: set[str] = set()
    for index, line in enumerate(lines):
        comment = "synthaccept:" in line and re.search(IGNORE_COMMENT, line)  # the first test is only for speed
        if comment:
            pending.update(rule.strip() for rule in comment["rules"].split(","))

        if pending and _holds_a_setting(line):
            for covered in range(index, _last_line_of_value(lines, index) + 1):
                excused.setdefault(covered + 1, set()).update(pending)
            pending = set()
    return excused


def _holds_a_setting(line: str) -> bool:
    content = line.lstrip()
    return content != "" and not content.startswith("#")


def _last_line_of_value(lines: list[str], first: int) -> int:
    """Return the index of the last line of a string that starts on a line. Its further lines are indented deeper."""
    if not re.search(STARTS_A_STRING, lines[first]):
        return first

    indent = len(lines[first]) - len(lines[first].lstrip())
    last = first
    while last + 1 < len(lines) and not lines[last + 1][: indent + 1].strip():
        last += 1
    return last
