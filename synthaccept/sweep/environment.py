"""The variables that a job is submitted with, which its servers and its benchmark inherit."""

from __future__ import annotations

import re
from collections.abc import Mapping

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import mentions
from synthaccept.formats.inferencex.launch import LENGTH, OPT_IN
from synthaccept.model import EVAL_ONLY, RUN_EVAL
from synthaccept.values import FALSE

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RENAME_ALL_JOBS = ("RUNNER_NAME", "SBATCH_JOB_NAME")


def spoiling_names() -> set[str]:
    """Return the variables that would change an arm, or take from a job the name by which it is found."""
    return {EVAL_ONLY, RUN_EVAL, OPT_IN, LENGTH, *registry.variables(), *RENAME_ALL_JOBS}


def spoils_a_sweep(name: str, value: str) -> bool:
    if name in (EVAL_ONLY, RUN_EVAL):
        return value.lower() not in FALSE
    return name in spoiling_names()


def refuse_unless_exportable(variables: Mapping[str, str], place: Place) -> None:
    """Refuse a variable that a process cannot be given, or that would spoil the sweep."""
    for name, value in variables.items():
        if not re.fullmatch(NAME, name) or "\0" in value:
            raise Refusal(f"{name!r} cannot be a variable", place, "write it as NAME=value")

        holds_a_switch = any(found.mention.may_force for found in mentions.in_data({name: value}, registry.every()))
        if holds_a_switch:
            raise Refusal(f"{name} would force the real jobs too", place, "remove it, and use acceptance_lengths")
        if spoils_a_sweep(name, value):
            raise Refusal(f"a sweep cannot pass {name} on to its jobs", place, "remove it")
