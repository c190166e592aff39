"""One piece of evidence about one launch, or about one of its ranks."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from synthaccept.engine_api.counts import Counts
from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.law import Law

# The kinds of reading. The first four count what a server did, and a launch shows what it was asked to do.
METRICS = "metrics"
LOG = "log"
EXPORT = "export"
"""What a load generator scraped from the server while it ran."""
RESULT = "result"
LAUNCH = "launch"


class Reading(NamedTuple):
    name: str
    """What messages call it: a file or URL, with the launch and the rank if that holds several."""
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
    launch: Hashable = None
    """The ranks of one launch have the same value here. None stands for a launch of its own."""
    rank: str = ""
    """Which of its server's data-parallel ranks it is, if the engine says."""

    # `pooling` fills these in, from what all the readings show together.
    possible_sharing: float = 1
    """How many times fewer its independent draws may be than its counts say."""
    uncounted_requests: float = 0
    """How many requests may have had a first step beyond those that its tokens account for."""

    @property
    def law(self) -> Law:
        if self.injector is None:
            return Law()
        return self.injector.law

    @property
    def switch_is_variable(self) -> bool:
        """Whether its engine's switch is an environment variable, which a job can inherit unseen."""
        return self.injector is not None and bool(self.injector.variables)
