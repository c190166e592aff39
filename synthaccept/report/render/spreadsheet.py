"""The report's points as CSV."""

from __future__ import annotations

import csv
import io
import re

from synthaccept.report.comparison import ReportRow
from synthaccept.report.model import Report
from synthaccept.report.point import Point, RepeatRange

FORMULA_START = re.compile(r"\s*[=+@-]|[\t\r]")
"""A spreadsheet runs a cell that starts like this as a formula."""


def render(report: Report) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, fieldnames=list(_row(report.points[0])))
    writer.writeheader()
    for point in report.points:
        writer.writerow(_row(point))
    return text.getvalue()


def _row(point: Point) -> ReportRow:
    """Return the keys of the point's JSON, and then its acceptance in words."""
    row = {key: _cell(value) for key, value in point.as_json().items()}
    row["acceptance"] = point.acceptance
    return row


def _cell(value: object) -> object:
    if isinstance(value, RepeatRange):
        return f"{value.low} to {value.high}"
    if isinstance(value, str) and FORMULA_START.match(value):
        return f"'{value}"
    return value
