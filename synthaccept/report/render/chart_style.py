"""How the chart looks, in Vega-Lite's terms. The fields that are named here are those that chart.py gives each mark."""

from __future__ import annotations

from typing import Any

VegaLite = dict[str, Any]
"""A Vega-Lite specification, or a part of one."""

PANEL_WIDTH = 760
PANEL_HEIGHT = 420

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c564b", "#6a3d9a", "#999933"]
"""Okabe and Ito's colours come first, which readers with colour blindness can tell apart."""

THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"gridColor": "#eceff1", "labelFontSize": 12, "titleFontSize": 13, "titlePadding": 10, "tickCount": 8},
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 340},
    "title": {"anchor": "start", "fontSize": 16, "subtitleColor": "#555", "subtitlePadding": 6, "offset": 14},
}

X_AXIS = {"field": "x", "type": "quantitative", "title": "Interactivity (median tokens/s per user)"}
Y_AXIS = {"field": "y", "type": "quantitative", "title": "Total throughput per GPU (tokens/s)"}

TOOLTIP = [
    {"field": "arm", "title": "Arm"},
    {"field": "acceptance", "title": "Acceptance"},
    {"field": "source", "title": "AL source"},
    {"field": "realised", "title": "Realised AL"},
    {"field": "verdict", "title": "Verdict"},
    {"field": "topology", "title": "Topology"},
    {"field": "gpus", "title": "GPUs"},
    {"field": "concurrency", "title": "Concurrency"},
    {"field": "x", "title": "tok/s/user", "format": ",.1f"},
    {"field": "y", "title": "tok/s/GPU", "format": ",.1f"},
    {"field": "spread", "title": "Spread"},
]

CONCURRENCY_LABELS = {
    "transform": [{"filter": "datum.labelled"}],
    "mark": {"type": "text", "align": "left", "dx": 7, "dy": -9, "fontSize": 11},
    "encoding": {"text": {"field": "concurrency"}},
}

FRONTIER_LINES = {
    "transform": [{"filter": "datum.frontier"}],
    "mark": {"type": "line", "strokeWidth": 2, "strokeDash": {"expr": "datum.forced ? [7, 4] : [1, 0]"}},
}

# Two bars cross at a point that has repeats, and show their range on each axis.
HAS_REPEATS = {"filter": "isValid(datum.x0)"}
X_RANGE_BARS = {
    "transform": [HAS_REPEATS],
    "mark": "rule",
    "encoding": {"x": X_AXIS | {"field": "x0"}, "x2": {"field": "x1"}},
}
Y_RANGE_BARS = {
    "transform": [HAS_REPEATS],
    "mark": "rule",
    "encoding": {"y": Y_AXIS | {"field": "y0"}, "y2": {"field": "y1"}},
}

POINT_SYMBOLS = {
    "mark": {"type": "point", "filled": True, "size": 90, "opacity": {"expr": "datum.frontier ? 1 : 0.3"}},
    "encoding": {
        "shape": {
            "field": "verdict",
            "title": "Acceptance",
            "scale": {"domain": ["verified", "unverified"], "range": ["circle", "triangle-up"]},
            "legend": {"symbolFillColor": "#777", "symbolOpacity": 1},
        },
        "tooltip": TOOLTIP,
    },
}


def stacked(panels: list[VegaLite]) -> VegaLite:
    """Return the whole chart: the panels one above another, each with legends of its own."""
    return {
        "vconcat": panels,
        "resolve": {"legend": {"color": "independent", "shape": "independent"}},
        "background": "white",
        "padding": 12,
        "config": THEME,
    }


def panel(title: str, subtitle: list[str], marks: list[VegaLite], series: list[str], with_labels: bool) -> VegaLite:
    """Return one panel. `series` lists the arms of all the panels, so that an arm has the same colour in each."""
    layers: list[VegaLite] = [FRONTIER_LINES, X_RANGE_BARS, Y_RANGE_BARS, POINT_SYMBOLS]
    if with_labels:
        layers.insert(0, CONCURRENCY_LABELS)

    return {
        "title": {"text": title, "subtitle": subtitle},
        "width": PANEL_WIDTH,
        "height": PANEL_HEIGHT,
        "data": {"values": marks},
        "encoding": {
            "x": X_AXIS,
            "y": Y_AXIS,
            "color": {"field": "series", "title": "Arm", "scale": _palette(series), "legend": {"symbolOpacity": 1}},
        },
        "layer": layers,
    }


def _palette(series: list[str]) -> VegaLite:
    if len(series) > len(COLOURS):
        return {"domain": series, "scheme": "tableau20"}
    return {"domain": series, "range": COLOURS}
