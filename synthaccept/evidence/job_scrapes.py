"""Reads the scrapes that srtctl takes of all the servers of a job: as lines of JSON, or since version 2 as Parquet."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from synthaccept.engine_api.counts import Sample, ServerSetup
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import scrapes
from synthaccept.evidence.metrics import ServerTotals
from synthaccept.evidence.reading import Reading
from synthaccept.evidence.scrapes import Scrape
from synthaccept.model import PREFILL

FRONTEND = "frontend"

# The columns that srtctl's scraper, Tachometer, writes. A series' name holds its labels, as in Prometheus text.
ENDPOINT = "scraper_endpoint"
TIME = "time_since_start"
SERIES = "metric_name"
VALUE = "metric_value"
COLUMNS = [ENDPOINT, TIME, SERIES, VALUE]


class JobScrapes:
    """Adds up the scrapes of a job's servers. A frontend counts only if no worker does, as it is then the server."""

    def __init__(self, name: str, setup: ServerSetup) -> None:
        self._name = name
        self._setup = setup
        self._workers: dict[str, ServerTotals] = {}
        self._frontends: dict[str, ServerTotals] = {}

    def feed(self, lines: bytes) -> None:
        """Read some more whole lines of `raw_prometheus.jsonl`, each of which is one scrape of one server."""
        for line in lines.splitlines():
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):  # a cut line
                record = json.loads(line)
                role = record.get("role")
                server = f"{role} {record.get('worker_id') or ''} {record['endpoint_url']}"
                if role != PREFILL:
                    for scrape in scrapes.parse(record["text"].splitlines(keepends=True), self._setup):
                        self.add(server, role == FRONTEND, scrape)

    def add(self, server: str, is_frontend: bool, scrape: Scrape) -> None:
        servers = self._frontends if is_frontend else self._workers
        if server not in servers:
            servers[server] = ServerTotals(f"{self._name} ({server})", is_distinct=True)
        servers[server].add(scrape)

    def readings(self) -> list[Reading]:
        return _readings_of(self._workers.values()) or _readings_of(self._frontends.values())


def _readings_of(servers: Iterable[ServerTotals]) -> list[Reading]:
    readings = []
    for server in servers:
        readings += server.readings()
    return readings


def read_parquet(paths: Sequence[str], setup: ServerSetup) -> list[Reading]:
    """Return a reading for each rank in the Parquet files of one job."""
    job = JobScrapes(paths[0], setup)
    parse_series = functools.cache(lambda series: scrapes.parse_line(f"{series} 0"))

    for (endpoint, _time), rows in itertools.groupby(_parquet_rows(paths), key=lambda row: row[:2]):
        samples: list[Sample] = []
        for _endpoint, _time, series, value in rows:
            sample = parse_series(series)
            if sample:
                samples.append(sample._replace(value=value))
        if PREFILL not in endpoint:  # srtctl names them `backend_decode0_rank0`, `frontend0` and so on
            job.add(endpoint, endpoint.startswith(FRONTEND), scrapes.of_samples(samples, setup))
    return job.readings()


def _parquet_rows(paths: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of the series that are read, scrape by scrape. The files have them series by series."""
    try:
        import pyarrow
        from pyarrow import compute, parquet
    except ImportError as error:
        way_out = "install synthaccept with its `parquet` extra"
        raise Refusal("reading Parquet needs pyarrow", Place(paths[0]), way_out) from error

    types = [pyarrow.string(), pyarrow.float64(), pyarrow.string(), pyarrow.float64()]
    schema = pyarrow.schema(zip(COLUMNS, types, strict=True))
    wanted = "^(" + "|".join(scrapes.series_prefixes()) + ")"

    batches = []
    for path in paths:
        try:
            for batch in parquet.ParquetFile(path).iter_batches(columns=COLUMNS):
                typed = batch.select(COLUMNS).cast(schema)
                batches.append(typed.filter(compute.match_substring_regex(typed[SERIES], wanted)).drop_null())
        except (OSError, KeyError, pyarrow.ArrowException) as error:
            raise Refusal(
                f"not a whole Parquet file of srtctl's scrapes: {error}", Place(path), "leave it out"
            ) from error

    table = pyarrow.Table.from_batches(batches, schema).sort_by([(ENDPOINT, "ascending"), (TIME, "ascending")])
    for batch in table.to_batches(max_chunksize=1 << 16):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
