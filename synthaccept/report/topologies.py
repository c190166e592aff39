"""Tells which job folders ran one topology, by a fingerprint of their recipes, and names it after those recipes."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Sequence

from synthaccept.engine_api.registry import speculation
from synthaccept.errors import Refusal
from synthaccept.report.point import Point, distinct, grouped
from synthaccept.runs.templates import Template, digest, with_draft_length
from synthaccept.text.data import mapping_at

FINGERPRINT_DIGITS = 6

LOAD_VARIABLES = ("CONC", "CONC_LIST", "RESULT_FILENAME")
"""InferenceX runs one agentic job for each concurrency, and these tell such jobs apart."""

SWEEP_SUFFIX = re.compile(r"(-k\d+)?-(al[\d.]+|nosynthetic|off)(-r\d+)?-[0-9a-f]{10}$")
"""What `sweep plan` adds to a recipe's name."""

ARM_SUFFIX = re.compile(r"([-_](k\d+|mtp\d*|al[\d.]+|(no)?synthetic|forced|real|baseline|off))+$")
"""The words by which people tell apart the recipes of one topology."""


def fingerprint(template: Template) -> str:
    """Return a short hash of what a recipe launches, whatever the job's name and its concurrencies."""
    meaning = template.meaning()
    benchmark = mapping_at(meaning, "benchmark")
    variables = mapping_at(benchmark, "env") | dict.fromkeys(LOAD_VARIABLES)
    without_load = benchmark | {"concurrencies": None, "env": variables}
    return digest(meaning | {"name": None, "benchmark": without_load})[:FINGERPRINT_DIGITS]


def fingerprint_without_speculation(template: Template) -> str:
    """Return the fingerprint that a job shares with its twins, and with the jobs at other draft lengths."""
    if any(speculation(worker) for worker in template.variant.workers if worker.generates):
        with contextlib.suppress(Refusal):  # the engine cannot have speculation turned off
            return fingerprint(with_draft_length(template, 0))
    return fingerprint(template)


def name_after_recipes(points: Sequence[Point]) -> None:
    """Put a name in place of each fingerprint. Recipes that differ but have one name keep their fingerprint too."""
    of_job_folders = [point for point in points if point.recipe_name]
    for workload_points in grouped(of_job_folders, lambda point: point.workload).values():
        # A topology starts with its fingerprint. A rate of requests may follow.
        topologies = grouped(workload_points, lambda point: point.topology[:FINGERPRINT_DIGITS])
        names = {digits: _common_name(topology_points) for digits, topology_points in topologies.items()}
        uses = Counter(names.values())

        for digits, name in names.items():
            if uses[name] > 1:
                name += f" ({digits})"
            for point in topologies[digits]:
                point.topology = name + point.topology[FINGERPRINT_DIGITS:]


def _common_name(points: Sequence[Point]) -> str:
    """Return the name of one topology's recipes. If they differ, it is the shortest, without what names an arm."""
    names = distinct(SWEEP_SUFFIX.sub("", point.recipe_name or "") for point in points)
    if len(names) > 1:
        names = [ARM_SUFFIX.sub("", name) for name in names]
    return min(names, key=len)
