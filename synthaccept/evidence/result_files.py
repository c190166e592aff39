"""Reads JSON that holds counts: a load generator's results, what it scraped, or a server's own replies."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, Sample, ServerSetup
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import pooling, scrapes
from synthaccept.evidence.metrics import ServerTotals
from synthaccept.evidence.reading import EXPORT, RESULT, Reading
from synthaccept.results import rows
from synthaccept.results.load_generators import aiperf

DAMAGE = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError)
"""What is raised where a field is missing, or holds something else than it should."""

AIPERF_RESULTS = (aiperf.RECORDS, aiperf.SUMMARY)
"""AIPerf's record of each request, and its summary of them."""


def read(file: IO[bytes], name: str, setup: ServerSetup) -> list[Reading]:
    """Return a reading for each result in the file that has counts, and one for all its single requests."""
    readings: list[Reading] = []
    requests: list[Reading] = []
    try:
        for row in _rows(file, name):
            if isinstance(row, dict) and "aiperf_version" in row and "metrics" in row:
                readings += _read_aiperf_scrapes(row, name, setup)
            elif reading := read_row(row, name):
                if reading.counts.requests == 1:
                    requests.append(_as_own_rank(reading, len(requests)))
                else:
                    readings.append(reading)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not a whole JSON result: {error}", Place(name), "leave it out") from error

    if requests:
        readings.append(requests[0]._replace(counts=pooling.total(requests).counts))
    return readings


def _as_own_rank(request: Reading, number: int) -> Reading:
    """Requests that ran in one batch share their draws as ranks do, if the engine draws once for a batch."""
    if request.law.one_draw_per_batch:
        return request._replace(rank=f"{request.name} {number}")
    return request


def _rows(file: IO[bytes], name: str) -> Iterable[object]:
    if name.endswith(".jsonl"):  # a record of each request can be large
        return (json.loads(line) for line in file if line.strip())
    return rows.parse(file.read())


def read_row(row: object, name: str) -> Reading | None:
    """Return the counts in one result, or None if no injector finds sound ones there."""
    if not isinstance(row, dict):
        return None

    for injector in registry.every():
        with contextlib.suppress(*DAMAGE):
            counts = injector.read_result(row)
            if counts and _are_sound(counts):
                # The results of one server overlap if they cover its whole life, and so do AIPerf's two files.
                folder, file_name = os.path.split(name)
                overlaps = counts.cumulative or file_name in AIPERF_RESULTS
                key = (injector, folder, counts.seed) if overlaps else None
                return Reading(name, RESULT, injector, counts, counters_key=key)
    return None


def _are_sound(counts: Counts) -> bool:
    figures = (counts.drafts, counts.accepted, counts.drafted, counts.requests, *counts.positions)
    return all(0 <= value < scrapes.LARGEST_VALUE for value in figures) and 0 <= counts.squares < math.inf


def _read_aiperf_scrapes(export: Mapping[str, Any], name: str, setup: ServerSetup) -> Iterator[Reading]:
    """Yield a reading for each rank in `server_metrics_export.json`, which has how much each counter grew."""
    samples_by_url: dict[str, list[Sample]] = {}
    try:
        for metric_name, metric in export["metrics"].items():
            if metric["type"] != "counter":
                continue
            counter_name = metric_name.removesuffix("_total") + "_total"  # AIPerf takes that off
            for series in metric["series"]:
                labels = {label: str(value) for label, value in (series.get("labels") or {}).items()}
                growth = float((series.get("stats") or {}).get("total") or 0)
                samples_by_url.setdefault(str(series.get("endpoint_url")), []).append(
                    Sample(counter_name, labels, growth)
                )
    except DAMAGE as error:
        raise ValueError(f"AIPerf's metrics have another form ({error!r})") from error

    for url, samples in samples_by_url.items():
        totals = ServerTotals(name if len(samples_by_url) == 1 else f"{name} ({url})", is_distinct=True)
        totals.add(scrapes.of_samples(samples, setup))
        for reading in totals.readings():
            yield reading._replace(kind=EXPORT)
