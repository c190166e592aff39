"""How a forced engine draws the length of each step. docs/verify.md has the law of each engine."""

from __future__ import annotations

from typing import Final, Literal, NamedTuple

TWO_POINT: Final = "two-point"
"""A step emits floor(AL) + 1 tokens with probability AL - floor(AL), and otherwise floor(AL)."""


class Law(NamedTuple):
    """An engine's law. A launch that gives a rate for each position replaces its distribution with those rates."""

    distribution: Literal["two-point", "geometric"] = TWO_POINT
    """Under `geometric`, each draft has one chance p, where p + ... + p^k = AL - 1. That looks like a real run."""
    one_draw_per_batch: bool = False
    """All the requests of a step get the same length."""
    ranks_share_draws: bool = False
    """The data-parallel ranks of a server draw the same numbers, so more ranks give no more certainty."""
    servers_share_draws: bool | None = False
    """Separate servers and repeated runs do so too. None means that it depends on their traffic."""
    bias: float = 0
    """How far the mean can stay from the AL, however many steps are run."""
    pads_first_step: bool = False
    """The first step of a request may be counted with placeholder drafts, of which none is accepted."""


def two_point_variance(length: float) -> float:
    """Return the variance of one step's length under a two-point law with this mean."""
    chance_of_longer = length % 1
    return chance_of_longer * (1 - chance_of_longer)
