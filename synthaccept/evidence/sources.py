"""Tells the kinds of evidence apart, and finds them in a job's folder."""

from __future__ import annotations

import codecs
import contextlib
import io
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import logs, metrics, web
from synthaccept.evidence.reading import LAUNCH, LOG, METRICS, RESULT, Reading
from synthaccept.model import PREFILL
from synthaccept.results import benchmark as results
from synthaccept.results import job_folder as jobfolder

LONGEST_LINE = 32 << 20
IN_FOLDER = r"(.*\.jsonl|metrics.*\.(txt|prom)|(result|.*qps-).*\.json|.*\.(log|out))"
WORKER_LOG = r".*_(decode|agg)_w\d+\.out"
PREFILL_LOG = r".*_prefill_w\d.*|prefill(?!.*decode).*"
NOT_A_SERVER = r"_frontend_|^(benchmark|bench-c\d+|infra|eval|srtctl)\.(out|log)"

Scrape = dict[metrics.Rank, metrics.State]


def read(sources: Sequence[str], since: Sequence[str], draft_length: int | None) -> list[Reading]:
    if len(since) not in (0, 1, len(sources)):
        raise Refusal("--since is given more than once, but not once for each source", way_out="give them in one order")
    scrapes = [_earlier(name, ServerSetup(draft_length)) for name in since]
    readings: list[Reading] = []
    seen: set[str] = set()
    for source, earlier in zip(sources, itertools.cycle(scrapes or [None]), strict=False):
        if re.match("https?://", source):
            readings += _served(source, earlier, ServerSetup(draft_length)) if source not in seen else ()
            seen.add(source)
            continue
        names, run = list(_expanded(source)), _run(Path(source), draft_length)
        if not names:
            note = "it holds no server log, metrics or result; give one job's folder, or the files"
            readings.append(Reading(source, LOG, _engine(run), Counts(), note=note))
        for name in (name for name in names if os.path.realpath(name) not in seen):
            seen.add(os.path.realpath(name))
            with files.refusing("read", name), io.BufferedReader(io.FileIO(name), 1 << 16) as file:
                readings += _file(file, name, earlier, run)
    if since and any(reading.kind != METRICS for reading in readings):
        raise Refusal("--since applies to metrics only", way_out="leave out the logs, results and folders")
    return readings


def _earlier(name: str, run: ServerSetup) -> Scrape | None:
    with files.refusing("read", name), open(name, "rb") as file:
        *_, last = metrics.scrapes(_lines(file), run)
    if not last:
        raise Refusal("--since needs an earlier scrape, and this has no engine's counters", Place(name))
    return last


def _run(source: Path, draft_length: int | None) -> ServerSetup:
    """What the recipe says, if the source is a job's folder or lies in one."""
    with contextlib.suppress(Refusal):  # the evidence may do without it
        if folder := jobfolder.around(source):
            for worker in (each for each in jobfolder.recipe(folder).variants[0].workers if each.generates):
                found = speculation(worker)
                return ServerSetup(draft_length or (found.draft_length if found else None), worker)
    return ServerSetup(draft_length)


def _engine(run: ServerSetup) -> Injector | None:
    return injector_of(run.worker) if run.worker else None


def _served(url: str, since: Scrape | None, run: ServerSetup) -> list[Reading]:
    """A bare address stands for the first of the engines' metrics paths that has counts."""
    paths = sorted({injector.metrics_path for injector in registry.every()}, key=len)
    absent = []
    addresses = [url.rstrip("/") + path for path in paths] if re.fullmatch(r"\w+://[^/]*/*", url) else [url]
    for address in addresses:
        try:
            if readings := list(_scraped(io.BytesIO(web.fetch(address)), url, since, run)):
                return readings
        except web.Declined as refusal:
            absent.append(refusal)
    if len(absent) == len(addresses):
        raise absent[0]
    return []


def _expanded(source: str) -> Iterator[str]:
    if not os.path.isdir(source):
        yield source
        return
    if os.path.exists(os.path.join(source, "run.json")):
        raise Refusal("this is a sweep's folder, of many jobs", Place(source), "see `synthaccept sweep status`")
    folder = jobfolder.logs(Path(source))
    names = [name for name in sorted(os.listdir(folder)) if re.fullmatch(IN_FOLDER, name) and (folder / name).is_file()]
    if any(re.fullmatch(WORKER_LOG, name) for name in names):  # then the other `.out` files are of srtctl's services
        names = [name for name in names if re.fullmatch(WORKER_LOG, name) or not name.endswith(".out")]
    yield from (str(folder / name) for name in names if not re.search(NOT_A_SERVER, name))


def _lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        yield from iter(lambda: text.readline(LONGEST_LINE), "")


def _file(file: io.BufferedReader[Any], name: str, since: Scrape | None, run: ServerSetup) -> Iterable[Reading]:
    if name.endswith((".gz", ".zst", ".xz", ".zip")):
        raise Refusal("the file is compressed", Place(name), "unpack it, or give it as <(zcat FILE)")
    if file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal("the file is UTF-16, not UTF-8 text", Place(name), "save it as UTF-8")
    head = file.peek().decode("utf-8-sig", errors="replace")
    if head.startswith("{") and '"endpoint_url"' in head:
        return _scraped_in_job(file, name, run)
    if name.endswith(".json") or (head.startswith("{") and '"num_prompts"' in head):
        return _result(file, name)
    metric_starts = ("# HELP ", "# TYPE ", *metrics.prefixes())
    if any(line.startswith(metric_starts) for line in head.splitlines()):
        return _scraped(file, name, since, run)
    if re.fullmatch(PREFILL_LOG, os.path.basename(name)):
        return []
    found = list(logs.read(file, name, run))
    if re.fullmatch(r"sweep_\d+\.log", os.path.basename(name)):  # it repeats the ends of failed workers' logs
        failed = jobfolder.exit_code(Path(name).parent)  # perhaps before it served, so that nothing ran real
        return [reading for reading in found if reading.kind == LAUNCH and (reading.counts.forced or not failed)]
    return found or [Reading(name, LOG, _engine(run), Counts())]


def _scraped(file: IO[bytes], name: str, since: Scrape | None, run: ServerSetup) -> Iterable[Reading]:
    server = metrics.Server(name, since)
    for scrape in metrics.scrapes(_lines(file), run):
        server.add(scrape)
    return server.readings()


def _scraped_in_job(file: IO[bytes], name: str, run: ServerSetup) -> list[Reading]:
    """srtctl's `raw_prometheus.jsonl`. A frontend counts only if it is the server, as no worker has counters."""
    servers: dict[tuple[bool, str], metrics.Server] = {}
    for line in _lines(file):
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):  # a cut line
            record = json.loads(line)
            role, url = record.get("role"), record["endpoint_url"]
            if role != PREFILL:
                label = f"{name} ({role} {record.get('worker_id') or ''} {url})"
                server = servers.setdefault((role == "frontend", url), metrics.Server(label))
                for scrape in metrics.scrapes(record["text"].splitlines(keepends=True), run):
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
        return [reading for row in results.rows(file.read()) for reading in readings(row, name)]
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not a whole JSON result: {error}", Place(name), "leave it out") from error


def readings(result: object, name: str) -> list[Reading]:
    for injector in registry.every() if isinstance(result, dict) else ():
        with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
            counts = injector.read_result(result)  # type: ignore[arg-type]
            if counts and all(0 <= value < math.inf for value in (counts.drafts, counts.accepted, *counts.positions)):
                return [Reading(name, RESULT, injector, counts)]
    return []
