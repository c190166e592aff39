"""What a run is said to have been, and how strictly that is tested."""

from __future__ import annotations

from typing import NamedTuple

TOLERANCE = 0.1
"""The widest half-width that verifies, by default."""

ALPHA = 0.001
"""The chance that the mean of a right run is called wrong, which makes each half-width one of 99.9%."""

RUNNING_ALPHA = 1e-7
"""The same for one look at a job that still runs.

The chance that a mean ever strays this far, on its way from ten draws to a billion, is under 1 in 10,000. That holds
however often it is looked at.
"""


class Claim(NamedTuple):
    length: float | None
    """The length that the run was forced to, or None if it was real."""
    tolerance: float = TOLERANCE
    inherits_nothing: bool = False
    """The job was started without the switch variables of whoever submitted it, so its launch lines show them all."""
    running_requests: int = 0
    """For a job that still runs, the most requests that it serves at once. 0 for a run that has ended."""

    @property
    def is_running(self) -> bool:
        return self.running_requests > 0

    @property
    def alpha(self) -> float:
        if self.is_running:
            return RUNNING_ALPHA
        return ALPHA
