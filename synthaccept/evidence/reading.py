"""One piece of evidence about one worker or rank."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from synthaccept.engine_api.counts import Counts
from synthaccept.engine_api.injector import Injector

# The kinds of reading. The first three count what a server did, and a launch shows what it was asked to do.
METRICS = "metrics"
LOG = "log"
RESULT = "result"
LAUNCH = "launch"


class Reading(NamedTuple):
    name: str
    """What messages call it: a file or URL, with the worker or rank if that holds several."""
    kind: str
    injector: Injector | None
    """The engine that it comes from, if that is known."""
    counts: Counts
    counters_key: Hashable = None
    """Readings with the same key are certainly of the same counters, at different times. None matches nothing."""
    labels_key: Hashable = None
    """Readings with the same key may be of the same counters, as nothing tells their servers apart."""
    note: str | None = None
    """What the user should know about how it was read."""
