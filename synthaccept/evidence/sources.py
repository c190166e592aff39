"""Turns the sources that a user gives into readings: finds the files in a job's folder, and tells their kinds apart."""

from __future__ import annotations

import codecs
import io
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import logs, metrics, result_files, scrapes, web
from synthaccept.evidence.reading import LAUNCH, LOG, METRICS, Reading
from synthaccept.evidence.scrapes import Scrape
from synthaccept.results import job_folder

BARE_ADDRESS = re.compile(r"\w+://[^/]*/*")
"""A URL that has no path."""

EVIDENCE_FILE = re.compile(r".*\.jsonl|metrics.*\.(txt|prom)|(result|.*qps-).*\.json|.*\.(log|out)")
"""The files of a folder that are read: scrapes, results and logs. `vllm bench serve` puts `qps-` in a result's name."""

WORKER_LOG = re.compile(r".*_(decode|agg)_w\d+\.out")
"""srtctl's name for the log of a generating worker."""

PREFILL_LOG = re.compile(r".*_prefill_w\d.*|prefill(?!.*decode).*")
"""srtctl's name for the log of a prefill worker, or any name that starts with prefill and does not mention decode."""

JOB_LOG = re.compile(r"sweep_\d+\.log")
"""srtctl's name for its own log of a job."""

NOT_A_SERVER_LOG = re.compile(r"_frontend_|^(benchmark|bench-c\d+|infra|eval|srtctl)\.(out|log)")
"""The logs that srtctl and the local launcher keep of programs that are no engine."""

COMPRESSED_SUFFIXES = (".gz", ".zst", ".xz", ".zip")

HEAD_BYTES = 1 << 16
"""How much of the start of a file is looked at to tell its kind."""


def read(sources: Sequence[str], since: Sequence[str], draft_length: int | None) -> list[Reading]:
    """Return the readings in files, folders and URLs. One that is named twice is read once.

    `since` names no earlier scrape, one for all the sources, or one for each.
    """
    if len(since) not in (0, 1, len(sources)):
        raise Refusal("--since is given more than once, but not once for each source", way_out="give them in one order")
    earlier_scrapes = [_read_earlier_scrape(path, ServerSetup(draft_length)) for path in since]

    readings: list[Reading] = []
    already_read: set[str] = set()
    for source, earlier in zip(sources, itertools.cycle(earlier_scrapes or [None]), strict=False):
        if not source.startswith(("http://", "https://")):
            readings += _read_path(source, earlier, draft_length, already_read)
        elif source not in already_read:
            already_read.add(source)
            readings += _read_url(source, earlier, ServerSetup(draft_length))

    if since and any(reading.kind != METRICS for reading in readings):
        raise Refusal("--since applies to metrics only", way_out="leave out the logs, results and folders")
    return readings


def _read_earlier_scrape(path: str, setup: ServerSetup) -> Scrape:
    with files.refusing("read", path), open(path, "rb") as file:
        scrape = metrics.read_last_scrape(file, setup)
    if not scrape:
        raise Refusal("--since needs an earlier scrape, and this has no engine's counters", Place(path))
    return scrape


def _read_url(url: str, since: Scrape | None, setup: ServerSetup) -> list[Reading]:
    """Scrape a running server. A bare address stands for the first of the engines' metrics paths that has counts."""
    addresses = [url]
    if BARE_ADDRESS.fullmatch(url):
        paths = {injector.metrics_path for injector in registry.every()}
        addresses = [url.rstrip("/") + path for path in sorted(paths, key=len)]

    errors = []
    for address in addresses:
        try:
            text = web.fetch(address)
        except web.ErrorResponse as error:
            errors.append(error)
            continue
        readings = metrics.read(io.BytesIO(text), url, since, setup)
        if readings:
            return readings

    if len(errors) == len(addresses):
        raise errors[0]
    return []


def _read_path(source: str, since: Scrape | None, draft_length: int | None, already_read: set[str]) -> list[Reading]:
    """Read a file, or the evidence in a folder. Skip the files in `already_read`, and add the others to it."""
    paths = _evidence_in_folder(source) if os.path.isdir(source) else [source]
    setup = _setup_from_recipe(Path(source), draft_length)
    if not paths:
        note = "it holds no server log, metrics or result; give one job's folder, or the files"
        return [_empty_reading(source, setup, note)]

    readings = []
    for path in paths:
        real_path = os.path.realpath(path)
        if real_path in already_read:
            continue
        already_read.add(real_path)
        with files.refusing("read", path), io.BufferedReader(io.FileIO(path), HEAD_BYTES) as file:
            readings += _read_file(file, path, since, setup)
    return readings


