"""lookup."""

from __future__ import annotations

import click

from synthaccept.cli import common
from synthaccept.curves import loading as curvefiles
from synthaccept.curves import selection as curves
from synthaccept.model import Drafting
from synthaccept.values import plain


@click.command("lookup")
@click.argument("model", required=False)
@click.argument("draft_length", metavar="[K]", required=False, type=click.IntRange(1))
@click.option("--method", metavar="M", help="mtp, eagle3, dspark or dflash.")
@click.option("--head", metavar="NAME", help="The draft model, where curves differ in it.")
@click.option("--sampler", metavar="NAME", help="greedy or probabilistic, where curves differ in it.")
@click.option("--verifier", metavar="NAME", help="standard or block, where curves differ in it.")
@common.thinking
@common.reference
@common.as_json
def lookup_command(
    model: str | None,
    draft_length: int | None,
    thinking: str,
    reference: str | None,
    as_json: bool,
    **traits: str | None,
) -> None:
    """Print a reference value, or the curves as a table.

    \b
    Examples:
      synthaccept lookup dsv4 2 --method mtp
      synthaccept lookup kimik3
    """
    drafting = Drafting(**{trait: value and value.lower() for trait, value in traits.items()})
    found = list(curvefiles.load(reference))
    found = curves.narrow(curves.for_models(found, [model]) if model else found, drafting)
    if model and draft_length and (len(found) == 1 or drafting.method):
        cell = curves.choose(curves.cells(found, [model], drafting, draft_length, thinking))
        if as_json:
            common.print_json(
                {"acceptance_length": float(cell.length), "draft_length": draft_length, "source": str(cell)}
            )
        else:
            click.echo(plain(cell.length))
    elif as_json:
        common.print_json({"curves": [_as_json(curve) for curve in found]})
    else:
        lengths = [draft_length] if draft_length else sorted({cell.draft_length for cell in curves.every_cell(found)})
        rows = (
            [curve.name, ",".join(curve.aliases[:1]), mode, *(f"{row[k]:.2f}" if k in row else None for k in lengths)]
            for curve in found
            for mode, row in curve.cells.items()
        )
        common.print_table(["curve", "prefix", "thinking", *(f"k={k}" for k in lengths)], rows)


def _as_json(curve: curves.Curve) -> dict[str, object]:
    rows = {f"thinking_{mode}": {k: float(length) for k, length in row.items()} for mode, row in curve.cells.items()}
    return {"name": curve.name, "model": curve.model, "aliases": curve.aliases, **curve.drafting._asdict(), **rows}
