"""Options and output that several commands share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import click

from synthaccept.values import DEFAULT_THINKING

THINKING_MODES = click.Choice(["on", "off"], case_sensitive=False)
THINKING_HELP = "The thinking mode of the reference value. Default: on."

al = click.option("--al", metavar="X", help="The acceptance length. Default: the reference value.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
diff = click.option("--diff", is_flag=True, help="Print a diff, and write nothing.")
force = click.option("--force", is_flag=True, help="Only warn of an accuracy run, adaptive drafting or an old image.")
framework = click.option("--framework", metavar="F", help="The engine, such as dynamo-vllm, sglang or trt.")
model = click.option("--model", metavar="M", help="The model's name or prefix, such as dsv4, for the look-up.")
reference = click.option(
    "--reference", type=click.Path(), help="A curve, or a folder of them, in place of the bundled."
)
thinking = click.option("--thinking", type=THINKING_MODES, default=DEFAULT_THINKING, help=THINKING_HELP)


def say(lines: Iterable[object]) -> None:
    """Print messages to stderr, one to a line."""
    for line in lines:
        click.echo(str(line), err=True)


def emit(text: str) -> None:
    """Print a file's text to stdout, with its own line ends."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. They are never wrapped, so that each row can be found with grep."""
    table = [list(header)]
    for row in rows:
        table.append([_one_line(value) for value in row])

    widths = [len(max(column, key=len)) for column in zip(*table, strict=True)]
    lines = []
    for texts in table:
        padded = [text.ljust(width) for text, width in zip(texts, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    click.echo("\n".join(lines))


def _one_line(value: object) -> str:
    if value is None:
        return "-"
    return " ".join(str(value).split())
