"""report."""

from __future__ import annotations

import os
import re

import click

from synthaccept import files, values
from synthaccept.cli import common
from synthaccept.report import model as report
from synthaccept.report.arms import Arm
from synthaccept.report.render import output, tables
from synthaccept.report.results import Gpus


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
    suffixes = {path: os.path.splitext(path)[1].lower() for path in paths}
    if not run_dirs and not arms:
        raise click.UsageError("give a run folder, or --arm NAME=PATH")
    if set(suffixes.values()) - set(output.SUFFIXES):
        raise click.UsageError(f"-o takes a name that ends in one of {', '.join(output.SUFFIXES)}")
    renderer = output.Renderer(suffixes.values(), caption, bool(project))
    named = [arm._replace(model=model) for arm in _arms(arms, gpus, lengths)]
    result = report.build(run_dirs, named, [float(values.acceptance_length(x)) for x in project])
    files.write({path: renderer.render(result, suffix) for path, suffix in suffixes.items()})
    if as_json:
        common.print_json(result.as_json())
    for table in tables.tables(result, bool(project)) if not as_json and not paths else ():
        click.echo("\n".join(filter(None, (table.title, table.note))))
        common.print_table(table.header, table.rows)
        click.echo()
    common.say(f"warning: {line}" for line in (*result.warnings[:10], *result.unread))
    common.say(f"wrote {path}" for path in paths)


def _arms(arms: tuple[str, ...], gpus: tuple[str, ...], lengths: tuple[str, ...]) -> list[Arm]:
    named = [_name_and_path(arm) for arm in arms]
    counts = {name: _gpus(count) for name, _, count in (item.rpartition("=") for item in gpus)}
    forced = {name: float(values.acceptance_length(x)) for name, _, x in (item.rpartition("=") for item in lengths)}
    for name in sorted((counts.keys() - {""} | forced.keys()) - {name for name, _ in named}):
        raise click.UsageError(f"no --arm is named {name!r}; write --gpus NAME=N and --al NAME=X")
    return [Arm(name, path, counts.get(name, counts.get("")), forced.get(name)) for name, path in named]


def _name_and_path(arm: str) -> tuple[str, str]:
    """Both may hold an equals sign, so the cut is at the first that leaves a path which exists."""
    cuts = [(arm[:at], arm[at + 1 :]) for at, char in enumerate(arm) if char == "=" and 0 < at < len(arm) - 1]
    if not cuts:
        raise click.UsageError(f"--arm {arm!r} is not of the form NAME=PATH")
    return next((cut for cut in cuts if os.path.exists(cut[1])), cuts[0])


def _gpus(text: str) -> Gpus:
    found = re.fullmatch(r"([1-9]\d{0,8})(?:\+(\d{1,9}))?", text)
    if not found:
        raise click.UsageError(f"--gpus {text!r} is neither a count nor PREFILL+DECODE")
    return int(found[1]), int(found[2] or 0)
