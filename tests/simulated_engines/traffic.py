"""A benchmark's requests, and the batches that they form on each data-parallel rank."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

GROUPS_PER_RANK = 16
"""In a forced run, the clients of a large batch move in about this many groups, which keeps a long run cheap."""
SWEEP_FACTOR = 4


@dataclass(frozen=True)
class Run:
    """One server's run. A draft is one request's part in one step."""

    al: float
    k: int = 3
    ranks: int = 1
    drafts: int = 100_000
    output_tokens: int = 1024
    """The longest output. The others are up to a fifth shorter."""
    batch: int = 32
    """The clients for each rank, at the highest concurrency."""
    sweep: bool = False
    """Whether the concurrency climbs from one client, or is steady."""
    forced: bool = True
    spread: float = 0.0
    """In a real run, how much requests differ: the standard deviation of their log odds of accepting a token."""

    @property
    def fewest_accepted(self):
        """The draft tokens that every forced step accepts."""
        return int(self.al) - 1

    @property
    def fraction(self):
        """The chance that a forced step accepts one more."""
        return self.al - int(self.al)


class Requests(NamedTuple):
    """Groups of requests that start and end together. Each field has one entry for each group."""

    rank: np.ndarray
    start: np.ndarray
    end: np.ndarray
    size: np.ndarray
    quality: np.ndarray
    """The row of `accept_chances` that says how well the group drafts."""


class Traffic(NamedTuple):
    """Numbers of requests, by rank and step."""

    batches: np.ndarray
    starting: np.ndarray
    ending: np.ndarray


def accept_chances(run):
    """Return the chance that a step accepts 0 to k tokens, in one row for each equally common quality of request."""
    if run.forced:
        return forced_histogram(run, 1.0, run.fraction)[np.newaxis]

    offsets = np.zeros(1)
    if run.spread:
        offsets = run.spread * np.array([-1.5, -0.5, 0.0, 0.5, 1.5])

    # Find the log odds that give the run's AL. Poor requests take more steps, so the run's mean is a harmonic one.
    low, high = -10.0, 10.0
    for _ in range(30):
        middle = (low + high) / 2
        log_odds = middle + offsets[:, np.newaxis] - 0.3 * np.arange(run.k)
        reaching = np.cumprod(1 / (1 + np.exp(-log_odds)), axis=1)
        lengths = 1 + reaching.sum(axis=1)
        if 1 / np.mean(1 / lengths) < run.al:
            low = middle
        else:
            high = middle
    return -np.diff(reaching, prepend=1, append=0)


def forced_histogram(run, steps, long_steps):
    """Count steps by their accepted tokens, 0 to k, along a new last axis. A long step is one that won its draw."""
    steps = np.asarray(steps)
    histogram = np.zeros((*steps.shape, run.k + 1), dtype=steps.dtype)
    histogram[..., run.fewest_accepted] = steps - long_steps
    if run.fraction:
        histogram[..., run.fewest_accepted + 1] = long_steps
    return histogram


def send_requests(run, rng):
    """Return the requests of clients that each send a new one when the last is done.

    A request lasts as many steps as its output needs on average, whatever it then draws. In an engine, lucky requests
    end sooner, but by Wald's identity that changes neither the mean of all steps nor, to first order, its variance.
    """
    lengths = 1 + accept_chances(run) @ np.arange(run.k + 1)
    request_steps = 0.9 * run.output_tokens / run.al
    wanted = max(1, round(run.drafts / request_steps))

    concurrencies = [min(run.batch * run.ranks, wanted)]
    while run.sweep and concurrencies[0] > 1:
        concurrencies.insert(0, max(1, concurrencies[0] // SWEEP_FACTOR))

    levels = []
    clock = 0
    for clients in concurrencies:
        size = 1
        if run.forced:
            size = max(1, clients // (run.ranks * GROUPS_PER_RANK))
        groups = clients // size
        count = max(1, round(wanted * clients / sum(concurrencies) / size))
        shape = (-(-count // groups), groups)

        quality = rng.integers(len(lengths), size=shape)
        tokens = run.output_tokens * rng.uniform(0.8, 1, shape)
        steps = np.ceil((tokens - 1) / lengths[quality]).astype(int)
        waits = rng.exponential(0.1 * request_steps, shape).astype(int)  # in the queue, and in prefill
        end = clock + np.cumsum(waits + steps, axis=0)
        start = end - steps

        # The router deals the requests to the ranks in turn, as they arrive.
        sent = np.argsort(start, axis=None, kind="stable")[:count]
        rank = np.arange(count) % run.ranks
        levels.append(Requests(rank, start.flat[sent], end.flat[sent], np.full(count, size), quality.flat[sent]))
        clock = end.flat[sent].max()
    return Requests(*map(np.concatenate, zip(*levels, strict=True)))


def traffic_of(run, requests, quality=None):
    """Return the traffic of all requests, or of those with one quality."""
    sizes = requests.size
    if quality is not None:
        sizes = sizes * (requests.quality == quality)

    starting = np.zeros((run.ranks, requests.end.max()), dtype=int)
    ending = np.zeros_like(starting)
    np.add.at(starting, (requests.rank, requests.start), sizes)
    np.add.at(ending, (requests.rank, requests.end - 1), sizes)
    return Traffic(np.cumsum(starting - ending, axis=1) + ending, starting, ending)


def independent_draws(uses):
    """Return how many equally weighted draws have the same variance as draws that were each used this often."""
    uses = np.asarray(uses, dtype=float)
    if not uses.any():
        return 0.0
    return uses.sum() ** 2 / (uses**2).sum()
