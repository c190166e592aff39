"""What an engine counted while it verified drafts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from synthaccept.model import Worker


class ServerSetup(NamedTuple):
    """What is known of a server besides its output, from the job's recipe or the user."""

    draft_length: int | None = None
    worker: Worker | None = None


class Sample(NamedTuple):
    """One Prometheus series of one rank."""

    name: str
    labels: Mapping[str, str]
    value: float


class Counts(NamedTuple):
    drafts: float = 0
    """Verification steps, summed over requests."""
    accepted: float = 0
    """Accepted draft tokens, without the target's own."""
    positions: tuple[float, ...] = ()
    """How many drafts were accepted as far as each position. Empty if the engine does not say."""
    drafted: float = 0
    """Proposed draft tokens. 0 if the engine does not say."""
    squares: float = 0
    """Where one random draw serves several drafts: the sum over draws of that number, squared."""
    rounding: float = 0
    """How far the engine's printing can have moved the mean."""
    forced: bool | None = None
    """Whether the launch or the engine said that it was forced, or that it has no switch or ignores it."""
    asked: float | None = None
    """The length that was said."""
    intervals: tuple[float, ...] = ()
    """Drafts by the floor plus the ceiling of their interval's mean, where an engine gives only such means."""

    @property
    def mean(self) -> float:
        return 1 + self.accepted / self.drafts

    @property
    def draws(self) -> float:
        """The effective number of independent draws (Kish's formula)."""
        return self.drafts**2 / self.squares if self.squares else self.drafts

    def plus(self, other: Counts, sign: int = 1) -> Counts:
        """Positions are kept only where both sides have them."""
        shaped = all(side.positions or not side.drafts for side in (self, other))
        pairs = zip_longest(self.positions, other.positions, fillvalue=0.0) if shaped else ()
        return Counts(
            self.drafts + sign * other.drafts,
            self.accepted + sign * other.accepted,
            tuple(mine + sign * theirs for mine, theirs in pairs),
            self.drafted + sign * other.drafted,
            self.squares + sign * other.squares,
            max(self.rounding, other.rounding),
            *((self.forced, self.asked) if other.forced is None else (other.forced, other.asked)),
            tuple(map(sum, zip_longest(self.intervals, other.intervals, fillvalue=0.0))),
        )


def total(samples: Sequence[Sample], name: str) -> float:
    return sum(sample.value for sample in samples if sample.name == name)


def by_index(samples: Sequence[Sample], name: str, label: str) -> tuple[float, ...]:
    """A series whose label counts from 0, with 0 where an index is missing."""
    found = {
        int(index): sample.value
        for sample in samples
        if sample.name == name and (index := sample.labels.get(label, "")).isdecimal() and len(index) < 4
    }
    return tuple(found.get(index, 0.0) for index in range(max(found, default=-1) + 1))
