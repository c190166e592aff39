"""sweep and calibrate."""

from __future__ import annotations

import sys
from typing import Any

import click

from synthaccept import files
from synthaccept.cli import common
from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.templates import is_variable
from synthaccept.sweep import calibration, planning
from synthaccept.sweep.planfile import as_typed
from synthaccept.sweep.runner import Runner
from synthaccept.text.yamltree import Tree

run_dir = click.argument("folder", metavar="RUN_DIR", type=click.Path(), callback=lambda _, __, path: RunFolder(path))


@click.group("sweep")
def sweep_command() -> None:
    """Run forced jobs and their baselines, through Slurm or on this machine.

    \b
    Example:
      synthaccept sweep plan configs/plans/gb200-pair.yaml -o runs/pair
      synthaccept sweep run runs/pair
    """


def _overrides(_: click.Context, __: click.Parameter, items: tuple[str, ...]) -> dict[str, Any]:
    values = {}
    for name, equals, text in (item.partition("=") for item in items):
        if not name or not equals:
            raise click.BadParameter(f"{name!r} is not of the form a.b=c")
        # As srtctl's --set: a mapping stays text, since it is an engine's JSON.
        value = text if text.lstrip().startswith("{") else as_typed(Tree(f"value: {text}", f"--set {name}"), "value")
        values[name] = text if is_variable(name) and not isinstance(value, str | None) else value
    return values


@sweep_command.command("plan")
@click.argument("target", metavar="PLAN.yaml|MASTER:KEY|RECIPE", type=click.Path())
@click.option("-o", "--output", metavar="RUN_DIR", required=True, type=click.Path(), help="The run folder.")
@click.option(
    "--set", "overrides", metavar="a.b=c", multiple=True, callback=_overrides, help="Change a plan key, or every job."
)
@common.as_json
def plan_command(target: str, output: str, overrides: dict[str, Any], as_json: bool) -> None:
    """Write every job's own recipe. Planning again keeps the jobs that did not change, and all results.

    \b
    Example:
      synthaccept sweep plan configs/nvidia-master.yaml:dsv4-fp4-gb200-dynamo-vllm-mtp2 -o runs/pair
    """
    folder = RunFolder(output)
    planned = planning.plan(target, folder, overrides)
    common.say([*planned.messages, *(f"skipped: {reason}" for reason in planned.skipped)])
    rows = [folder.row(job, folder.state(job)) for job in planned.jobs]
    if as_json:
        common.print_json({"jobs": rows, "skipped": planned.skipped})
    else:
        _table(rows, gpus="GPUs", status="status")


@sweep_command.command("run")
@run_dir
@click.option("--max-jobs", type=click.IntRange(1), help="The most jobs in the queue at once. Default: all.")
@click.option("--fail-fast/--keep-going", help="At the first failure, cancel the queued jobs. Default: keep going.")
@click.option("--retry-failed", is_flag=True, help="Run again each job that did not end well.")
@click.option("--wait/--no-wait", default=True, help="Follow the jobs to their end (the default), or only submit.")
@click.option("--poll-seconds", type=click.FloatRange(0.05, 3600), default=30, help="The longest pause between polls.")
def run_command(folder: RunFolder, **options: Any) -> None:
    """Launch the jobs that have not run, follow them, and verify each. Exits 1 unless all ended well.

    \b
    Example:
      synthaccept sweep run runs/pair --max-jobs 4
    """
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, force_terminal=sys.stderr.isatty())
    with console.status("starting") as progress:

        def tell(line: str) -> None:
            console.print(line)
            if console.is_terminal:
                progress.update(_tally(runner))

        runner = Runner(folder, tell)
        runner.run(**options)
    _status(runner, as_json=False)
    if runner.failures:
        raise SystemExit(1)


@sweep_command.command("status")
@run_dir
@common.as_json
def status_command(folder: RunFolder, as_json: bool) -> None:
    """Show every job, with its verdict or the reason that it failed.

    \b
    Example:
      synthaccept sweep status runs/pair
    """
    runner = Runner(folder, lambda line: common.say([line] * line.startswith("warning")))
    runner.refresh()
    _status(runner, as_json)


@sweep_command.command("cancel")
@run_dir
def cancel_command(folder: RunFolder) -> None:
    """Cancel the jobs that have not ended, and stop a live run. `run --retry-failed` starts them again.

    \b
    Example:
      synthaccept sweep cancel runs/pair
    """
    runner = Runner(folder, lambda line: common.say([line]))
    runner.cancel()
    common.say([_tally(runner)])


@click.command("calibrate")
@run_dir
@click.option("-o", "--output", metavar="CURVE.yaml", required=True, type=click.Path(allow_dash=True))
def calibrate_command(folder: RunFolder, output: str) -> None:
    """Turn a sweep's real arms into a curve that --reference reads.

    \b
    Example:
      synthaccept calibrate runs/local -o curve.yaml
    """
    text, messages = calibration.curve(folder)
    if output == "-":
        common.emit(text)
    else:
        files.write({output: text})
    common.say(messages)


def _tally(runner: Runner) -> str:
    return ", ".join(f"{count} {status}" for status, count in runner.counts().items())


def _table(rows: list[dict[str, Any]], **more: str) -> None:
    columns = {"name": "job", "arm": "arm", "draft_length": "k", "acceptance_length": "AL"} | more
    cells = ([round(row[key], 3) if isinstance(row[key], float) else row[key] for key in columns] for row in rows)
    common.print_table(list(columns.values()), cells)


def _status(runner: Runner, as_json: bool) -> None:
    rows = [runner.folder.row(job, runner.states[job.name]) for job in runner.jobs]
    if as_json:
        common.print_json({"jobs": rows})
    else:
        more = {"realised_acceptance_length": "realised", "status": "status", "slurm_job_id": "Slurm id"}
        _table(rows, **more, verdict="verdict", reason="reason")
        doubts = {verdict: sum(row["verdict"] == verdict for row in rows) for verdict in (MISMATCH, UNVERIFIED)}
        doubts["incomplete"] = sum(row["incomplete"] for row in rows)
        common.say([_tally(runner) + "".join(f"; {count} {kind}" for kind, count in doubts.items() if count)])
    common.say(runner.folder.left_running())
