"""Adds readings up, so that no step is counted twice."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from synthaccept.engine_api.counts import Counts
from synthaccept.evidence.reading import LOG, METRICS, RESULT, Reading


class PooledReadings(NamedTuple):
    readings: Sequence[Reading]
    """All of them, with the launches and those that counted nothing."""
    with_drafts: list[Reading]
    summed: list[Reading]
    """Those that `total` is the sum of."""
    surely_distinct: list[Reading]
    """What is left of `summed` if the scrapes that may be of one server are taken to be so."""
    total: Counts


def pool(readings: Sequence[Reading]) -> PooledReadings:
    """Sum the readings of the kind that has the most draws.

    Metrics, logs and results count the same steps, so only one kind can go into the total.
    """
    with_drafts = [reading for reading in readings if reading.counts.drafts > 0]

    candidates = []
    for kind in (METRICS, LOG, RESULT):
        of_kind = [reading for reading in with_drafts if reading.kind == kind]
        candidates.append(_latest_of_each(of_kind, key=lambda reading: reading.counters_key))
    summed = max(candidates, key=lambda candidate: round(sum_counts(candidate).draws))

    return PooledReadings(
        readings=readings,
        with_drafts=with_drafts,
        summed=summed,
        surely_distinct=_latest_of_each(summed, key=lambda reading: reading.labels_key),
        total=sum_counts(summed),
    )


def sum_counts(readings: Iterable[Reading]) -> Counts:
    total = Counts()
    for reading in readings:
        total = total.plus(reading.counts)
    return total


def _latest_of_each(readings: Iterable[Reading], key: Callable[[Reading], Hashable]) -> list[Reading]:
    """Return one reading for each key, and all those that have none, in the order of their names.

    Of several scrapes of the same counters, the one with the most drafts is the latest, and includes the others.
    """
    latest = {}
    for reading in sorted(readings, key=lambda reading: reading.counts.drafts):
        latest[key(reading) or id(reading)] = reading
    return sorted(latest.values(), key=lambda reading: reading.name)
