"""What the chart draws and says. It is one Vega-Lite specification for the page, SVG and PNG."""

from __future__ import annotations

import re
import statistics
from collections.abc import Mapping, Sequence

from synthaccept.report.model import Report
from synthaccept.report.point import NOT_STATED, REAL, Point, grouped, usable
from synthaccept.report.render import chart_style, tables
from synthaccept.report.render.chart_style import VegaLite

MOST_LABELS = 40
"""A panel with more points on its frontiers than this has no labels."""

LABEL_SIZE = 0.03
"""The share of each axis that a label covers."""

MOST_DOMINATED_MARKS = 2000
"""A panel with more dominated points than this draws an even sample of them."""

BETWEEN_WORDS = re.compile(r"[^\w.]")
"""What separates the words of an arm's name. A length such as 2.27 is one word."""


def specification(report: Report, caption: str) -> VegaLite:
    """Return the chart, which has a panel for each workload with a point to draw."""
    legend_names = _legend_names(report.points)

    panels = []
    for workload, points in grouped(report.points, lambda point: point.workload).items():
        if usable(points):
            panels.append(_panel(workload, points, legend_names, [caption, _step_cost_warning(report, workload)]))

    if not panels:
        panels.append(_panel("No point could be drawn", report.points, legend_names, [caption]))
    return chart_style.stacked(panels)


def _legend_names(points: Sequence[Point]) -> dict[str, str]:
    """Return what the legend calls each arm. The arms that are not forced come first, so that the real one is blue."""
    forced_last = sorted(usable(points), key=lambda point: bool(point.forced))
    arms = grouped(forced_last, lambda point: point.arm)
    return {arm: _legend_name(arm, arm_points) for arm, arm_points in arms.items()}


def _legend_name(arm: str, points: Sequence[Point]) -> str:
    """Return the arm's name, followed by what the name does not already say of its acceptance."""
    acceptance = _acceptance_of_arm(points)
    if acceptance == NOT_STATED:
        return arm

    words_in_name = BETWEEN_WORDS.split(arm)
    additions = [word for word in acceptance.split() if word not in words_in_name]
    realised = [point.realised_acceptance_length for point in points if point.realised_acceptance_length]
    if acceptance == REAL and realised:
        additions.append(f"AL {statistics.median(realised):.2f}")

    if not additions:
        return arm
    return f"{arm} ({' '.join(additions)})"


def _acceptance_of_arm(points: Sequence[Point]) -> str:
    """Return the acceptance that an arm's points share, in words. If they differ, it is just forced or real."""
    if len({point.acceptance for point in points}) == 1:
        return points[0].acceptance
    if any(point.forced for point in points):
        return "forced"
    return REAL


def _step_cost_warning(report: Report, workload: str) -> str:
    """Return the tables' warning about step cost, if they have one, since the chart is passed on without them."""
    differences = []
    for row in report.comparisons.split:
        if row["workload"] == workload and row["warning"]:
            differences.append(abs(row["step_ms"] / row["baseline_step_ms"] - 1))

    if not differences:
        return ""
    largest = max(differences)
    return f"Warning: step time differs between arms by up to {largest:.0%}, which acceptance does not explain."


def _panel(title: str, points: Sequence[Point], legend_names: Mapping[str, str], notes: Sequence[str]) -> VegaLite:
    """Return the panel of one workload. Its subtitle starts with those of the notes that are not empty."""
    drawable = usable(points)
    on_frontier = [point for point in drawable if point.on_frontier]
    dominated = [point for point in drawable if not point.on_frontier]
    stride = len(dominated) // MOST_DOMINATED_MARKS + 1
    sampled = dominated[::stride]
    labelled_ids = _ids_to_label(on_frontier)

    marks = []
    for point in sampled + on_frontier:
        marks.append(_mark(point, legend_names[point.arm], is_labelled=id(point) in labelled_ids))

    how_to_read = "Lines join each arm's frontier, dashed if forced. Faint points are dominated."
    if labelled_ids:
        how_to_read += " Numbers are concurrency."
    if len(sampled) < len(dominated):
        how_to_read += f" Drawn: {len(sampled):,} of {len(dominated):,} dominated points."
    if len(drawable) < len(points):
        how_to_read += f" Failed, incomplete or mismatched, and not drawn: {len(points) - len(drawable)}."

    subtitle = [note for note in notes if note]
    if any(point.forced for point in points):
        subtitle.append(tables.FORCED_NOTE)
    subtitle.append(how_to_read)

    return chart_style.panel(title, subtitle, marks, list(legend_names.values()), with_labels=bool(labelled_ids))


def _ids_to_label(points: Sequence[Point]) -> set[int]:
    """Return the `id` of each point that gets a label, chosen so that no label covers another."""
    if not points or len(points) > MOST_LABELS:
        return set()

    width = max(point.performance.interactivity for point in points)
    height = max(point.performance.tput_per_gpu for point in points)

    labelled_ids = set()
    taken: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.performance, reverse=True):
        x = point.performance.interactivity / width
        y = point.performance.tput_per_gpu / height
        if all(abs(x - taken_x) > LABEL_SIZE or abs(y - taken_y) > LABEL_SIZE for taken_x, taken_y in taken):
            taken.append((x, y))
            labelled_ids.add(id(point))
    return labelled_ids


def _mark(point: Point, series: str, is_labelled: bool) -> VegaLite:
    """Return the data of one point: first what its tooltip shows, and then how it is drawn."""
    performance = point.performance
    mark = {
        "arm": point.arm,
        "acceptance": point.acceptance,
        "source": _or_dash(point.source),
        "realised": _or_dash(_realised_length(point)),
        "verdict": point.verdict,
        "topology": point.topology,
        "gpus": _or_dash(point.gpus),
        "concurrency": _or_dash(point.concurrency),
        "x": performance.interactivity,
        "y": performance.tput_per_gpu,
        "spread": _or_dash(tables.spread_of_repeats(point)),
        "series": series,
        "forced": bool(point.forced),
        "frontier": point.on_frontier,
        "labelled": is_labelled,
    }
    if point.interactivity_range and point.tput_per_gpu_range:
        mark["x0"] = point.interactivity_range.low
        mark["x1"] = point.interactivity_range.high
        mark["y0"] = point.tput_per_gpu_range.low
        mark["y1"] = point.tput_per_gpu_range.high
    return mark


def _realised_length(point: Point) -> str | None:
    """Return the realised AL as text, with its half-width if it has one."""
    length = point.realised_acceptance_length
    if not length:
        return None
    if not point.half_width:
        return f"{length:.3f}"
    return f"{length:.3f} ± {point.half_width:.3f}"


def _or_dash(value: object) -> object:
    return "-" if value is None else value
