"""The short notes that stand beside a figure, and say what is doubtful about the points that it rests on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from synthaccept.groups import distinct
from synthaccept.report.point import Point

UNLIKE_SETUPS = "the set-ups differ"

WIDEST_LENGTH_RATIO = 1.02
"""Twins whose mean lengths are further apart than this were not sent the same requests."""


def joined(notes: Iterable[str | None]) -> str | None:
    return "; ".join(distinct(note for note in notes if note)) or None


def about_points(points: Sequence[Point]) -> str | None:
    notes = []
    unverified = sum(point.is_unverified for point in points)
    if unverified and unverified == len(points):
        notes.append("unverified")
    elif unverified:
        notes.append(f"{unverified:,} of {len(points):,} points unverified")

    if any(point.cautions for point in points):
        notes.append("a point has a warning")
    return joined(notes)


def about_pair(point: Point, twin: Point) -> list[str]:
    """Return the ways in which two points are not shown to differ in acceptance alone."""
    notes = []
    if point.draft_length is None or twin.draft_length is None:
        notes.append("k is not known")
    if difference(point, twin):
        notes.append(UNLIKE_SETUPS)
    if point.repeats != twin.repeats:
        notes.append("one side has fewer repeats")
    return notes


def difference(point: Point, other: Point) -> str | None:
    """Return how two points of one cell differ, apart from their acceptance and their draft length, if they do."""
    if point.conditions != other.conditions:
        return f"{point.conditions or 'nothing stated'} against {other.conditions or 'nothing stated'}"

    if point.curve_query and other.curve_query and point.draft_length and other.draft_length:
        drafter, other_drafter = _drafter(point), _drafter(other)
        if drafter != other_drafter:
            return f"{drafter} against {other_drafter}"

    if point.mean_lengths and other.mean_lengths:
        for length, other_length in zip(point.mean_lengths, other.mean_lengths, strict=True):
            if max(length, other_length) > WIDEST_LENGTH_RATIO * min(length, other_length):
                return f"{point.mean_lengths} against {other.mean_lengths}"
    return None


def _drafter(point: Point) -> str:
    """Return how a point's drafts are made. The verifier is left out, since forcing replaces it."""
    assert point.curve_query
    drafting = point.curve_query.drafting
    return " ".join(str(trait) for trait in (drafting.method, drafting.head, drafting.sampler) if trait)
