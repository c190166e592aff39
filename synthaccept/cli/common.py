"""Options and output that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

al = click.option("--al", metavar="X", help="The acceptance length. Default: the reference value.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
diff = click.option("--diff", is_flag=True, help="Print a diff, and write nothing.")
reference = click.option(
    "--reference", type=click.Path(), help="A curve, or a folder of them, in place of the bundled."
)
thinking = click.option(
    "--thinking",
    type=click.Choice(["on", "off"], case_sensitive=False),
    default="on",
    help="The thinking mode of the reference value. Default: on.",
)


def forcing(command: F) -> F:
    """The options with which `inject` and `exec` choose a value."""
    options = [
        click.option("--framework", metavar="F", help="The engine, such as dynamo-vllm, sglang or trt."),
        al,
        click.option("--model", metavar="M", help="The model's name or prefix, such as dsv4, for the look-up."),
        thinking,
        reference,
        click.option("--force", is_flag=True, help="Only warn of an accuracy run, adaptive drafting or an old image."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line, err=True)


def emit(text: str) -> None:
    """Print a file's text with its own line ends."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never wrapped, so that each row can be found with grep."""
    cells = [list(header), *(["-" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells)
    click.echo("\n".join(lines))
