"""Adds up what a server did over one scrape of its metrics, or over a run of scrapes with restarts between them."""

from __future__ import annotations

import collections
import io
import os
import re
from collections.abc import Hashable, Iterator
from typing import IO

from synthaccept.engine_api.counts import MAX_LENGTH, Counts, ServerSetup, interval_histogram, squares_of_batches
from synthaccept.evidence import scrapes
from synthaccept.evidence.reading import METRICS, Reading
from synthaccept.evidence.scrapes import Rank, RankSnapshot, Scrape

LINE_PIECE = 1 << 20
"""A line is read in pieces of this many characters."""

MOMENT_NAME = re.compile(r"metrics-(before|live|every-.*|after|after-c\d.*)\.txt")
"""Scrapes that are named by their moment, as the local launcher's are, are all of the one server of their folder."""

UNEVEN_BATCHES = 2.5
"""Counters give only the mean batch size. The batch of a typical draft is taken to be this many times as large."""

COUNTERS_PREFERENCE = 3
"""Counters are exact, so the gauges of the same scrapes need this many times their draws to be taken instead."""

NOTHING_SUBTRACTED = "nothing was subtracted, as the --since scrape is of another server, or the counters were reset"


def read(file: IO[bytes], name: str, since: Scrape | None, setup: ServerSetup) -> list[Reading]:
    """Return a reading for each rank in one server's Prometheus text, less what it had counted by `since`."""
    totals = ServerTotals(name, since)
    for scrape in scrapes.parse(_text_lines(file), setup):
        totals.add(scrape)
    return totals.readings()


def read_last_scrape(file: IO[bytes], setup: ServerSetup) -> Scrape:
    """Return the last scrape in Prometheus text, which is empty if it has no engine's counters."""
    (last,) = collections.deque(scrapes.parse(_text_lines(file), setup), maxlen=1)
    return last


def _text_lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        while line := text.readline(LINE_PIECE):
            yield line


class _ScrapedLaunch:
    """What one rank has counted from one start of its server."""

    def __init__(self, since: RankSnapshot | None = None) -> None:
        self.created: float | None = None
        self._last_counters = since.counters if since else Counts()
        self._last_gauges = since.gauges if since else []
        self._from_counters = Counts()
        self._from_gauges = Counts()

    @property
    def counts(self) -> Counts:
        if self._from_gauges.draws > COUNTERS_PREFERENCE * self._from_counters.draws:
            return self._from_gauges
        # The requests include those that run, which can be fewer than at the scrape that was subtracted.
        return self._from_counters._replace(requests=max(self._from_counters.requests, 0))

    def continues_in(self, snapshot: RankSnapshot) -> bool:
        """Return whether a later snapshot is of the same counters, and not of ones that were reset."""
        gained = snapshot.counters.plus(self._last_counters, -1)
        return gained.drafts >= 0 and gained.accepted >= 0

    def add(self, snapshot: RankSnapshot) -> None:
        """Add the part of a snapshot that was not in the one before."""
        self.created = snapshot.created

        gained = snapshot.counters.plus(self._last_counters, -1)._replace(ranks=snapshot.counters.ranks)
        if gained.batches and gained.drafts:
            gained = _with_batch_sizes(gained)
        self._from_counters = self._from_counters.plus(gained)
        self._last_counters = snapshot.counters

        # The gauges of an idle server show no interval, and come back as they were when it wakes.
        if snapshot.interval.drafts and snapshot.gauges != self._last_gauges:
            self._from_gauges = self._from_gauges.plus(snapshot.interval)
            self._last_gauges = snapshot.gauges


def _with_batch_sizes(gained: Counts) -> Counts:
    """Return the counts between two scrapes as one interval, with the draws that its batches may have come to."""
    batches = min(max(gained.batches, 1), gained.drafts)
    typical_batch = UNEVEN_BATCHES * gained.drafts / batches
    squares = squares_of_batches(gained.drafts, batches, typical_batch)
    return gained._replace(
        squares=min(squares, gained.drafts**2),
        intervals=interval_histogram({min(gained.mean, MAX_LENGTH): gained.drafts}),
    )


class ServerTotals:
    """Adds up what each rank of one server did over its scrapes, starting from an earlier one if that is given."""

    def __init__(self, name: str, since: Scrape | None = None, is_distinct: bool = False) -> None:
        """`is_distinct` says that no other scrapes can hold the same steps without showing it."""
        self._name = name
        self._is_distinct = is_distinct or "://" in name
        self._since = since
        self._since_is_unused = since is not None
        self._launches: dict[Rank, list[_ScrapedLaunch]] = {}
        self._current: dict[tuple[Rank, float | None], _ScrapedLaunch] = {}
        """The launch that a rank's next snapshot may continue, by the time at which its counters were made."""

    def add(self, scrape: Scrape) -> None:
        for rank, snapshot in scrape.items():
            launch = self._current.get((rank, snapshot.created))
            if launch is None or not launch.continues_in(snapshot):
                launch = self._new_launch(rank, snapshot)
                self._launches.setdefault(rank, []).append(launch)
                self._current[rank, snapshot.created] = launch
            launch.add(snapshot)

    def _new_launch(self, rank: Rank, snapshot: RankSnapshot) -> _ScrapedLaunch:
        """Return a launch that starts from `since` if the snapshot continues that, and otherwise from nothing."""
        earlier = (self._since or {}).get(rank)
        if earlier and earlier.created == snapshot.created and (rank, snapshot.created) not in self._current:
            launch = _ScrapedLaunch(earlier)
            if launch.continues_in(snapshot):
                self._since_is_unused = False
                return launch
        return _ScrapedLaunch()

    def readings(self) -> list[Reading]:
        """Return a reading for each launch of each rank."""
        readings = []
        for rank, launches in self._launches.items():
            for number, launch in enumerate(launches, start=1):
                readings.append(self._reading(rank, launch, number))
        return readings

    def _reading(self, rank: Rank, launch: _ScrapedLaunch, number: int) -> Reading:
        counters_key = None
        labels_key = None
        server = self._identify_server(rank, launch, number)
        if server:
            counters_key = (rank, server)
        elif not self._is_distinct:
            labels_key = (rank, number)

        name = self._name
        if len(self._launches[rank]) > 1:
            name += f" (launch {number})"
        if len(self._launches) > 1:
            labels = ",".join(f"{label}={value}" for label, value in rank.labels if not label.startswith("model"))
            name += f" {{{labels}}}"

        return Reading(
            name=name,
            kind=METRICS,
            injector=rank.injector,
            counts=launch.counts,
            counters_key=counters_key,
            labels_key=labels_key,
            note=NOTHING_SUBTRACTED if self._since_is_unused else None,
            launch=(self._name, rank.server_labels, number),
            rank=rank.number,
        )

    def _identify_server(self, rank: Rank, launch: _ScrapedLaunch, number: int) -> Hashable:
        """Return what other scrapes of this launch have in common with it: a creation time, or else a folder."""
        if launch.created:
            was_reset = self._current[rank, launch.created] is not launch
            return (launch.created, number if was_reset else None)
        folder, file_name = os.path.split(self._name)
        if MOMENT_NAME.fullmatch(file_name):
            return (folder, number)
        return None
