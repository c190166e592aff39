"""The public function `verify`, which reads the evidence and judges it."""

from __future__ import annotations

from collections.abc import Iterable

from synthaccept import values
from synthaccept.errors import Refusal
from synthaccept.evidence import sources, verdicts
from synthaccept.evidence.verdicts import Verdict
from synthaccept.files import Target, listed
from synthaccept.values import Number


def verify(
    evidence: Target | Iterable[Target],
    *,
    al: Number | None = None,
    real: bool = False,
    since: Target | Iterable[Target] = (),
    tolerance: float = verdicts.TOLERANCE,
    draft_length: int | None = None,
) -> Verdict:
    """Judge whether the engine ran forced to `al`, or with `real` at its own acceptance.

    `evidence` names metrics files or URLs, server logs, benchmark results or job folders. `since` is an earlier scrape
    to subtract, or one for each source. `tolerance` is the widest half-width that verifies a forced run.
    `draft_length` is needed only for counters that have no number of steps.
    """
    if real == (al is not None):
        raise Refusal("give either an acceptance length or real", way_out="use one of --al and --real")

    length = None
    if al is not None:
        length = float(values.acceptance_length(al))

    readings = sources.read(listed(evidence), listed(since or ()), draft_length)
    return verdicts.judge(readings, length, tolerance)
