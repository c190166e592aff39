"""Parses Prometheus text into scrapes. A scrape is what each rank of a server had counted at one moment."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, Sample, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.model import PREFILL

PROCESS_START = "process_start_time_seconds"
"""The series in which Prometheus clients say when their process started."""

LARGEST_VALUE = 1e18
"""A value this large is damage, and not a count."""

POSITIONS_TOLERANCE = 0.01
"""The share by which the counts by position may miss the number of accepted tokens that they should add up to."""


class Rank(NamedTuple):
    """One part of a server that has counters of its own."""

    injector: Injector
    labels: tuple[tuple[str, str], ...]
    """The sorted names and values of the labels that tell it from the other ranks."""


class RankSnapshot(NamedTuple):
    """One rank's part of one scrape."""

    counts: Counts
    created: float | None
    """When the counters were made, if the server says."""
    samples: list[Sample]


Scrape = dict[Rank, RankSnapshot]


def series_prefixes() -> tuple[str, ...]:
    """Return how the names of all the series that are read begin."""
    prefixes = [PROCESS_START]
    for injector in registry.every():
        prefixes += injector.metric_prefixes
    return tuple(prefixes)


def parse(lines: Iterable[str], setup: ServerSetup) -> Iterator[Scrape]:
    """Yield each scrape in the text. There is always at least one, which may be empty.

    A series that comes again starts the next scrape, as in a file that was appended to.
    """
    samples: dict[str, Sample] = {}
    for sample in _samples(lines):
        series = f"{sample.name}{sorted(sample.labels.items())}"
        if series in samples:
            yield _scrape(samples.values(), setup)
            samples = {}
        if 0 <= sample.value < LARGEST_VALUE:
            samples[series] = sample
    yield _scrape(samples.values(), setup)


def _samples(lines: Iterable[str]) -> Iterator[Sample]:
    """Yield the samples of the series that are read, and pass over damaged lines."""
    prefixes = series_prefixes()
    previous_had_point = False
    for line in lines:
        if not line.startswith(prefixes):
            continue

        # Where values have a decimal point, a last line without one was cut inside its value.
        has_point = "." in line.rpartition(" ")[2]
        if previous_had_point and not has_point and not line.endswith("\n"):
            return
        previous_had_point = has_point

        sample = _parse_line(line)
        if sample:
            yield sample


def _parse_line(line: str) -> Sample | None:
    try:
        family = next(iter(text_string_to_metric_families(line.strip())))
        (sample,) = family.samples
    except (ValueError, IndexError, StopIteration):
        return None
    return Sample(sample.name, sample.labels, sample.value)


def _scrape(samples: Iterable[Sample], setup: ServerSetup) -> Scrape:
    """Sort the samples of one scrape by rank, and count each rank. Prefill ranks are left out."""
    process_start = None
    samples_by_rank: dict[Rank, list[Sample]] = {}
    for sample in samples:
        if sample.name == PROCESS_START:
            process_start = sample.value
        if PREFILL in sample.labels.values():
            continue
        for injector in registry.every():
            if sample.name.startswith(injector.metric_prefixes):
                samples_by_rank.setdefault(_rank_of(sample, injector), []).append(sample)

    scrape: Scrape = {}
    for rank, rank_samples in samples_by_rank.items():
        # Prometheus's Python client gives each counter a `_created` series, which holds a time.
        creation_times = [sample.value for sample in rank_samples if sample.name.endswith("_created")]
        scrape[rank] = RankSnapshot(
            counts=_count(rank.injector, rank_samples, setup),
            created=min(creation_times, default=process_start),
            samples=rank_samples,
        )
    return scrape


def _rank_of(sample: Sample, injector: Injector) -> Rank:
    labels = [(name, value) for name, value in sample.labels.items() if name not in injector.metric_detail_labels]
    return Rank(injector, tuple(sorted(labels)))


def _count(injector: Injector, samples: list[Sample], setup: ServerSetup) -> Counts:
    """Return a rank's counts, without those by position if some of their series were cut off."""
    counts = injector.read_metrics(samples, setup) or Counts()
    if math.isclose(sum(counts.positions), counts.accepted, rel_tol=POSITIONS_TOLERANCE):
        return counts
    return counts._replace(positions=())
