"""exec."""

from __future__ import annotations

import os
import signal
from typing import Any

import click

from synthaccept.cli import common
from synthaccept.cli.edit import describe
from synthaccept.errors import Refusal
from synthaccept.forcing import command as execution
from synthaccept.forcing import edit as injection


@click.command("exec", context_settings={"allow_interspersed_args": False})
@common.forcing
@click.option("--real", is_flag=True, help="Strip the switch instead, as EVAL_ONLY=true does.")
@click.option("--print", "only_print", is_flag=True, help="Run nothing; print the arguments and changed variables.")
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
def exec_command(argv: tuple[str, ...], real: bool, only_print: bool, **options: Any) -> None:
    """Become a server, with the switch in its arguments and environment.

    \b
    Example:
      synthaccept exec -- vllm serve deepseek-ai/DeepSeek-V4-Pro -sc '{"method":"mtp","num_speculative_tokens":2}'
    """
    if real and options["al"] is not None:
        raise click.UsageError("--real and --al exclude each other")
    command, decision = execution.prepare(argv, os.environ, injection.request(**options), real)
    common.say([*decision.messages, *map(describe, decision.settings)])
    if only_print:
        names = sorted(name for name in {*os.environ, *command.env} if os.environ.get(name) != command.env.get(name))
        common.print_json({"argv": command.argv, "env": {name: command.env.get(name) for name in names}})
        return
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the server would inherit that
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execvpe(command.argv[0], command.argv, command.env)
    except OSError as error:
        raise Refusal(f"cannot start {command.argv[0]}: {error.strerror}") from error
