"""Adds up what a server did over one scrape of its metrics, or over a run of scrapes with restarts between them."""

from __future__ import annotations

import contextlib
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO

from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.evidence import scrapes
from synthaccept.evidence.reading import METRICS, Reading
from synthaccept.evidence.scrapes import Rank, RankSnapshot, Scrape
from synthaccept.model import PREFILL

LONGEST_LINE = 32 << 20
"""A line is read in pieces of this many characters. One line of srtctl's `raw_prometheus.jsonl` is a whole scrape."""

LOCAL_SCRAPE_NAME = re.compile(r"metrics-(before|after-c\d[^/]*)\.txt$")
"""The local launcher names the scrapes of its one server by the moment at which it took them."""

NOTHING_SUBTRACTED = "nothing was subtracted, as the --since scrape is of another server, or the counters were reset"


def read(file: IO[bytes], name: str, since: Scrape | None, setup: ServerSetup) -> list[Reading]:
    """Return a reading for each rank in one server's Prometheus text, less what it had counted by `since`."""
    totals = ServerTotals(name, since)
    for scrape in scrapes.parse(_text_lines(file), setup):
        totals.add(scrape)
    return totals.readings()


def read_last_scrape(file: IO[bytes], setup: ServerSetup) -> Scrape:
    """Return the last scrape in Prometheus text, which is empty if it has no engine's counters."""
    every_scrape = list(scrapes.parse(_text_lines(file), setup))
    return every_scrape[-1]


def read_job_scrapes(file: IO[bytes], name: str, setup: ServerSetup) -> list[Reading]:
    """Return a reading for each rank in srtctl's `raw_prometheus.jsonl`, whose lines are scrapes of many servers.

    A frontend counts only if no worker has counters, since it is then the server itself.
    """
    workers: dict[str, ServerTotals] = {}
    frontends: dict[str, ServerTotals] = {}
    for line in _text_lines(file):
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):  # a cut line
            record = json.loads(line)
            role = record.get("role")
            url = record["endpoint_url"]
            if role == PREFILL:
                continue

            servers = frontends if role == "frontend" else workers
            if url not in servers:
                worker_id = record.get("worker_id") or ""
                servers[url] = ServerTotals(f"{name} ({role} {worker_id} {url})")
            for scrape in scrapes.parse(record["text"].splitlines(keepends=True), setup):
                servers[url].add(scrape)

    return _readings_of(workers.values()) or _readings_of(frontends.values())


def _readings_of(servers: Iterable[ServerTotals]) -> list[Reading]:
    readings = []
    for server in servers:
        readings += server.readings()
    return readings


def _text_lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        while line := text.readline(LONGEST_LINE):
            yield line


class ServerTotals:
    """Adds up what each rank of one server did over its scrapes, starting from an earlier one if that is given."""

    def __init__(self, name: str, since: Scrape | None = None) -> None:
        self._name = name
        self._latest: Scrape = dict(since or {})
        self._totals: dict[Rank, Counts] = {}
        self._since_is_unused = since is not None

    def add(self, scrape: Scrape) -> None:
        """Add what each rank has counted since the previous scrape."""
        for rank, snapshot in scrape.items():
            gained = self._gained(rank, snapshot)
            self._totals[rank] = self._totals.get(rank, Counts()).plus(gained)
            self._latest[rank] = snapshot

    def _gained(self, rank: Rank, snapshot: RankSnapshot) -> Counts:
        """Return the part of a snapshot's counts that is not in the rank's previous snapshot."""
        previous = self._latest.get(rank)
        if previous is None:
            return snapshot.counts

        # SGLang's gauge covers its last interval, and not the server's life.
        if rank.injector.metrics_are_intervals:
            if snapshot.samples == previous.samples:  # it is still the same interval
                return Counts()
            return snapshot.counts

        if snapshot.created != previous.created:  # the server was restarted, or is another one
            return snapshot.counts
        difference = snapshot.counts.plus(previous.counts, -1)
        if difference.drafts < 0 or difference.accepted < 0:  # the counters were reset
            return snapshot.counts

        if rank not in self._totals:  # then the previous snapshot is that of `since`
            self._since_is_unused = False
        return difference

    def readings(self) -> list[Reading]:
        """Return a reading for each rank."""
        return [self._reading(rank) for rank in self._totals]

    def _reading(self, rank: Rank) -> Reading:
        counters_key = None
        labels_key = None
        server = self._identify_server(rank)
        if server:
            counters_key = (rank, server)
        elif "://" not in self._name:  # an address would tell it from other servers
            labels_key = rank

        return Reading(
            name=self._rank_name(rank),
            kind=METRICS,
            injector=rank.injector,
            counts=self._totals[rank],
            counters_key=counters_key,
            labels_key=labels_key,
            note=NOTHING_SUBTRACTED if self._since_is_unused else None,
        )

    def _identify_server(self, rank: Rank) -> float | str | None:
        """Return what other scrapes of this server have in common with it: a creation time, or else a folder."""
        created = self._latest[rank].created
        if created:
            return created
        if LOCAL_SCRAPE_NAME.search(self._name):
            return LOCAL_SCRAPE_NAME.sub("", self._name)
        return None

    def _rank_name(self, rank: Rank) -> str:
        """Return the server's name, with the rank's labels if it has several ranks."""
        if len(self._totals) == 1:
            return self._name
        labels = ",".join(f"{name}={value}" for name, value in rank.labels if not name.startswith("model"))
        return f"{self._name} {{{labels}}}"
