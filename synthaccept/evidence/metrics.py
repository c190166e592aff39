"""Counts from Prometheus text: one scrape, or a run of them with restarts between."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, Sample, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.evidence.reading import METRICS, Reading
from synthaccept.model import PREFILL

STARTED = "process_start_time_seconds"
SNAPSHOT = r"metrics-(before|after-c\d[^/]*)\.txt$"
Rank = tuple[Injector, tuple[tuple[str, str], ...]]


class State(NamedTuple):
    counts: Counts
    started: float | None
    """When the counters were made, if the server says."""
    samples: list[Sample]


def prefixes() -> tuple[str, ...]:
    return (STARTED, *(prefix for injector in registry.every() for prefix in injector.metric_prefixes))


def scrapes(lines: Iterable[str], run: ServerSetup) -> Iterator[dict[Rank, State]]:
    """A series that comes again starts the next scrape, as in a file that was appended to."""
    wanted, samples = prefixes(), dict[str, Sample]()
    has_point = False
    for line in lines:
        if not line.startswith(wanted):
            continue
        if has_point and not line.endswith("\n") and "." not in line.rpartition(" ")[2]:
            break  # the file was cut inside this value
        has_point = "." in line.rpartition(" ")[2]
        try:
            ((name, labels, value, *_),) = next(iter(text_string_to_metric_families(line.strip()))).samples
        except (ValueError, IndexError, StopIteration):
            continue
        series = f"{name}{sorted(labels.items())}"
        if series in samples:
            yield _by_rank(samples.values(), run)
            samples = {}
        if 0 <= value < 1e18:
            samples[series] = Sample(name, labels, value)
    yield _by_rank(samples.values(), run)


def _by_rank(samples: Iterable[Sample], run: ServerSetup) -> dict[Rank, State]:
    groups: dict[Rank, list[Sample]] = {}
    process = None
    for sample in samples:
        process = sample.value if sample.name == STARTED else process
        for injector in registry.every():
            if sample.name.startswith(injector.metric_prefixes) and PREFILL not in sample.labels.values():
                labels = (item for item in sample.labels.items() if item[0] not in injector.metric_detail_labels)
                groups.setdefault((injector, tuple(sorted(labels))), []).append(sample)
    states = {}
    for rank, group in groups.items():
        counts = rank[0].read_metrics(group, run) or Counts()
        if not math.isclose(sum(counts.positions), counts.accepted, rel_tol=0.01):  # some series were cut off
            counts = counts._replace(positions=())
        started = min((sample.value for sample in group if sample.name.endswith("_created")), default=process)
        states[rank] = State(counts, started, group)
    return states


class Server:
    """Adds up what one server did over its scrapes, after an optional earlier one."""

    def __init__(self, name: str, since: dict[Rank, State] | None = None) -> None:
        self.name = name
        self._last = dict(since or {})
        self._totals: dict[Rank, Counts] = {}
        self._subtracted = since is None

    def add(self, scrape: dict[Rank, State]) -> None:
        for rank, now in scrape.items():
            last, gained = self._last.get(rank), now.counts
            if last and rank[0].metrics_are_intervals:
                gained = Counts() if last.samples == now.samples else now.counts  # it is still the same interval
            elif last and last.started == now.started:
                step = now.counts.plus(last.counts, -1)
                if step.drafts >= 0 and step.accepted >= 0:  # or else the counters were reset
                    gained = step
                    self._subtracted |= rank not in self._totals
            self._totals[rank] = self._totals.get(rank, Counts()).plus(gained)
            self._last[rank] = now

    def readings(self) -> Iterator[Reading]:
        note = "nothing was subtracted, as the --since scrape is of another server, or the counters were reset"
        for rank, counts in self._totals.items():
            injector, labels = rank
            telling = ",".join(f"{key}={value}" for key, value in labels if not key.startswith("model"))
            name = f"{self.name} {{{telling}}}" if len(self._totals) > 1 else self.name
            started = self._last[rank].started
            # The local launcher names the scrapes of its one server by the moment at which it took them.
            server = started or (re.search(SNAPSHOT, self.name) and re.sub(SNAPSHOT, "", self.name))
            is_address = "://" in self.name
            series = None if server or is_address else rank
            yield Reading(
                name, METRICS, injector, counts, server and (rank, server), series, None if self._subtracted else note
            )