def _evidence_in_folder(source: str) -> list[str]:
    """Return the paths of the scrapes, results and server logs of one job."""
    if os.path.exists(os.path.join(source, "run.json")):
        raise Refusal("this is a sweep's folder, of many jobs", Place(source), "see `synthaccept sweep status`")

    folder = job_folder.logs(Path(source))
    names = []
    for name in sorted(os.listdir(folder)):
        if EVIDENCE_FILE.fullmatch(name) and (folder / name).is_file():
            names.append(name)

    # Beside srtctl's worker logs, the other `.out` files are those of its services.
    if any(WORKER_LOG.fullmatch(name) for name in names):
        names = [name for name in names if WORKER_LOG.fullmatch(name) or not name.endswith(".out")]
    return [str(folder / name) for name in names if not NOT_A_SERVER_LOG.search(name)]


def _setup_from_recipe(source: Path, draft_length: int | None) -> ServerSetup:
    """Return what the recipe says of the server, if the source is a job's folder or lies in one.

    A draft length that the user gave wins over the recipe's.
    """
    try:
        folder = job_folder.containing(source)
        if folder is None:
            return ServerSetup(draft_length)
        worker = job_folder.generating_worker(job_folder.read_recipe(folder))
        if worker is None:
            return ServerSetup(draft_length)
        speculation = registry.speculation(worker)
    except Refusal:  # the evidence may be enough without a recipe
        return ServerSetup(draft_length)

    recipe_draft_length = speculation.draft_length if speculation else None
    return ServerSetup(draft_length or recipe_draft_length, worker)


def _read_file(file: io.BufferedReader[Any], name: str, since: Scrape | None, setup: ServerSetup) -> list[Reading]:
    """Tell a file's kind from its name and its start, and read it as that kind. The file may be a pipe."""
    if name.endswith(COMPRESSED_SUFFIXES):
        raise Refusal("the file is compressed", Place(name), "unpack it, or give it as <(zcat FILE)")
    if file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal("the file is UTF-16, not UTF-8 text", Place(name), "save it as UTF-8")

    head = file.peek().decode("utf-8-sig", errors="replace")
    is_json = head.startswith("{")
    if is_json and '"endpoint_url"' in head:  # a key of each line of srtctl's raw_prometheus.jsonl
        return metrics.read_job_scrapes(file, name, setup)
    if name.endswith(".json") or (is_json and '"num_prompts"' in head):
        return result_files.read(file, name)
    if _is_prometheus_text(head):
        return metrics.read(file, name, since, setup)
    return _read_log(file, name, setup)


def _is_prometheus_text(head: str) -> bool:
    line_starts = ("# HELP ", "# TYPE ", *scrapes.series_prefixes())
    return any(line.startswith(line_starts) for line in head.splitlines())


def _read_log(file: IO[bytes], name: str, setup: ServerSetup) -> list[Reading]:
    """Return the readings in a log that count, which depends on whose log its name says that it is."""
    base_name = os.path.basename(name)
    if PREFILL_LOG.fullmatch(base_name):
        return []

    readings = logs.read(file, name, setup)
    if not JOB_LOG.fullmatch(base_name):
        return readings or [_empty_reading(name, setup)]

    # srtctl's own log repeats the ends of failed workers' logs, so only its launches count.
    launches = [reading for reading in readings if reading.kind == LAUNCH]
    if job_folder.exit_code(Path(name).parent):
        # The job may have failed before it served, so a launch with no switch does not show that anything ran real.
        return [launch for launch in launches if launch.counts.forced]
    return launches


def _empty_reading(name: str, setup: ServerSetup, note: str | None = None) -> Reading:
    """Return a reading with no counts, so that the verdict can name the source and give advice for its engine."""
    injector = registry.injector_of(setup.worker) if setup.worker else None
    return Reading(name, LOG, injector, Counts(), note=note)
