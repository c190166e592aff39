"""The report as tables of text, which the terminal, Markdown and the page all show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.report.comparison import PROJECTION_ASSUMES, ReportRow
from synthaccept.report.model import Report
from synthaccept.report.point import OK, Point

FORCED_NOTE = "Forced arms ran at a synthetic acceptance length. They measure the system, not the drafts' quality."
NO_UPLIFT_NOTE = "None: no two frontiers of one workload share a range of interactivity."

MOST_COMPARISON_ROWS = 500
"""A comparison's table is cut after this many rows."""


class Table(NamedTuple):
    """A table whose cells are ready to print."""

    name: str
    """Its key in the JSON, and its id in the page."""
    title: str
    note: str
    header: list[str]
    numeric: list[bool]
    """Whether each column holds numbers, which are aligned to the right."""
    rows: list[list[str]]


class Column(NamedTuple):
    key: str
    heading: str
    number_format: str = ""
    """A specification for `format`. It is empty for a column of text."""


class TableDefinition(NamedTuple):
    name: str
    title: str
    note: str
    columns: list[Column]


WORKLOAD = Column("workload", "workload")
ARM = Column("arm", "arm")
ACCEPTANCE = Column("acceptance", "acceptance")
INTERACTIVITY = Column("interactivity", "tok/s/user", ",.1f")
THROUGHPUT = Column("tput_per_gpu", "tok/s/GPU", ",.1f")
STEP_TIME = Column("step_ms", "step ms", ",.1f")

NAMING_COLUMNS = [ARM, ACCEPTANCE, Column("topology", "topology"), Column("concurrency", "users", ",")]
"""The columns that say what point a row is about."""

POINT_COLUMNS = [
    *NAMING_COLUMNS,
    Column("gpus", "GPUs", "d"),
    INTERACTIVITY,
    THROUGHPUT,
    Column("spread", "spread"),
    Column("realised_acceptance_length", "realised AL", ".3f"),
    Column("verdict", "verdict"),
    Column("standing", "status"),
    Column("source", "AL source"),
]

UPLIFT = TableDefinition(
    name="uplift",
    title="Uplift at equal interactivity",
    note="Throughput per GPU, on straight lines between frontier points, where both frontiers reach.",
    columns=[
        ARM,
        ACCEPTANCE,
        Column("baseline", "against"),
        INTERACTIVITY,
        THROUGHPUT,
        Column("baseline_tput_per_gpu", "baseline", ",.1f"),
        Column("uplift", "uplift", "+.1%"),
    ],
)

SPLIT = TableDefinition(
    name="split",
    title="What explains the gap",
    note="The gain in interactivity is its two parts multiplied. The part from step cost should be near zero.",
    columns=[
        *NAMING_COLUMNS,
        Column("gain", "gain", "+.1%"),
        Column("from_acceptance", "from AL", "+.1%"),
        Column("from_step_cost", "from step cost", "+.1%"),
        Column("noise", "noise", ".1%"),
        STEP_TIME,
        Column("baseline_step_ms", "baseline ms", ",.1f"),
    ],
)

BEST_DRAFT_LENGTH = TableDefinition(
    name="best_draft_length",
    title="Best draft length",
    note="By interactivity; 0 is speculation off.",
    columns=[Column("among", "among"), *NAMING_COLUMNS, Column("draft_length", "k", "d"), INTERACTIVITY],
)

BREAK_EVEN = TableDefinition(
    name="break_even",
    title="Break-even acceptance length",
    note="Below it, speculation off is faster for each user.",
    columns=[*NAMING_COLUMNS, STEP_TIME, Column("break_even", "break-even AL", ".2f")],
)

PROJECTION = TableDefinition(
    name="projection",
    title="Projection to other acceptance lengths (not measured)",
    note=f"It assumes that {PROJECTION_ASSUMES}.",
    columns=[*NAMING_COLUMNS, Column("projected_to", "projected AL", "g"), INTERACTIVITY, THROUGHPUT],
)


def all_tables(report: Report, with_projection: bool) -> list[Table]:
    return [points_table(report), *comparison_tables(report, with_projection)]


def points_table(report: Report) -> Table:
    """Return the table of all the points. If they have one workload, the title names it in place of a column."""
    with_workload = _has_several_workloads(report)
    title = "Points"
    if not with_workload:
        title += f": {report.points[0].workload}"
    note = FORCED_NOTE if any(point.forced for point in report.points) else ""

    rows = [_point_row(point) for point in report.points]
    return _fill(TableDefinition("points", title, note, POINT_COLUMNS), rows, with_workload)


def comparison_tables(report: Report, with_projection: bool) -> list[Table]:
    """Return a table for each comparison that has rows, and an empty one that says why if an uplift is lacking."""
    comparisons = report.comparisons
    sections = [
        (UPLIFT, comparisons.uplift),
        (SPLIT, comparisons.split),
        (BEST_DRAFT_LENGTH, comparisons.best_draft_length),
        (BREAK_EVEN, comparisons.break_even),
    ]
    if with_projection:
        sections.append((PROJECTION, comparisons.projection))

    tables = []
    if not comparisons.uplift and any(point.baseline for point in report.points):
        tables.append(Table(UPLIFT.name, UPLIFT.title, NO_UPLIFT_NOTE, header=[], numeric=[], rows=[]))

    with_workload = _has_several_workloads(report)
    for definition, rows in sections:
        if rows:
            tables.append(_comparison_table(definition, rows, with_workload))
    return tables


def _has_several_workloads(report: Report) -> bool:
    return len({point.workload for point in report.points}) > 1


def _comparison_table(definition: TableDefinition, rows: Sequence[ReportRow], with_workload: bool) -> Table:
    if len(rows) > MOST_COMPARISON_ROWS:
        note = f"{definition.note} These are the first {MOST_COMPARISON_ROWS} of {len(rows):,} rows; --json has all."
        definition = definition._replace(note=note)
    return _fill(definition, rows[:MOST_COMPARISON_ROWS], with_workload)


def _fill(definition: TableDefinition, rows: Sequence[ReportRow], with_workload: bool) -> Table:
    """Format the rows, and leave out each column in which no row has a value."""
    columns = [column for column in definition.columns if _has_values(column, rows)]
    if with_workload:
        columns.insert(0, WORKLOAD)

    cells = []
    for row in rows:
        cells.append([_cell(row, column) for column in columns])

    return Table(
        name=definition.name,
        title=definition.title,
        note=definition.note,
        header=[column.heading for column in columns],
        numeric=[bool(column.number_format) for column in columns],
        rows=cells,
    )


def _has_values(column: Column, rows: Sequence[ReportRow]) -> bool:
    return any(row[column.key] is not None for row in rows)


def _cell(row: ReportRow, column: Column) -> str:
    value = row[column.key]
    if value is None:
        return "-"
    return format(value, column.number_format)


def _point_row(point: Point) -> ReportRow:
    return point.as_json() | {
        "workload": point.workload,
        "acceptance": point.acceptance,
        "standing": _standing(point),
        "spread": spread_of_repeats(point),
    }


def _standing(point: Point) -> str:
    """Return whether a point is on its frontier, or why it was excluded."""
    if point.status == OK:
        return "frontier" if point.on_frontier else "dominated"
    return ": ".join(part for part in (point.status, point.reason) if part)


def spread_of_repeats(point: Point) -> str | None:
    """Return how far a point's repeats differ in throughput, such as `±1.2% of 3`, or None if it has none."""
    if point.tput_per_gpu_range is None:
        return None
    share = point.tput_per_gpu_range.half / point.performance.tput_per_gpu
    return f"±{share:.1%} of {point.repeats}"
