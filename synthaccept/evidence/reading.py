"""One piece of evidence about one worker or rank."""

from __future__ import annotations

from typing import NamedTuple

from synthaccept.engine_api.counts import Counts
from synthaccept.engine_api.injector import Injector

METRICS, LOG, RESULT, LAUNCH = "metrics", "log", "result", "launch"


class Reading(NamedTuple):
    name: str
    kind: str
    injector: Injector | None
    counts: Counts
    identity: object = None
    """Readings that share one are of the same counters at different times."""
    series: object = None
    """Readings that share one may be of the same counters, as nothing tells their servers apart."""
    note: str | None = None
    """What the user should know about how it was read."""
