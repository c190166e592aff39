"""The report as a file of each kind."""

from __future__ import annotations

import json
from pathlib import Path

from synthaccept.errors import Refusal
from synthaccept.report import Report, chart, tables

SUFFIXES = (".html", ".svg", ".png", ".csv", ".md", ".json")


def render(report: Report, suffix: str, caption: str, projection: bool) -> str | bytes:
    if suffix == ".csv":
        return tables.as_csv(report)
    if suffix == ".md":
        return tables.markdown(report, projection)
    if suffix == ".json":
        return json.dumps(report.as_json(), indent=2) + "\n"
    try:
        import jinja2
        import vl_convert
    except ImportError as error:
        way_out = "install synthaccept with its `report` extra: pip install '.[report]'"
        raise Refusal(f"a chart needs {error.name}, which is not installed", way_out=way_out) from error
    spec = chart.specification(report.points, caption)
    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(spec)
    if suffix == ".png":
        return vl_convert.vegalite_to_png(spec, scale=2)
    template = jinja2.Template(Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8"), autoescape=True)
    points, *comparisons = tables.tables(report, projection=True)
    vega = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
    return str(template.render(report=report, spec=spec, tables=[*comparisons, points], vega=vega))
