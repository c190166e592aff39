"""Tells which job folders ran one topology, by a fingerprint of their recipes, and names it after those recipes."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from synthaccept.engine_api.registry import speculation
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.benchmark import without_load
from synthaccept.groups import distinct, grouped
from synthaccept.report.point import JobRecipe, Point
from synthaccept.runs.templates import Template, digest, with_draft_length
from synthaccept.text.data import mapping_at

FINGERPRINT_DIGITS = 6

SWEEP_SUFFIX = re.compile(r"(-k\d+)?-(al[\d.]+|nosynthetic|off)(-c\d+)?(-r\d+)?-[0-9a-f]{10}$")
"""What `sweep plan` adds to a recipe's name."""

ARM_SUFFIX = re.compile(r"([-_](k\d+|mtp\d*|al[\d.]+|(no)?synthetic|forced|real|baseline|off))+$")
"""The words by which people tell apart the recipes of one topology."""


def describe(template: Template, folder_name: str) -> JobRecipe:
    """Return a job's recipe, with the fingerprint that it shares with its twins and with the other draft lengths."""
    if any(speculation(worker) for worker in template.variant.workers if worker.generates):
        with contextlib.suppress(Refusal):  # the engine cannot have speculation turned off
            template = with_draft_length(template, 0)
    launches = _launches(template)
    return JobRecipe(str(template.content.get("name") or folder_name), _short_hash(launches), launches)


def fingerprint(template: Template) -> str:
    return _short_hash(_launches(template))


def _short_hash(launches: Mapping[str, Any]) -> str:
    return digest(launches)[:FINGERPRINT_DIGITS]


def _launches(template: Template) -> dict[str, Any]:
    """Return what a recipe launches, whatever the job's name and its concurrencies."""
    meaning = without_load(mapping_at(template.meaning()))
    return meaning | {"name": None, "benchmark": meaning["benchmark"] | {"concurrencies": None}}


def name_after_recipes(points: Sequence[Point]) -> None:
    """Put a name in place of each fingerprint. Recipes that differ but have one name keep their fingerprint too."""
    for workload_points in grouped(points, lambda point: point.workload).values():
        recipes = [point.recipe for point in workload_points if point.recipe]
        names = {}
        for digits, alike in grouped(recipes, lambda recipe: recipe.fingerprint).items():
            names[digits] = _common_name(alike)
        uses = Counter(names.values())

        for point in workload_points:
            if point.recipe:
                digits = point.recipe.fingerprint
                name = names[digits]
                if uses[name] > 1:
                    name += f" ({digits})"
                point.topology = point.topology.replace(digits, name, 1)


def _common_name(recipes: Sequence[JobRecipe]) -> str:
    """Return the name of one topology's recipes. If they differ, it is the shortest, without what names an arm."""
    names = distinct(SWEEP_SUFFIX.sub("", recipe.name) for recipe in recipes)
    if len(names) > 1:
        names = [ARM_SUFFIX.sub("", name) for name in names]
    return min(names, key=len)
