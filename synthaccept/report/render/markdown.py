"""The report as Markdown, to paste into a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable

from synthaccept.report.model import Report
from synthaccept.report.render import tables
from synthaccept.report.render.tables import Table

SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$@#]")
"""A character that Markdown or GitHub would act on."""


def render(report: Report, with_projection: bool) -> str:
    blocks = []
    for warning in report.warnings:
        blocks.append(f"> **Warning:** {_escape(warning)}")

    for table in tables.all_tables(report, with_projection):
        blocks.append(f"### {_escape(table.title)}")
        if table.note:
            blocks.append(table.note)
        if table.rows:
            blocks.append(_grid(table))

    for line in report.unread:
        blocks.append(f"Not read: {_escape(line)}")
    return "\n\n".join(blocks) + "\n"


def _grid(table: Table) -> str:
    alignments = ["--:" if numeric else "---" for numeric in table.numeric]
    lines = [_line(table.header), _line(alignments)]
    for row in table.rows:
        lines.append(_line(_escape(cell) for cell in row))
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escape(text: str) -> str:
    """Return text on one line, with an HTML entity for each special character.

    An entity also keeps @name and #1 from becoming links in a pull request.
    """
    one_line = " ".join(text.split())
    return SPECIAL_CHARACTER.sub(lambda match: f"&#{ord(match[0])};", one_line)
