"""What an engine counted while it verified drafts, and what an injector reads those counts from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from synthaccept.model import Worker

MAX_INDEX_DIGITS = 3
"""A label with more digits is no position in a draft, and must not set the size of a tuple."""


class ServerSetup(NamedTuple):
    """What is known of a server besides its output, from the job's recipe or from the user."""

    draft_length: int | None = None
    """The number of draft tokens in a step, or None if it is unknown."""
    worker: Worker | None = None
    """The worker as the job's recipe describes it, or None if there is no recipe."""


class Sample(NamedTuple):
    """The value of one Prometheus series of one rank."""

    name: str
    """The name of the series, with any suffix such as `_total`."""
    labels: Mapping[str, str]
    """The value of each label, by the label's name."""
    value: float
    """The value at the time of the scrape."""


class Counts(NamedTuple):
    """What a log, a scrape or a result says about acceptance. A field keeps its default if the engine does not say."""

    drafts: float = 0
    """The number of verification steps, summed over requests."""
    accepted: float = 0
    """The number of accepted draft tokens. The target model's own tokens are not among them."""
    positions: tuple[float, ...] = ()
    """For each position in a draft, the number of drafts that were accepted at least that far."""
    drafted: float = 0
    """The number of draft tokens that were proposed."""
    squares: float = 0
    """The sum, over all random draws, of the square of the number of drafts that each draw served.

    It stays 0 for an engine that makes a separate draw for each draft.
    """
    rounding: float = 0
    """How far the mean can be from the true one because the engine printed rounded numbers."""
    forced: bool | None = None
    """True if the launch or the engine said that it was forced, and False if it has no switch or ignores it."""
    asked: float | None = None
    """The acceptance length that the launch or the engine said it was forced to."""
    intervals: tuple[float, ...] = ()
    """A histogram of the drafts, for an engine that reports only the mean length of each interval.

    An interval's drafts are counted at index floor(mean) + ceil(mean). So index 4 is for a mean of exactly 2, and
    index 5 is for any mean between 2 and 3.
    """

    @property
    def mean(self) -> float:
        """The acceptance length: the accepted draft tokens in a step, plus the target model's own token."""
        return 1 + self.accepted / self.drafts

    @property
    def draws(self) -> float:
        """The effective number of independent draws, by Kish's formula."""
        if not self.squares:
            return self.drafts
        return self.drafts**2 / self.squares

    def plus(self, other: Counts, sign: int = 1) -> Counts:
        """Return the sum of these counts and the later ones in `other`, or their difference if `sign` is -1.

        The positions are dropped if either side has drafts without positions. If `other` says whether it was forced,
        its `forced` and `asked` replace these. The intervals are added whatever the sign.
        """
        positions: tuple[float, ...] = ()
        if (self.positions or not self.drafts) and (other.positions or not other.drafts):
            positions = _add_by_index(self.positions, other.positions, sign)

        last_to_say = self if other.forced is None else other
        return Counts(
            drafts=self.drafts + sign * other.drafts,
            accepted=self.accepted + sign * other.accepted,
            positions=positions,
            drafted=self.drafted + sign * other.drafted,
            squares=self.squares + sign * other.squares,
            rounding=max(self.rounding, other.rounding),
            forced=last_to_say.forced,
            asked=last_to_say.asked,
            intervals=_add_by_index(self.intervals, other.intervals),
        )


def _add_by_index(first: Sequence[float], second: Sequence[float], sign: int = 1) -> tuple[float, ...]:
    """Return `first + sign * second` at each index. The shorter sequence is padded with zeros."""
    sums = []
    for left, right in zip_longest(first, second, fillvalue=0.0):
        sums.append(left + sign * right)
    return tuple(sums)


def total(samples: Sequence[Sample], name: str) -> float:
    """Return the sum of the series with this name, whatever their labels."""
    return sum(sample.value for sample in samples if sample.name == name)


def by_index(samples: Sequence[Sample], name: str, label: str) -> tuple[float, ...]:
    """Return the values of the series with this name, in the order of a label that counts from 0.

    An index that has no series gets the value 0.
    """
    values = {}
    for sample in samples:
        index = sample.labels.get(label, "")
        if sample.name == name and index.isdecimal() and len(index) <= MAX_INDEX_DIGITS:
            values[int(index)] = sample.value

    if not values:
        return ()
    return tuple(values.get(position, 0.0) for position in range(max(values) + 1))
