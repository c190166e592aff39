"""What an engine counted while it verified drafts, and what an injector reads those counts from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from types import MappingProxyType
from typing import NamedTuple

from synthaccept.model import Worker

MAX_INDEX_DIGITS = 3
"""A label with more digits is no position in a draft, and must not set the size of a tuple."""

MAX_LENGTH = 64
"""An interval whose mean length is above this is not believed."""

NEARLY_ALL = 0.97
"""A rate by position counts as 1 from here, since a few steps are cut short."""

FEWEST_DRAFTS_FOR_A_SHAPE = 100
"""The steps of a shorter interval may all have two lengths by chance."""


class ServerSetup(NamedTuple):
    """What is known of a server besides its output, from the job's recipe or from the user."""

    draft_length: int | None = None
    """The number of draft tokens in a step, or None if it is unknown."""
    worker: Worker | None = None
    """The worker as the job's recipe describes it, or None if there is no recipe."""
    ranks: int | None = None
    """The number of its data-parallel ranks, or None if it is unknown."""
    output_tokens: int | None = None
    """The output length of its requests, or None if it is unknown."""


class Sample(NamedTuple):
    """The value of one Prometheus series of one rank."""

    name: str
    """The name of the series, with any suffix such as `_total`."""
    labels: Mapping[str, str]
    """The value of each label, by the label's name."""
    value: float
    """The value at the time of the scrape."""


class Line(NamedTuple):
    """One line of a log that gives only the mean length of some steps."""

    length: float
    steps: int
    batch_size: int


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
    lines: Mapping[Line, int] = MappingProxyType({})
    """How often each such interval was logged, where the number of its steps is known."""
    two_point_drafts: float = 0
    """The drafts of the logged intervals whose steps all had one of two neighbouring lengths."""
    batches: float = 0
    """The number of steps of the whole batch, from counters that do not give the size of each."""
    requests: float = 0
    """The number of requests that the drafts belong to."""
    ranks: int | None = 1
    """How many data-parallel ranks these are the sum of, or None if the engine does not say."""
    cumulative: bool = False
    """They cover the server's whole life, although they stand in the result of one benchmark."""
    rates: tuple[float, ...] = ()
    """The rate for each position that the launch said it was forced to, if it gave rates in place of a length."""
    seed: int | None = None
    """The server's seed. Servers that have the same seed draw the same numbers."""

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

        The positions are dropped if either side has drafts without positions. What `other` says about the launch
        replaces what these say.
        """
        positions: tuple[float, ...] = ()
        if (self.positions or not self.drafts) and (other.positions or not other.drafts):
            positions = _add_by_index(self.positions, other.positions, sign)

        lines = dict(self.lines)
        for line, repeats in other.lines.items():
            lines[line] = lines.get(line, 0) + sign * repeats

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
            intervals=_add_by_index(self.intervals, other.intervals, sign),
            lines=lines,
            two_point_drafts=self.two_point_drafts + sign * other.two_point_drafts,
            batches=self.batches + sign * other.batches,
            requests=self.requests + sign * other.requests,
            ranks=other.ranks if other.drafts else self.ranks,
            cumulative=self.cumulative or other.cumulative,
            rates=last_to_say.rates,
            seed=self.seed if other.seed is None else other.seed,
        )


def from_histogram(histogram: Sequence[float]) -> Counts:
    """Return the counts of steps of which `histogram[n]` accepted exactly n drafts. Its last index is k."""
    positions = tuple(sum(histogram[accepted:]) for accepted in range(1, len(histogram)))
    return Counts(drafts=sum(histogram), accepted=sum(positions), positions=positions)


def from_sparse_histogram(steps_by_accepted: Mapping[str, float], drafted: float) -> Counts:
    """Return the counts of a histogram that leaves out its zeros. The number of drafted tokens tells where it ends."""
    steps = {int(accepted): float(count) for accepted, count in steps_by_accepted.items()}
    drafts = sum(steps.values())
    if not drafts:
        return Counts()

    k = max(*steps, round(drafted / drafts))
    if k >= 10**MAX_INDEX_DIGITS:
        raise ValueError("no draft is that long")
    histogram = [steps.get(accepted, 0.0) for accepted in range(k + 1)]
    return from_histogram(histogram)._replace(drafted=drafted)


def from_intervals(intervals: Iterable[tuple[float, tuple[float, ...], int]]) -> Counts:
    """Return the drafts and positions of a log's intervals. Each is its drafts, its rates, and how often it occurs."""
    drafts_by_rates: dict[tuple[float, ...], float] = defaultdict(float)
    of_long_intervals: dict[tuple[float, ...], float] = defaultdict(float)
    for drafts, rates, repeats in intervals:
        drafts_by_rates[rates] += drafts * repeats
        if drafts >= FEWEST_DRAFTS_FOR_A_SHAPE:
            of_long_intervals[rates] += drafts * repeats

    positions = [0.0] * max(map(len, drafts_by_rates), default=0)
    for rates, drafts in drafts_by_rates.items():
        for position, rate in enumerate(rates):
            positions[position] += rate * drafts

    two_point_drafts = sum(drafts for rates, drafts in of_long_intervals.items() if _are_two_point(rates))
    return Counts(drafts=sum(drafts_by_rates.values()), positions=tuple(positions), two_point_drafts=two_point_drafts)


def _are_two_point(rates: Sequence[float]) -> bool:
    """Return whether all rates but one are 1 or 0."""
    return sum(0 < rate < NEARLY_ALL for rate in rates) <= 1


def interval_histogram(drafts_by_mean: Mapping[float, float]) -> tuple[float, ...]:
    """Return `Counts.intervals` for intervals that had these mean lengths."""
    histogram = [0.0] * (2 * math.ceil(max(drafts_by_mean, default=0)) + 1)
    for mean, drafts in drafts_by_mean.items():
        histogram[math.floor(mean) + math.ceil(mean)] += drafts
    return tuple(histogram)


def squares_of_batches(drafts: float, batches: float, large_batch: float) -> float:
    """Return `Counts.squares` for batches that each hold either one request or `large_batch` of them."""
    # The sum of b * b over all batches is their number, plus the sum of (b - 1) * (b + 1).
    return batches + max(drafts - batches, 0) * (large_batch + 1)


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
