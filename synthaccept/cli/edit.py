"""inject, strip and hook."""

from __future__ import annotations

import os
from typing import Any

import click

from synthaccept import files
from synthaccept.cli import common
from synthaccept.forcing import edit as injection
from synthaccept.forcing import hook as launchenv
from synthaccept.forcing.decision import EditedWorker
from synthaccept.model import LENGTH, OPT_IN

targets = click.argument("targets", nargs=-1, required=True, metavar="FILE[:SELECTOR]...", type=click.Path())
output = click.option("-o", "--output", type=click.Path(allow_dash=True), help="Write there, or with - to stdout.")


@click.command("inject")
@targets
@common.forcing
@common.diff
@output
@common.as_json
def inject_command(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool, **options: Any) -> None:
    """Force recipes or manifests to an acceptance length.

    \b
    Examples:
      synthaccept inject recipe.yaml --framework dynamo-vllm
      synthaccept inject recipe.yaml:override_tp8 --al 2.27 --diff
    """
    _check_usage(targets, diff, output, as_json)
    _finish(injection.inject(targets, write=False, **options), diff, output, as_json)


@click.command("strip")
@targets
@common.diff
@output
@common.as_json
def strip_command(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool) -> None:
    """Remove every switch, for a run at real acceptance.

    \b
    Example:
      synthaccept strip recipe.yaml -o baseline.yaml
    """
    _check_usage(targets, diff, output, as_json)
    _finish(injection.strip(targets, write=False), diff, output, as_json)


@click.command("hook")
@click.argument("target", metavar="FILE[:SELECTOR]", type=click.Path())
@click.argument("framework", required=False)
@common.diff
@common.as_json
def hook_command(target: str, framework: str | None, diff: bool, as_json: bool) -> None:
    """Inject or strip, as a launcher's environment asks.

    SYNTHETIC_ACCEPTANCE=true injects, and EVAL_ONLY=true strips. SYNTHETIC_ACCEPTANCE_LENGTH, MODEL_PREFIX,
    THINKING_MODE, FRAMEWORK and NUM_SPEC_TOKENS choose the value.

    \b
    Example:
      SYNTHETIC_ACCEPTANCE=true synthaccept hook recipe.yaml dynamo-vllm
    """
    outcome = launchenv.hook(target, framework, os.environ)
    _finish(outcome or injection.Outcome([], [], {}, {}), diff, None, as_json)
    if not outcome and os.environ.get(LENGTH):
        common.say([f"warning: {LENGTH} is set without {OPT_IN}=true, so nothing was injected"])


def describe(setting: EditedWorker) -> str:
    worker = " ".join(filter(None, (setting.variant, setting.role)))
    done = "stripped" if setting.acceptance_length is None else f"at {setting.acceptance_length:g} ({setting.source})"
    return f"{setting.file}: {worker} {done}"


def _check_usage(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool) -> None:
    if output == "":  # from a variable that is not set
        raise click.UsageError("-o is empty")
    if output and len({os.path.realpath(injection.split(target)[0]) for target in targets}) > 1:
        raise click.UsageError("-o takes one input file")
    if output == "-" and (diff or as_json):
        raise click.UsageError("-o - cannot share stdout with --diff or --json")


def _finish(outcome: injection.Outcome, diff: bool, output: str | None, as_json: bool) -> None:
    if output == "-":
        common.emit(*outcome.after.values())
    elif output and not diff:
        files.write(dict.fromkeys([output], *outcome.after.values()))
    elif not diff:
        outcome.write()
    common.say([*outcome.messages, *map(describe, outcome.changes)])
    if as_json:
        common.print_json(outcome.as_json(diff))
    elif diff:
        common.emit(outcome.diff())
