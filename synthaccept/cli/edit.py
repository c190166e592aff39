"""inject, strip and hook."""

from __future__ import annotations

import os
from typing import Any

import click

from synthaccept import files
from synthaccept.cli import common
from synthaccept.forcing.edit import inject, strip
from synthaccept.forcing.hook import hook
from synthaccept.forcing.outcome import Outcome

targets_argument = click.argument("targets", nargs=-1, required=True, metavar="FILE[:SELECTOR]...", type=click.Path())
output_option = click.option(
    "-o", "--output", type=click.Path(allow_dash=True), help="Write there, or with - to stdout."
)


@click.command("inject")
@targets_argument
@common.framework
@common.al
@common.model
@common.thinking
@common.reference
@common.curve
@common.force
@common.diff
@output_option
@common.as_json
def inject_command(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool, **options: Any) -> None:
    """Force the servers of a file to an acceptance length.

    It takes srt-slurm recipes, Kubernetes manifests, Compose files and an engine's own config file.

    \b
    Examples:
      synthaccept inject recipe.yaml --framework dynamo-vllm
      synthaccept inject recipe.yaml:override_tp8 --al 2.27 --diff
    """
    _check_usage(targets, diff, output, as_json)
    _write_and_show(inject(targets, write=False, **options), diff, output, as_json)


@click.command("strip")
@targets_argument
@common.diff
@output_option
@common.as_json
def strip_command(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool) -> None:
    """Remove every switch, for a run at real acceptance.

    \b
    Example:
      synthaccept strip recipe.yaml -o baseline.yaml
    """
    _check_usage(targets, diff, output, as_json)
    _write_and_show(strip(targets, write=False), diff, output, as_json)


@click.command("hook")
@click.argument("target", metavar="FILE[:SELECTOR]", type=click.Path())
@click.argument("framework", required=False)
@common.reference
@common.curve
@common.diff
@common.as_json
def hook_command(target: str, framework: str | None, diff: bool, as_json: bool, **options: Any) -> None:
    """Inject or strip, as a launcher's environment asks.

    SYNTHETIC_ACCEPTANCE=true injects, and EVAL_ONLY=true strips. SYNTHETIC_ACCEPTANCE_LENGTH, MODEL_PREFIX,
    THINKING_MODE, FRAMEWORK and NUM_SPEC_TOKENS choose the value.

    \b
    Example:
      SYNTHETIC_ACCEPTANCE=true synthaccept hook recipe.yaml dynamo-vllm
    """
    _write_and_show(hook(target, framework, os.environ, **options), diff, None, as_json)


def _check_usage(targets: tuple[str, ...], diff: bool, output: str | None, as_json: bool) -> None:
    if output is None:
        return
    if output == "":  # from a shell variable that is not set
        raise click.UsageError("-o is empty")

    input_files = set()
    for target in targets:
        path, _selector = files.split_selector(target)
        input_files.add(os.path.realpath(path))
    if len(input_files) > 1:
        raise click.UsageError("-o takes one input file")
    if output == "-" and (diff or as_json):
        raise click.UsageError("-o - cannot share stdout with --diff or --json")


def _write_and_show(outcome: Outcome, diff: bool, output: str | None, as_json: bool) -> None:
    if not diff:
        _write(outcome, output)

    common.say(outcome.messages)
    common.say(worker.description() for worker in outcome.changes)
    if as_json:
        common.print_json(outcome.as_json(diff))
    elif diff:
        common.emit(outcome.diff())


def _write(outcome: Outcome, output: str | None) -> None:
    if output is None:
        outcome.write()
        return

    (text,) = outcome.after.values()  # -o takes one input file
    if output == "-":
        common.emit(text)
    else:
        files.write({output: text})
