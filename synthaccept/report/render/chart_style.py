"""How the chart looks, in Vega-Lite's terms. The fields that are named here are those that chart.py gives each mark."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from synthaccept.messages import printable
from synthaccept.report.point import E2E_P90, MEDIAN
from synthaccept.report.render.legend import Style

VegaLite = dict[str, Any]
"""A Vega-Lite specification, or a part of one."""

PANEL_WIDTH = 760
PANEL_HEIGHT = 420
EMPTY_PANEL_HEIGHT = 40

LINE_CHARACTERS = 160
MOST_LINES_OF_A_SENTENCE = 5

INK = "#1c2328"
FAINT_INK = "#56606a"

THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#eceff1",
        "domainColor": "#9aa3ab",
        "tickColor": "#9aa3ab",
        "labelFontSize": 12,
        "labelFlush": False,
        "labelSeparation": 8,
        "titleFontSize": 13,
        "titlePadding": 10,
        "tickCount": 8,
    },
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 340, "symbolLimit": 0, "padding": 6},
    "title": {"anchor": "start", "fontSize": 16, "subtitleColor": FAINT_INK, "subtitlePadding": 6, "offset": 14},
}

SUMMARY_FONT = {"fontSize": 13, "fontWeight": "normal", "lineHeight": 18, "offset": 20}

X_TITLES = {
    MEDIAN: "Interactivity (median tokens/s per user)",
    E2E_P90: "P90 end-to-end interactivity (tokens/s per user)",
}
Y_TITLE = "Total throughput per GPU (tokens/s)"

FRONTIER_LINES = {
    "mark": {"type": "line", "strokeWidth": 2, "clip": True},
    "encoding": {"detail": {"field": "piece"}},
}

CONCURRENCY_LABELS = {
    "transform": [{"filter": "datum.labelled"}],
    "mark": {"type": "text", "align": "left", "dx": 8, "dy": -11, "fontSize": 11},
    "encoding": {"text": {"field": "concurrency"}},
}

# Two bars cross at a point that has repeats, and show their range on each axis.
X_RANGE_BARS = {
    "transform": [{"filter": "isValid(datum.x0)"}],
    "mark": {"type": "rule", "clip": True},
    "encoding": {"x": {"field": "x0"}, "x2": {"field": "x1"}},
}
Y_RANGE_BARS = {
    "transform": [{"filter": "isValid(datum.y0)"}],
    "mark": {"type": "rule", "clip": True},
    "encoding": {"y": {"field": "y0"}, "y2": {"field": "y1"}},
}

POINT_SYMBOLS = {
    "mark": {
        "type": "point",
        "fill": {"expr": "datum.fill"},
        "size": {"expr": "datum.frontier ? 70 : 36"},
        "opacity": {"expr": "datum.frontier ? 1 : 0.35"},
        "strokeWidth": 1.8,
    },
    "encoding": {
        "shape": {
            "field": "symbol",
            "scale": {"domain": ["verified", "unverified"], "range": ["circle", "triangle-up"]},
            "legend": None,
        },
    },
}

TARGET_LAYERS = [
    {
        "name": "target",
        "data": {"name": "target"},
        "mark": {"type": "rule", "stroke": FAINT_INK, "strokeDash": [3, 3], "clip": True},
        "encoding": {"y": None, "color": None},
    },
    {
        "name": "best",
        "data": {"name": "best"},
        "mark": {"type": "point", "size": 380, "stroke": INK, "strokeWidth": 1.5, "opacity": 1, "clip": True},
        "encoding": {"color": None},
    },
]
"""The page adds these: a line at the target speed, and rings around the best points that meet it."""


def stacked(sentences: Sequence[str], panels: list[VegaLite], datasets: VegaLite) -> VegaLite:
    """Return the whole chart: some sentences, and then the panels one above another, each with its own legends."""
    independent = {"color": "independent", "strokeDash": "independent"}
    return {
        "title": {"text": _wrapped(sentences, bullet="• "), **SUMMARY_FONT},
        "vconcat": panels,
        "datasets": datasets,
        "resolve": {"scale": independent},
        "spacing": 36,
        "background": "white",
        "padding": 16,
        "config": THEME,
    }


def panel(title: str, notes: Sequence[str], x_axis: str, styles: Sequence[Style], data_suffix: str = "") -> VegaLite:
    """Return one panel. Its data sets are named `marks` and `lines`, followed by the suffix."""
    labels = [style.label for style in styles]
    legend = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 2.5, "symbolOpacity": 1}
    by_series = {"field": "series", "type": "nominal", "title": "Arm", "legend": legend}
    colour = by_series | {"scale": {"domain": labels, "range": [style.colour for style in styles]}}
    dash = by_series | {"scale": {"domain": labels, "range": [style.dash for style in styles]}}

    lines: VegaLite = FRONTIER_LINES | {"data": {"name": f"lines{data_suffix}"}}
    lines["encoding"] = lines["encoding"] | {"strokeDash": dash}
    # Layers that have one name share their data, even in two panels.
    symbols = POINT_SYMBOLS | {"name": f"symbols{data_suffix}"}
    return {
        "title": {"text": _wrapped([title]), "subtitle": _wrapped(notes), "subtitleLineHeight": 16},
        "width": PANEL_WIDTH,
        "height": PANEL_HEIGHT,
        "data": {"name": f"marks{data_suffix}"},
        "encoding": {
            "x": {"field": "x", "type": "quantitative", "scale": {"zero": True}, "axis": {"title": X_TITLES[x_axis]}},
            "y": {"field": "y", "type": "quantitative", "axis": {"title": Y_TITLE}},
            "color": colour,
        },
        "layer": [lines, CONCURRENCY_LABELS, X_RANGE_BARS, Y_RANGE_BARS, symbols],
    }


def emptied(full_panel: VegaLite) -> VegaLite:
    """Return a panel that has nothing to draw, with only its titles and its legend of arms."""
    encoding = full_panel["encoding"]
    without_axes = encoding | {"x": encoding["x"] | {"axis": None}, "y": encoding["y"] | {"axis": None}}
    return full_panel | {"height": EMPTY_PANEL_HEIGHT, "encoding": without_axes, "layer": full_panel["layer"][:1]}


def _wrapped(sentences: Iterable[str], bullet: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(LINE_CHARACTERS, initial_indent=bullet, max_lines=MOST_LINES_OF_A_SENTENCE)
    lines = []
    for sentence in sentences:
        lines += wrapper.wrap(printable(sentence))
    return lines
