"""check and pair."""

from __future__ import annotations

import click

from synthaccept.checking.run import check
from synthaccept.cli import common
from synthaccept.forcing.pair import pair


@click.command("check")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True))
@click.option("--format", "style", type=click.Choice(["text", "json", "github", "sarif"]), default="text")
@click.option("--fix", is_flag=True, help="Mend what has one right answer.")
@common.reference
@click.option("-v", "--verbose", is_flag=True, help="List every warning, and all that cannot be told.")
@common.as_json
def check_command(
    paths: tuple[str, ...], style: str, fix: bool, reference: tuple[str, ...], verbose: bool, as_json: bool
) -> None:
    """Find wrong acceptance settings in configs. Exits 1 on an error.

    \b
    Examples:
      synthaccept check configs
      synthaccept check . --format github
    """
    result = check(paths, reference=reference, fix=fix)
    common.say(f"fixed {path}" for path in result.fixed)

    if style == "sarif":
        common.print_json(result.as_sarif())
    elif as_json or style == "json":
        common.print_json(result.as_json())
    elif style == "github":
        for line in result.as_github():
            click.echo(line)
    else:
        for line in result.as_text(verbose):
            click.echo(line)

    if result.failed:
        raise SystemExit(1)


@click.command("pair")
@click.argument("master", type=click.Path())
@click.argument("key")
@common.al
@common.curve
@click.option("--pr-link", metavar="URL", default="XXX", help="For the changelog. Default: XXX, its placeholder.")
@common.diff
@common.as_json
def pair_command(
    master: str, key: str, al: str | None, curve: str | None, pr_link: str, diff: bool, as_json: bool
) -> None:
    """Force a master config's key, and write its -nosynthetic twin.

    \b
    Example:
      synthaccept pair configs/nvidia-master.yaml dsv4-fp4-gb200-dynamo-vllm-mtp2 --diff
    """
    outcome = pair(master, key, al=al, curve=curve, pr_link=pr_link, write=not diff)
    common.say(outcome.messages)
    if as_json:
        common.print_json(outcome.as_json(diff))
    elif diff:
        common.emit(outcome.diff())
    else:
        for path, text in outcome.after.items():
            state = "unchanged" if text == outcome.before[path] else "written"
            common.say([f"{path}: {state}"])
