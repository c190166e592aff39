"""How each frontier is named and drawn. Twins share a colour, and the forced one has a dashed line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.evidence.verdicts import MISMATCH
from synthaccept.groups import distinct, grouped
from synthaccept.messages import printable
from synthaccept.report.point import NOT_STATED, REAL, Point, usable

COLOURS = ["#1f83d0", "#e0661a", "#11a579", "#cc79a7", "#c99700", "#56b4e9", "#9467bd", "#a0715c", "#8f9a27", "#d6456b"]
"""The first six follow Okabe and Ito's, which readers with colour blindness can tell apart. All show on dark too."""

SPECULATION_OFF_COLOUR = "#858d96"

SOLID = [1, 0]
DASHES = [[7, 4], [2, 3], [12, 4, 2, 4], [14, 6], [4, 8]]
"""The lengths of the strokes and the spaces, for each further line of one colour."""

BETWEEN_WORDS = re.compile(r"[^\w.]")
"""What separates the words of an arm's name. A length such as 2.27 is one word."""


class Style(NamedTuple):
    label: str
    colour: str
    dash: list[int]


class Legend:
    """Gives a series the same colour in every workload."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}

    def styles(self, points: Sequence[Point]) -> dict[str, Style]:
        """Return the style of each series of one workload. Each real series comes just before its forced ones."""
        by_series = grouped(points, lambda point: point.series)
        twin_series = _twin_series(points)
        real_first = sorted(by_series, key=lambda series: series in twin_series)

        styles = {}
        dashes_used: Counter[str] = Counter()
        for owner, family in grouped(real_first, lambda series: twin_series.get(series, series)).items():
            colour = self._colour(owner, by_series[owner])
            for series in family:
                dash = SOLID
                if any(point.forced for point in by_series[series]):
                    dash = DASHES[dashes_used[colour] % len(DASHES)]
                    dashes_used[colour] += 1
                styles[series] = Style(printable(_label(series, by_series[series])), colour, dash)
        return styles

    def _colour(self, series: str, points: Sequence[Point]) -> str:
        if series not in self._colours:
            is_off = all(point.draft_length == 0 for point in points)
            if is_off and SPECULATION_OFF_COLOUR not in self._colours.values():
                self._colours[series] = SPECULATION_OFF_COLOUR
            else:
                taken = sum(colour != SPECULATION_OFF_COLOUR for colour in self._colours.values())
                self._colours[series] = COLOURS[taken % len(COLOURS)]
        return self._colours[series]


def _twin_series(points: Sequence[Point]) -> dict[str, str]:
    """Return the real series that each forced one is compared with, even if all its points failed."""
    real_series = {(point.arm, point.draft_length): point.series for point in points if point.forced is False}
    twins = {}
    for point in points:
        draft_length = point.twin.draft_length if point.twin else point.draft_length
        if point.forced and point.baseline and (point.baseline, draft_length) in real_series:
            twins[point.series] = real_series[point.baseline, draft_length]
    return twins


def _label(series: str, points: Sequence[Point]) -> str:
    """Return the name of a series, followed by what the name does not already say of its acceptance."""
    measured = usable(points)
    if not measured:
        cause = MISMATCH if any(point.status == MISMATCH for point in points) else "failed"
        return f"{series} ({cause}, not drawn)"

    acceptance = _acceptance(measured)
    if acceptance == NOT_STATED:
        return series

    words_in_name = BETWEEN_WORDS.split(series)
    additions = [word for word in acceptance.split() if word not in words_in_name]
    realised = [point.realised_acceptance_length for point in measured if point.realised_acceptance_length]
    if acceptance == REAL and realised:
        extremes = distinct(f"{length:.2f}" for length in (min(realised), max(realised)))
        additions.append(f"AL {' to '.join(extremes)}")

    if not additions:
        return series
    return f"{series} ({' '.join(additions)})"


def _acceptance(points: Sequence[Point]) -> str:
    """Return the acceptance that some points share, in words. If they differ, it is just forced or real."""
    if len({point.acceptance for point in points}) == 1:
        return points[0].acceptance
    if any(point.forced for point in points):
        return "forced"
    return REAL
