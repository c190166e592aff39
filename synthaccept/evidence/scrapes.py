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

RANK_LABELS = ("dp_rank", "data_parallel_rank", "engine", "rank")
"""The labels by which engines name a data-parallel rank. Any other label may tell servers apart."""

LARGEST_VALUE = 1e18
"""A value this large is damage, and not a count."""

POSITIONS_TOLERANCE = 0.01
"""The share by which the counts by position may miss the number of accepted tokens that they should add up to."""


class Rank(NamedTuple):
    """One part of a server that has counters of its own."""

    injector: Injector
    labels: tuple[tuple[str, str], ...]
    """The sorted names and values of the labels that tell it from the other ranks."""

    @property
    def number(self) -> str:
        """Which of its server's ranks it is, or an empty string if no label says."""
        return ",".join(value for name, value in self.labels if name in RANK_LABELS)

    @property
    def server_labels(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, value) for name, value in self.labels if name not in RANK_LABELS)


class RankSnapshot(NamedTuple):
    """One rank's part of one scrape."""

    counters: Counts
    """What it has counted since it started."""
    interval: Counts
    """Its last few steps, for an engine whose gauges give those."""
    gauges: list[Sample]
    """They stay the same until the next interval ends."""
    created: float | None
    """When the counters were made, if the server says."""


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
            yield of_samples(samples.values(), setup)
            samples = {}
        samples[series] = sample
    yield of_samples(samples.values(), setup)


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

        sample = parse_line(line)
        if sample:
            yield sample


def parse_line(line: str) -> Sample | None:
    """Return the sample in one line of Prometheus text, or None if the line is damaged."""
    try:
        family = next(iter(text_string_to_metric_families(line.strip())))
        (sample,) = family.samples
    except (ValueError, IndexError, StopIteration):
        return None
    return Sample(sample.name, sample.labels, sample.value)


def of_samples(samples: Iterable[Sample], setup: ServerSetup) -> Scrape:
    """Sort the samples of one scrape by rank, and count each rank. Prefill ranks are left out."""
    process_start = None
    samples_by_rank: dict[Rank, list[Sample]] = {}
    for sample in samples:
        if not 0 <= sample.value < LARGEST_VALUE:
            continue
        if sample.name == PROCESS_START:
            process_start = sample.value
        if PREFILL in sample.labels.values():
            continue
        for injector in registry.every():
            if sample.name.startswith(injector.metric_prefixes):
                samples_by_rank.setdefault(_rank_of(sample, injector), []).append(sample)

    return {rank: _snapshot(rank, samples, process_start, setup) for rank, samples in samples_by_rank.items()}


def _snapshot(rank: Rank, samples: list[Sample], process_start: float | None, setup: ServerSetup) -> RankSnapshot:
    # Prometheus's Python client gives each counter a `_created` series, which holds a time.
    created = min((sample.value for sample in samples if sample.name.endswith("_created")), default=process_start)
    counts = _count(rank.injector, samples, setup)
    if not rank.injector.metrics_are_intervals:
        return RankSnapshot(counts, Counts(), [], created)
    gauges = [sample for sample in samples if not sample.name.endswith("_total")]
    if counts.batches:
        return RankSnapshot(counts, _count(rank.injector, gauges, setup), gauges, created)
    return RankSnapshot(Counts(), counts, gauges, created)


def _rank_of(sample: Sample, injector: Injector) -> Rank:
    labels = [(name, value) for name, value in sample.labels.items() if name not in injector.metric_detail_labels]
    return Rank(injector, tuple(sorted(labels)))


def _count(injector: Injector, samples: list[Sample], setup: ServerSetup) -> Counts:
    """Return a rank's counts, without those by position if some of their series were cut off."""
    counts = injector.read_metrics(samples, setup) or Counts()
    if math.isclose(sum(counts.positions), counts.accepted, rel_tol=POSITIONS_TOLERANCE):
        return counts
    return counts._replace(positions=())
