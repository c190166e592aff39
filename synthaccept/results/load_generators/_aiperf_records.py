"""Sums up AIPerf's record of each request, by the formulas that InferenceX uses for its agentic rows."""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import NamedTuple

from synthaccept.results import rows
from synthaccept.results.result import Result, Throughput
from synthaccept.results.rows import Row, positive_number
from synthaccept.text.data import get, mapping_at

NANOSECONDS = 10**9

Span = tuple[int, int]
"""When a request started and ended, in nanoseconds."""


class Request(NamedTuple):
    """A measured request that completed. A figure that its record lacks is None."""

    latency_ms: float | None
    ttft_ms: float | None
    tpot_ms: float | None
    input_tokens: float
    output_tokens: float


def is_record(row: object) -> bool:
    metadata = mapping_at(row, "metadata")
    return ("request_start_ns" in metadata or "credit_phase" in metadata) and isinstance(get(row, "metrics"), dict)


def read(path: Path) -> Result:
    """Return the result that a file of records gives. Its concurrency is the most requests that ran at once."""
    requests = []
    spans = []
    failed = 0
    interruption = None
    for row in rows.read(path):
        if not isinstance(row, dict):
            interruption = f"{path.name} has a line that is not a whole record"
        elif _is_of_the_warm_up(row):
            continue
        elif row.get("error"):
            failed += 1
        else:
            requests.append(_request(row))
            if span := _span(row):
                spans.append(span)

    input_tokens = sum(request.input_tokens for request in requests)
    output_tokens = sum(request.output_tokens for request in requests)
    return Result(
        file=path,
        row={},
        concurrency=_most_at_once(spans),
        completed=len(requests),
        failed=failed,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        interactivity=rows.per_second(_median([request.tpot_ms for request in requests])),
        e2e_interactivity_p90=_e2e_interactivity_p90(requests),
        ttft_ms=_median([request.ttft_ms for request in requests]),
        throughput=_throughput(input_tokens, output_tokens, spans),
        interruption=interruption,
        whole_files=(path,),
    )


def _is_of_the_warm_up(record: Row) -> bool:
    metadata = mapping_at(record, "metadata")
    return metadata.get("benchmark_phase", metadata.get("credit_phase")) not in (None, "profiling")


def _request(record: Row) -> Request:
    def figure(name: str) -> float | None:
        return positive_number(get(record, "metrics", name, "value"))

    return Request(
        latency_ms=figure("request_latency"),
        ttft_ms=figure("time_to_first_token"),
        tpot_ms=figure("inter_token_latency"),  # in spite of its name, this is the request's mean time per token
        input_tokens=figure("input_sequence_length") or 0,
        output_tokens=figure("output_sequence_length") or 0,
    )


def _span(record: Row) -> Span | None:
    """Return when a request started and ended, or None if its record does not say."""
    start = get(record, "metadata", "request_start_ns")
    end = get(record, "metadata", "request_end_ns")
    if isinstance(start, int) and isinstance(end, int) and start < end:
        return start, end
    return None


def _median(values: list[float | None]) -> float | None:
    known = [value for value in values if value]
    if not known:
        return None
    return statistics.median(known)


def _e2e_interactivity_p90(requests: list[Request]) -> float | None:
    """Take the percentile of the times per token, and invert it only then, so that it stands for the slow tail."""
    times = []
    for request in requests:
        if request.latency_ms and request.output_tokens:
            times.append(request.latency_ms / request.output_tokens)

    if len(times) < 2:
        return rows.per_second(max(times, default=None))
    deciles = statistics.quantiles(times, n=10, method="inclusive")
    return rows.per_second(deciles[-1])


def _throughput(input_tokens: float, output_tokens: float, spans: list[Span]) -> Throughput:
    """Divide the tokens by the time from the first start to the last end."""
    first_start = min((start for start, _end in spans), default=0)
    last_end = max((end for _start, end in spans), default=0)
    nanoseconds = positive_number(last_end - first_start)
    if not nanoseconds:
        return Throughput(None, None)

    seconds = nanoseconds / NANOSECONDS
    return Throughput(total=(input_tokens + output_tokens) / seconds, output=output_tokens / seconds)


def _most_at_once(spans: list[Span]) -> int | None:
    changes = []
    for start, end in spans:
        changes += [(start, 1), (end, -1)]

    running = 0
    most = 0
    for _time, change in sorted(changes):
        running += change
        most = max(most, running)
    return most or None
