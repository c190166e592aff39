"""The files that `report` writes, and the options that it rejects."""

import csv
import dataclasses
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up_results import arm, result

from synthaccept.report.point import Point

NAME = "=1+<b>|@x"
"""An arm's name that a spreadsheet, Markdown and HTML would each act on."""


@pytest.fixture
def write(run):
    """A function that writes the report of a forced arm with that name, and of a real one, to some files."""

    def write_files(*paths):
        forced = arm(NAME, [result(users=1, step_ms=30, length=2.5, k=2)] * 2, folder="a")
        real = arm("real", [result(users=1, step_ms=30, length=2)])
        run("report", forced, f"--al={NAME}=2.5", real, *[f"-o{path}" for path in paths])

    return write_files


def test_csv_says_forced_and_keeps_a_name_from_being_a_formula(write):
    write("out.csv")

    with open("out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["arm"] for row in rows] == [f"'{NAME}", "real"]
    assert [row["acceptance"] for row in rows] == ["forced 2.5", "real"]


def test_markdown_says_forced_and_escapes_a_name(write):
    write("out.md")

    assert "| =1+&#60;b&#62;&#124;&#64;x | forced 2.5 |" in Path("out.md").read_text()


def test_svg_says_forced_and_keeps_a_name_as_text(write):
    write("out.svg")

    assert f"{NAME} (forced 2.5)" in ElementTree.parse("out.svg").getroot().itertext()


def test_the_page_escapes_a_name(write):
    write("out.html")

    assert NAME not in Path("out.html").read_text()


def test_json_says_forced(write):
    write("out.json")

    points = json.loads(Path("out.json").read_text())["points"]
    assert points[0]["forced"] is True


def test_every_kind_of_file_can_be_written_at_once(write):
    paths = ["out.csv", "out.html", "out.json", "out.md", "out.png", "out.svg"]

    write(*paths)

    assert sorted(path.name for path in Path().glob("out.*")) == paths
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_the_json_of_a_point_has_a_key_for_each_field():
    assert len(Point("a").as_json()) == len(dataclasses.fields(Point))


@pytest.mark.parametrize("options", [[], ["--arm=a"]], ids=["nothing to report", "an arm with no path"])
def test_the_command_needs_a_path(run, options):
    run("report", *options, status=2)


@pytest.mark.parametrize(
    "options",
    [["-o", "x.pdf"], ["--gpus=a=0"], ["--al=b=2"]],
    ids=["an unknown kind of file", "no GPUs", "an unknown arm"],
)
def test_a_wrong_option_is_wrong_usage(run, options):
    run("report", arm("a", [result(users=1, step_ms=1, length=1)]), *options, status=2)


def test_a_chart_without_the_report_extra_is_refused(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)

    refusal = run("report", arm("a", [result(users=1, step_ms=1, length=1)]), "-o", "x.svg", status=1)

    assert "`report` extra" in refusal.stderr
