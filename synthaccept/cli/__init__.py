"""The command line. Each command parses options, calls the core and prints, and is imported only when it is run."""

from __future__ import annotations

import importlib
from typing import Any

import click

from synthaccept.errors import Refusal

COMMANDS = {
    "inject": "edit",
    "strip": "edit",
    "hook": "edit",
    "lookup": "lookup",
    "exec": "execute",
    "check": "check",
    "pair": "check",
    "verify": "verify",
    "sweep": "sweep",
    "calibrate": "sweep",
    "report": "report",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), f"{cmd_name}_command"
        )
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except (Refusal, OSError, MemoryError) as error:
            click.echo(f"error: {str(error) or 'there is not enough memory for this input'}", err=True)
            raise SystemExit(1) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="synthaccept")
def main() -> None:
    """Force, check and verify the acceptance length (AL) in speculative-decoding benchmarks.

    \b
    Example:
      synthaccept inject recipe.yaml --diff

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_SYNTHACCEPT_COMPLETE=bash_source synthaccept)"
    """
