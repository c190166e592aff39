"""One Vega-Lite chart, for the page, SVG and PNG."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from synthaccept.report.model import Report
from synthaccept.report.point import OK, Point, grouped
from synthaccept.report.render import tables

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c564b", "#6a3d9a", "#999933"]
"""Okabe and Ito's colours come first, which readers with colour blindness can tell apart."""
MOST_LABELS, MOST_MARKS = 40, 2000
HOVER = {
    "arm": "Arm",
    "acceptance": "Acceptance",
    "source": "AL source",
    "realised": "Realised AL",
    "verdict": "Verdict",
    "topology": "Topology",
    "gpus": "GPUs",
    "concurrency": "Concurrency",
    "x": "tok/s/user",
    "y": "tok/s/GPU",
    "spread": "Spread",
}


def specification(report: Report, caption: str) -> dict[str, Any]:
    points = report.points
    good = [point for point in points if point.status == OK]
    arms = grouped(sorted(good, key=lambda point: bool(point.forced)), lambda point: point.arm)  # real is blue
    names = {arm: _legend_name(own) for arm, own in arms.items()}
    workloads = grouped(points, lambda point: point.workload).items()
    panels = [
        _panel(workload, own, names, [caption, _step_cost(report, workload)])
        for workload, own in workloads
        if any(point.status == OK for point in own)
    ]
    return {
        "vconcat": panels or [_panel("No point could be drawn", points, names, [caption])],
        "resolve": {"legend": dict.fromkeys(("color", "shape"), "independent")},
        "background": "white",
        "padding": 12,
        "config": {
            "font": "Helvetica, Arial, sans-serif",
            "view": {"stroke": None},
            "axis": {
                "gridColor": "#eceff1",
                "labelFontSize": 12,
                "titleFontSize": 13,
                "titlePadding": 10,
                "tickCount": 8,
            },
            "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 340},
            "title": {"anchor": "start", "fontSize": 16, "subtitleColor": "#555", "subtitlePadding": 6, "offset": 14},
        },
    }


def _step_cost(report: Report, workload: str) -> str:
    """The chart travels without the tables, so it carries their one warning."""
    rows = [row for row in report.comparison["split"] if row["workload"] == workload and row["warning"]]
    if not rows:
        return ""
    most = max(abs(row["step_ms"] / row["baseline_step_ms"] - 1) for row in rows)
    return f"Warning: step time differs between arms by up to {most:.0%}, which acceptance does not explain."


def _legend_name(points: Sequence[Point]) -> str:
    """The arm, and of its acceptance what its name does not say."""
    arm, kinds = points[0].arm, list(dict.fromkeys(point.acceptance for point in points))
    kind = kinds[0] if len(kinds) == 1 else "forced" if any(point.forced for point in points) else "real"
    words = [] if kind == "not stated" else [word for word in kind.split() if word not in re.split(r"[^\w.]", arm)]
    realised = [point.realised_acceptance_length for point in points if point.realised_acceptance_length]
    if kind == "real" and realised:
        words.append(f"AL {statistics.median(realised):.2f}")
    return f"{arm} ({' '.join(words)})" if words else arm


def _labelled(frontier: Sequence[Point]) -> Iterator[int]:
    """The ids of the points whose labels cover no other's."""
    width, height = (max(values) for values in zip(*(point.xy for point in frontier), strict=True))
    taken: list[tuple[float, float]] = []
    for point in sorted(frontier, key=lambda point: point.xy, reverse=True):
        x, y = point.xy[0] / width, point.xy[1] / height
        if all(abs(x - left) > 0.03 or abs(y - top) > 0.03 for left, top in taken):
            taken.append((x, y))
            yield id(point)


