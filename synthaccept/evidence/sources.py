"""Tells the kinds of evidence apart, and finds them in a job's folder."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import math
import os
import re
import time
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator
from typing import IO, Any

from synthaccept import files, registry
from synthaccept.counts import Counts
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import logs, metrics
from synthaccept.evidence.reading import LAUNCH, LOG, METRICS, RESULT, Reading
from synthaccept.model import PREFILL

URL_SECONDS = 10
LONGEST_LINE = 32 << 20
IN_FOLDER = r"(raw_prometheus\.jsonl|metrics.*\.(txt|prom)|result.*\.json|.*\.(log|out))"
NOT_A_DECODER = r"_prefill_w\d|_frontend_|^(benchmark|bench-c\d+|infra|eval|srtctl)\.(out|log)"


def read(sources: Iterable[str], since: str | None, draft_length: int | None) -> list[Reading]:
    earlier = None
    if since:
        with files.refusing("read", since), open(since, "rb") as file:
            *_, earlier = metrics.scrapes(_lines(file), draft_length)
        if not earlier:
            raise Refusal("--since needs an earlier scrape, and this has no engine's counters", Place(since))
    readings: list[Reading] = []
    for name in {os.path.realpath(name): name for source in sources for name in _expanded(source)}.values():
        if re.match("https?://", name):
            readings += _scraped(io.BytesIO(fetch(name)), name, earlier, draft_length)
        else:
            with files.refusing("read", name), io.BufferedReader(io.FileIO(name), 1 << 16) as file:
                readings += _file(file, name, earlier, draft_length)
    if since and any(reading.kind != METRICS for reading in readings):
        raise Refusal("--since applies to metrics only", way_out="leave out the logs, results and folders")
    return readings


def fetch(url: str, seconds: float = URL_SECONDS, body: object = None) -> bytes:
    """Straight to the server, since a proxy cannot reach a cluster's nodes. A bare address means its metrics."""
    deadline, parts = time.monotonic() + seconds, []
    try:
        full = url if urllib.parse.urlsplit(url).path.strip("/") else f"{url.rstrip('/')}/metrics"
        sent = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(full, sent, {"Content-Type": "application/json"} if sent else {})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=seconds) as response:
            while part := response.read1(1 << 16):
                parts.append(part)
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = f"no answer within {seconds:g} s: {getattr(error, 'reason', error)}"
        raise Refusal(cause, Place(url), "check that the server is up, and that this is its metrics address") from error
    return b"".join(parts)


def _expanded(source: str) -> Iterator[str]:
    if not os.path.isdir(source):
        yield source
        return
    if os.path.exists(os.path.join(source, "run.json")):
        raise Refusal("this is a sweep's folder, of many jobs", Place(source), "see `synthaccept sweep status`")
    folder = os.path.join(source, "logs") if os.path.isdir(os.path.join(source, "logs")) else source
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if re.fullmatch(IN_FOLDER, name) and not re.search(NOT_A_DECODER, name) and os.path.isfile(path):
            yield path


def _lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        yield from iter(lambda: text.readline(LONGEST_LINE), "")


def _file(
    file: io.BufferedReader[Any], name: str, since: dict[metrics.Rank, metrics.State] | None, draft_length: int | None
) -> Iterable[Reading]:
    if name.endswith((".gz", ".zst", ".xz", ".zip")):
        raise Refusal("the file is compressed", Place(name), "unpack it, or give it as <(zcat FILE)")
    head = file.peek().decode("utf-8-sig", errors="replace")
    if head.startswith("{") and '"endpoint_url"' in head:
        return _scraped_in_job(file, name, draft_length)
    if name.endswith(".json") or (head.startswith("{") and '"num_prompts"' in head):
        return _result(file, name)
    metric_starts = ("# HELP ", "# TYPE ", *metrics.prefixes())
    if any(line.startswith(metric_starts) for line in head.splitlines()):
        return _scraped(file, name, since, draft_length)
    found = list(logs.read(file, name))
    if re.fullmatch(r"sweep_\d+\.log", os.path.basename(name)):  # it repeats the ends of failed workers' logs
        return [reading for reading in found if reading.kind == LAUNCH]
    return [] if "_prefill_w" in os.path.basename(name) else found or [Reading(name, LOG, None, Counts())]


def _scraped(
    file: IO[bytes], name: str, since: dict[metrics.Rank, metrics.State] | None, draft_length: int | None
) -> Iterable[Reading]:
    server = metrics.Server(name, since)
    for scrape in metrics.scrapes(_lines(file), draft_length):
        server.add(scrape)
    return server.readings()


def _scraped_in_job(file: IO[bytes], name: str, draft_length: int | None) -> list[Reading]:
    """srtctl's `raw_prometheus.jsonl`. A frontend counts only if it is the server, as no worker has counters."""
    servers: dict[tuple[bool, str], metrics.Server] = {}
    for line in _lines(file):
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):  # a cut line
            record = json.loads(line)
            role, url = record.get("role"), record["endpoint_url"]
            if role != PREFILL:
                label = f"{name} ({role} {record.get('worker_id') or ''} {url})"
                server = servers.setdefault((role == "frontend", url), metrics.Server(label))
                for scrape in metrics.scrapes(record["text"].splitlines(keepends=True), draft_length):
                    server.add(scrape)
    workers, frontends = (
        [
            reading
            for (is_frontend, _), server in servers.items()
            if is_frontend == side
            for reading in server.readings()
        ]
        for side in (False, True)
    )
    return workers or frontends


def _result(file: IO[bytes], name: str) -> list[Reading]:
    try:
        return result_readings(json.load(file), name)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not a whole JSON result: {error}", Place(name), "leave it out") from error


def result_readings(result: object, name: str) -> list[Reading]:
    for injector in registry.every() if isinstance(result, dict) else ():
        with contextlib.suppress(KeyError, TypeError, ValueError):
            counts = injector.read_result(result)  # type: ignore[arg-type]
            if counts and all(0 <= value < math.inf for value in (counts.drafts, counts.accepted, *counts.positions)):
                return [Reading(name, RESULT, injector, counts)]
    return []
