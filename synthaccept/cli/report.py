"""The `report` command."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

import click

from synthaccept import files, values
from synthaccept.cli import common
from synthaccept.report.arms import Arm
from synthaccept.report.model import MOST_MESSAGES, Report, build_report
from synthaccept.report.point import GpuSplit
from synthaccept.report.render import output, tables

GPU_COUNT = re.compile(r"(?P<prefill>[1-9]\d{0,8})(?:\+(?P<decode>\d{1,9}))?")
"""The value of --gpus: a count such as `8`, or a split such as `4+8`."""

EVERY_ARM = ""
"""The name under which a --gpus that names no arm is kept."""


@click.command("report")
@click.argument("run_dirs", nargs=-1, metavar="[RUN_DIR]...", type=click.Path())
@click.option("--arm", "arms", multiple=True, metavar="NAME=PATH", help="Results made elsewhere: a file or a folder.")
@click.option("--gpus", multiple=True, metavar="[NAME=]N|P+D", help="For an arm's files that give no GPU count.")
@click.option("--al", "lengths", multiple=True, metavar="NAME=X", help="The length that an arm was forced to.")
@click.option("--model", metavar="NAME", help="What to call the model of every --arm, where their files differ.")
@click.option("--project", multiple=True, metavar="X", help="Project the points to this acceptance length.")
@click.option("--caption", default="", help="A line for the chart, such as the hardware and the date.")
@click.option("-o", "--output", "paths", multiple=True, type=click.Path(), help=f"Write {', '.join(output.SUFFIXES)}.")
@common.as_json
def report_command(
    run_dirs: tuple[str, ...],
    arms: tuple[str, ...],
    gpus: tuple[str, ...],
    lengths: tuple[str, ...],
    model: str | None,
    project: tuple[str, ...],
    caption: str,
    paths: tuple[str, ...],
    as_json: bool,
) -> None:
    """Draw each arm's Pareto frontier, and explain the gap between them.

    \b
    Examples:
      synthaccept report runs/pair -o pair.html
      synthaccept report --arm forced=outputs/1001 --arm real=outputs/1002
    """
    if not run_dirs and not arms:
        raise click.UsageError("give a run folder, or --arm NAME=PATH")
    suffixes = {path: _output_suffix(path) for path in paths}

    with_projection = bool(project)
    renderer = output.ReportRenderer(suffixes.values(), caption, with_projection)
    named_arms = _parse_arms(arms, gpus, lengths, model)
    project_to = [_parse_length(text) for text in project]

    report = build_report(run_dirs, named_arms, project_to)
    files.write({path: renderer.render(report, suffix) for path, suffix in suffixes.items()})

    if as_json:
        common.print_json(report.as_json())
    elif not paths:
        _print_tables(report, with_projection)
    common.say(f"warning: {line}" for line in report.warnings[:MOST_MESSAGES] + report.unread)
    common.say(f"wrote {path}" for path in paths)


def _output_suffix(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in output.SUFFIXES:
        raise click.UsageError(f"-o takes a name that ends in one of {', '.join(output.SUFFIXES)}")
    return suffix


def _print_tables(report: Report, with_projection: bool) -> None:
    for table in tables.all_tables(report, with_projection):
        click.echo(table.title)
        if table.note:
            click.echo(table.note)
        common.print_table(table.header, table.rows)
        click.echo()


def _parse_arms(arms: Sequence[str], gpus: Sequence[str], lengths: Sequence[str], model: str | None) -> list[Arm]:
    """Return an arm for each --arm, with what --gpus, --al and --model say of it."""
    names_and_paths = [_split_name_and_path(option) for option in arms]

    gpus_by_arm = {}
    for option in gpus:
        name, _, text = option.rpartition("=")
        gpus_by_arm[name] = _parse_gpus(text)
    default_gpus = gpus_by_arm.pop(EVERY_ARM, None)

    length_by_arm = {}
    for option in lengths:
        name, _, text = option.rpartition("=")
        length_by_arm[name] = _parse_length(text)

    arm_names = {name for name, _ in names_and_paths}
    unknown_names = {*gpus_by_arm, *length_by_arm} - arm_names
    if unknown_names:
        raise click.UsageError(f"no --arm is named {min(unknown_names)!r}; write --gpus NAME=N and --al NAME=X")

    return [
        Arm(name=name, path=path, gpus=gpus_by_arm.get(name, default_gpus), length=length_by_arm.get(name), model=model)
        for name, path in names_and_paths
    ]


def _split_name_and_path(option: str) -> tuple[str, str]:
    """Split NAME=PATH. Both may hold an equals sign, so the cut is at the first that leaves a path which exists."""
    cuts = []
    for index, character in enumerate(option):
        name = option[:index]
        path = option[index + 1 :]
        if character == "=" and name and path:
            cuts.append((name, path))
    if not cuts:
        raise click.UsageError(f"--arm {option!r} is not of the form NAME=PATH")

    for name, path in cuts:
        if os.path.exists(path):
            return name, path
    return cuts[0]


def _parse_gpus(text: str) -> GpuSplit:
    match = GPU_COUNT.fullmatch(text)
    if not match:
        raise click.UsageError(f"--gpus {text!r} is neither a count nor PREFILL+DECODE")
    return GpuSplit(int(match["prefill"]), int(match["decode"] or 0))


def _parse_length(text: str) -> float:
    return float(values.acceptance_length(text))
