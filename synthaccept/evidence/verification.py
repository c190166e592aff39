"""`verify`: what a server really did, from its metrics, logs and results."""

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

    `since` is one earlier scrape, or one for each source.
    """
    if real == (al is not None):
        raise Refusal("give either an acceptance length or real", way_out="use one of --al and --real")
    length = None if al is None else float(values.acceptance_length(al))
    readings = sources.read(listed(evidence), listed(since or ()), draft_length)
    return verdicts.judge(readings, length, tolerance)
