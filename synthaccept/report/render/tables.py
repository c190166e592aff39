"""The report as tables of text, for the terminal, Markdown and the page; and as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from synthaccept.report.comparison import ASSUMPTION
from synthaccept.report.model import Report
from synthaccept.report.point import OK, Point

FORCED = "Forced arms ran at a synthetic acceptance length. They measure the system, not the drafts' quality."
MOST_ROWS = 500
"""Of a comparison."""
WHERE = {"arm": "arm", "acceptance": "acceptance", "topology": "topology", "concurrency": "users:,"}
SECTIONS = {
    # A title, a note, and each column's heading with, after a colon, its format.
    "uplift": (
        "Uplift at equal interactivity",
        "Throughput per GPU, on straight lines between frontier points, where both frontiers reach.",
        {"arm": "arm", "acceptance": "acceptance", "baseline": "against", "interactivity": "tok/s/user:,.1f"}
        | {"tput_per_gpu": "tok/s/GPU:,.1f", "baseline_tput_per_gpu": "baseline:,.1f", "uplift": "uplift:+.1%"},
    ),
    "split": (
        "What explains the gap",
        "The gain in interactivity is its two parts multiplied. The part from step cost should be near zero.",
        WHERE
        | {"gain": "gain:+.1%", "from_acceptance": "from AL:+.1%", "from_step_cost": "from step cost:+.1%"}
        | {"noise": "noise:.1%", "step_ms": "step ms:,.1f", "baseline_step_ms": "baseline ms:,.1f"},
    ),
    "best_draft_length": (
        "Best draft length",
        "By interactivity; 0 is speculation off.",
        {"among": "among", **WHERE, "draft_length": "k:d", "interactivity": "tok/s/user:,.1f"},
    ),
    "break_even": (
        "Break-even acceptance length",
        "Below it, speculation off is faster for each user.",
        WHERE | {"step_ms": "step ms:,.1f", "break_even": "break-even AL:.2f"},
    ),
    "projection": (
        "Projection to other acceptance lengths (not measured)",
        f"It assumes that {ASSUMPTION}.",
        WHERE
        | {"projected_to": "projected AL:g", "interactivity": "tok/s/user:,.1f", "tput_per_gpu": "tok/s/GPU:,.1f"},
    ),
}
POINTS = (
    WHERE
    | {"gpus": "GPUs:d", "interactivity": "tok/s/user:,.1f", "tput_per_gpu": "tok/s/GPU:,.1f", "spread": "spread"}
    | {
        "realised_acceptance_length": "realised AL:.3f",
        "verdict": "verdict",
        "standing": "status",
        "source": "AL source",
    }
)


class Table(NamedTuple):
    name: str
    title: str
    note: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def tables(report: Report, projection: bool) -> Iterator[Table]:
    several = len({point.workload for point in report.points}) > 1
    first = {"workload": "workload"} if several else {}
    note = FORCED if any(point.forced for point in report.points) else ""
    title = "Points" if several else f"Points: {report.points[0].workload}"
    yield _table("points", title, note, first | POINTS, list(map(described, report.points)))
    for name, (title, note, columns) in SECTIONS.items():
        rows = report.comparison[name]
        if rows and (projection or name != "projection"):
            more = f" These are the first {MOST_ROWS} of {len(rows):,} rows; --json has all." * (len(rows) > MOST_ROWS)
            yield _table(name, title, note + more, first | columns, rows[:MOST_ROWS])
        elif name == "uplift" and any(point.baseline for point in report.points):
            yield Table(
                name, title, "None: no two frontiers of one workload share a range of interactivity.", [], [], []
            )


def described(point: Point) -> dict[str, Any]:
    standing = "frontier" if point.on_frontier else "dominated"
    low, high = point.tput_per_gpu_range or (0, 0)
    return vars(point) | {
        "workload": point.workload,
        "acceptance": point.acceptance,
        "standing": standing if point.status == OK else ": ".join(filter(None, (point.status, point.reason))),
        "spread": f"±{(high - low) / 2 / point.xy[1]:.1%} of {point.repeats}" if point.repeats > 1 else None,
    }


def _table(name: str, title: str, note: str, columns: Mapping[str, str], rows: list[dict[str, Any]]) -> Table:
    used = {key: column.partition(":") for key, column in columns.items() if any(row[key] is not None for row in rows)}
    cells = [
        ["-" if row[key] is None else format(row[key], spec) for key, (_, _, spec) in used.items()] for row in rows
    ]
    return Table(
        name, title, note, [head for head, _, _ in used.values()], [bool(spec) for *_, spec in used.values()], cells
    )


def markdown(report: Report, projection: bool) -> str:
    def text(value: str) -> str:
        # An entity also keeps @name and #1 from becoming links in a pull request.
        return re.sub(r"[\\`*_\[\]<>|&~$@#]", lambda found: f"&#{ord(found[0])};", " ".join(value.split()))

    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"> **Warning:** {text(line)}" for line in report.warnings]
    for table in tables(report, projection):
        rule = row("--:" if numeric else "---" for numeric in table.numeric)
        lines = [row(table.header), rule, *(row(map(text, cells)) for cells in table.rows)] if table.rows else []
        blocks += [f"### {text(table.title)}", table.note, "\n".join(lines)]
    blocks += [f"Not read: {text(line)}" for line in report.unread]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_csv(report: Report) -> str:
    def cell(value: object) -> object:
        """A spreadsheet runs text that starts like a formula."""
        if isinstance(value, tuple):
            return " to ".join(map(str, value))
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+@-]|[\t\r]", value) else value

    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow([*vars(report.points[0]), "acceptance"])
    writer.writerows([*map(cell, vars(point).values()), point.acceptance] for point in report.points)
    return file.getvalue()