def _datum(point: Point, series: str, labelled: bool) -> dict[str, Any]:
    described, (x, y) = tables.described(point), point.xy
    realised = point.realised_acceptance_length and f"{point.realised_acceptance_length:.3f}"
    described |= {
        "x": x,
        "y": y,
        "realised": realised and realised + (f" ± {point.half_width:.3f}" if point.half_width else ""),
    }
    ranges = (*(point.interactivity_range or (x, x)), *(point.tput_per_gpu_range or (y, y)))
    extra = dict(zip(("x0", "x1", "y0", "y1"), ranges, strict=True)) if point.repeats > 1 else {}
    shown = {key: "-" if described[key] is None else described[key] for key in HOVER}
    marks = {"series": series, "forced": bool(point.forced), "frontier": point.on_frontier, "labelled": labelled}
    return shown | extra | marks


def _panel(title: str, points: Sequence[Point], names: dict[str, str], lines: list[str]) -> dict[str, Any]:
    good = [point for point in points if point.status == OK]
    dominated = [point for point in good if not point.on_frontier]
    thinned = dominated[:: len(dominated) // MOST_MARKS + 1]
    frontier = [point for point in good if point.on_frontier]
    notes = [*lines, tables.FORCED * any(point.forced for point in points)]
    labelled = set(_labelled(frontier) if 0 < len(frontier) <= MOST_LABELS else ())
    notes.append(
        "Lines join each arm's frontier, dashed if forced. Faint points are dominated."
        + " Numbers are concurrency." * bool(labelled)
        + f" Drawn: {len(thinned):,} of {len(dominated):,} dominated points." * (len(thinned) < len(dominated))
        + f" Failed, incomplete or mismatched, and not drawn: {len(points) - len(good)}." * (len(good) < len(points))
    )

    def axis(field: str, name: str) -> dict[str, Any]:
        return {"field": field, "type": "quantitative", "title": name}

    x, y = axis("x", "Interactivity (median tokens/s per user)"), axis("y", "Total throughput per GPU (tokens/s)")
    on_frontier, repeated = [{"filter": "datum.frontier"}], [{"filter": "isValid(datum.x0)"}]
    shapes = {"domain": ["verified", "unverified"], "range": ["circle", "triangle-up"]}
    hover = [{"field": key, "title": name} | ({"format": ",.1f"} if key in "xy" else {}) for key, name in HOVER.items()]
    layers: list[dict[str, Any]] = [
        {
            "transform": on_frontier,
            "mark": {"type": "line", "strokeWidth": 2, "strokeDash": {"expr": "datum.forced ? [7, 4] : [1, 0]"}},
        },
        {"transform": repeated, "mark": "rule", "encoding": {"x": x | {"field": "x0"}, "x2": {"field": "x1"}}},
        {"transform": repeated, "mark": "rule", "encoding": {"y": y | {"field": "y0"}, "y2": {"field": "y1"}}},
        {
            "mark": {"type": "point", "filled": True, "size": 90, "opacity": {"expr": "datum.frontier ? 1 : 0.3"}},
            "encoding": {
                "shape": {
                    "field": "verdict",
                    "title": "Acceptance",
                    "scale": shapes,
                    "legend": {"symbolFillColor": "#777", "symbolOpacity": 1},
                },
                "tooltip": hover,
            },
        },
    ]
    if labelled:
        label = {"type": "text", "align": "left", "dx": 7, "dy": -9, "fontSize": 11}
        text = {"text": {"field": "concurrency"}}
        layers.insert(0, {"transform": [{"filter": "datum.labelled"}], "mark": label, "encoding": text})
    colours = {"range": COLOURS} if len(names) <= len(COLOURS) else {"scheme": "tableau20"}
    palette = {"domain": list(names.values()), **colours}
    return {
        "title": {"text": title, "subtitle": list(filter(None, notes))},
        "width": 760,
        "height": 420,
        "data": {"values": [_datum(point, names[point.arm], id(point) in labelled) for point in thinned + frontier]},
        "encoding": {
            "x": x,
            "y": y,
            "color": {"field": "series", "title": "Arm", "scale": palette, "legend": {"symbolOpacity": 1}},
        },
        "layer": layers,
    }
