"""The report as a file of each kind."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from synthaccept.errors import Refusal
from synthaccept.report.model import Report
from synthaccept.report.render import chart, tables

CHARTS = (".html", ".svg", ".png")
SUFFIXES = (*CHARTS, ".csv", ".md", ".json")
BUNDLE = (
    "import sys; del sys.path[0]; import vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
)


class Renderer:
    """Make it before reading the results: bundling Vega for a page takes two seconds, in another process."""

    def __init__(self, suffixes: Collection[str], caption: str, projection: bool) -> None:
        self.caption, self.projection = caption, projection
        for module in ("jinja2", "vl_convert") if set(suffixes) & set(CHARTS) else ():
            if not importlib.util.find_spec(module):
                way_out = "install synthaccept with its `report` extra: pip install '.[report]'"
                raise Refusal(f"a chart needs {module}, which is not installed", way_out=way_out)
        if ".html" in suffixes:
            self._vega = ThreadPoolExecutor(1).submit(subprocess.check_output, [sys.executable, "-c", BUNDLE])

    def render(self, report: Report, suffix: str) -> str | bytes:
        if suffix == ".csv":
            return tables.as_csv(report)
        if suffix == ".md":
            return tables.markdown(report, self.projection)
        if suffix == ".json":
            return json.dumps(report.as_json(), indent=2) + "\n"
        spec = chart.specification(report, self.caption)
        if suffix == ".html":
            import jinja2

            page = jinja2.Template(Path(__file__).with_name("page.html.jinja").read_text("utf-8"), autoescape=True)
            points, *comparisons = tables.tables(report, projection=True)
            vega = self._vega.result().decode()
            return str(page.render(report=report, spec=spec, tables=[*comparisons, points], vega=vega))
        import vl_convert

        return vl_convert.vegalite_to_svg(spec) if suffix == ".svg" else vl_convert.vegalite_to_png(spec, scale=2)
