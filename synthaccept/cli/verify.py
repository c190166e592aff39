"""The `verify` command."""

from __future__ import annotations

import click

from synthaccept.cli import common
from synthaccept.evidence.claim import TOLERANCE
from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED, VERIFIED
from synthaccept.evidence.verification import verify

EXIT_CODES = {VERIFIED: 0, MISMATCH: 1, UNVERIFIED: 3}
STANDARD_INPUT = "/dev/stdin"


@click.command("verify")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...", type=click.Path())
@click.option("--al", metavar="X", help="The length that it should have been forced to.")
@click.option("--real", is_flag=True, help="It should not have been forced.")
@click.option(
    "--since", multiple=True, type=click.Path(), help="An earlier scrape to subtract; or one for each SOURCE."
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0, min_open=True),
    default=TOLERANCE,
    help="The widest half-width that verifies.",
)
@click.option("--draft-length", type=click.IntRange(1), help="k, for counters that have no number of steps.")
@click.option("--ranks", type=click.IntRange(1), help="The data-parallel ranks of a server that sums them up.")
@common.as_json
def verify_command(
    sources: tuple[str, ...],
    al: str | None,
    real: bool,
    since: tuple[str, ...],
    tolerance: float,
    draft_length: int | None,
    ranks: int | None,
    as_json: bool,
) -> None:
    """Read what a server really did. Exits 0 if verified, 1 on a mismatch, 3 if unverified.

    A SOURCE is a metrics file or URL (10 s to answer), a server log, a benchmark result, a server's reply or a
    job folder.

    \b
    Examples:
      synthaccept verify outputs/1001 --al 2.27
      synthaccept verify http://127.0.0.1:8000/metrics --real --since before.txt
    """
    if real == (al is not None):
        raise click.UsageError("give one of --al and --real")

    paths = [STANDARD_INPUT if source == "-" else source for source in sources]
    verdict = verify(paths, al=al, real=real, since=since, tolerance=tolerance, draft_length=draft_length, ranks=ranks)

    if as_json:
        common.print_json(verdict.as_json())
    else:
        click.echo(verdict)
    raise SystemExit(EXIT_CODES[verdict.verdict])
