"""Finds the reference value of each point: the length that the curve gives for its model and draft length."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from synthaccept.curves import selection
from synthaccept.curves.selection import CurveQuery
from synthaccept.errors import Refusal
from synthaccept.model import Drafting
from synthaccept.report.point import Point
from synthaccept.workspace import settings

ROUNDING = 0.005
"""Curves give two decimals."""

WIDEST_HALF_WIDTH = 0.02
"""Counts that are less precise than this cannot stand in for a stated length."""


class CurveChoice(NamedTuple):
    """What the user's options say about the curve. Where they say nothing, the jobs and the settings decide."""

    references: Sequence[str] = ()
    name: str | None = None
    thinking: str | None = None


def assign(points: Sequence[Point], choice: CurveChoice) -> list[str]:
    """Set each point's reference value. One that a sweep's plan looked up stands, unless the user chooses a curve.

    Return a warning if the repository's settings cannot be read, since most of a report does not need them.
    """
    warnings = []
    try:
        repository = settings.load(settings.nearest_file("."), choice.references)
    except Refusal as refusal:
        if choice != CurveChoice():
            raise
        warnings.append(f"no reference value was looked up: {refusal.place}: {refusal.cause}")
        repository = settings.RepositorySettings(curves=())
    if choice.name:
        selection.named(repository.curves, choice.name)

    @functools.cache
    def look_up(query: CurveQuery, k: int, thinking: str, forced_length: float | None) -> float | None:
        try:
            fitting = selection.fitting_values(repository.curves, query._replace(name=choice.name), k, thinking)
            return float(selection.choose(fitting, Decimal(str(forced_length or 0))).length)
        except Refusal:
            return None

    planned = {}
    if choice == CurveChoice():
        planned = {_plan_key(point): point.reference_value for point in points if point.reference_value}

    for point in points:
        point.reference_value = planned.get(_plan_key(point))
        if point.draft_length and not point.reference_value:
            thinking = choice.thinking or point.thinking or repository.thinking
            point.reference_value = look_up(_query(point), point.draft_length, thinking, point.acceptance_length)
    return warnings


def _plan_key(point: Point) -> tuple[str, str, int | None]:
    return point.run, point.topology, point.draft_length


def _query(point: Point) -> CurveQuery:
    """Return what is known of a point's curve. Its own model is among the names, since --model may have given it."""
    query = point.curve_query or CurveQuery((), Drafting())
    if point.model:
        return query._replace(models=(point.model, *query.models))
    return query


def is_at_reference(point: Point) -> bool:
    """Return whether a point was forced to its reference value. If no length is stated, precise counts can show it."""
    if not point.forced or not point.reference_value:
        return False
    if point.acceptance_length:
        return abs(point.acceptance_length - point.reference_value) < ROUNDING

    if not point.realised_acceptance_length or not point.half_width or point.half_width > WIDEST_HALF_WIDTH:
        return False
    return abs(point.realised_acceptance_length - point.reference_value) <= point.half_width
