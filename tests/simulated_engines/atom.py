"""ATOM at commit ffdf3bb5, which seeds each step with its number (`rejection_sampler.py`).

The slots of a batch are independent, but a slot draws the same in the nth batch of every rank. An idle rank's dummy
batch is not counted. The counts are taken before the output is cut to its limit.

The engine's seeds are fixed, so a repeat draws the same numbers again. Here each run has new ones, as if it began at
another step.
"""

import numpy as np
from engine_output import series

from .traffic import forced_histogram, send_requests, traffic_of

DRAFTS_PER_LINE = 1000


def write_metrics(run, rng, path):
    """Write a last scrape, in which the ranks are summed. Return the number of independent draws."""
    traffic = traffic_of(run, send_requests(run, rng))
    batches = _skip_idle_steps(traffic.batches)
    steps = forced_histogram(run, batches.sum(), _draw(run, rng, batches).sum())

    accepted = steps @ np.arange(run.k + 1)
    drafted = steps.sum() * run.k
    values = {
        "requests_finished_total": traffic.ending.sum(),
        "mtp_draft_tokens_total": drafted,
        "mtp_accepted_tokens_total": accepted,
        "mtp_acceptance_rate": accepted / drafted,
        "mtp_average_tokens_per_forward": 1 + accepted / steps.sum(),
    }
    lines = [f"atom:{name} {float(value)}\n" for name, value in values.items()]
    for tokens, count in enumerate(steps):  # the engine shows the counts of zero too
        lines.append(series("atom:mtp_decode_steps_total", f'accepted_tokens="{tokens}"', float(count)))

    path.write_text("".join(lines))
    return _draws(batches)


def write_log(run, rng, path):
    """Write the log, whose lines do not name their rank. Return the number of independent draws that it shows.

    The start-up line that gives the forced AL is left out, so that the verdict rests on the counts.
    """
    traffic = traffic_of(run, send_requests(run, rng))
    batches = _skip_idle_steps(traffic.batches)
    long_steps = _draw(run, rng, batches)

    entries = []
    logged = np.zeros_like(batches)
    for rank, (sizes, long) in enumerate(zip(batches, long_steps, strict=True)):
        drafts_so_far = np.cumsum(sizes)
        totals = np.arange(DRAFTS_PER_LINE, drafts_so_far[-1] + 1, DRAFTS_PER_LINE)
        logged[rank] = np.diff(np.minimum(drafts_so_far, len(totals) * DRAFTS_PER_LINE), prepend=0)

        # A line is written in the middle of a batch. The rest of that batch belongs to the next line.
        at = np.searchsorted(drafts_so_far, totals)
        long_in_rest = rng.hypergeometric(long[at], sizes[at] - long[at], drafts_so_far[at] - totals)
        long_totals = np.cumsum(long)[at] - long_in_rest

        times = np.flatnonzero(traffic.batches[rank])[at].tolist()
        intervals = forced_histogram(run, np.diff(totals, prepend=0), np.diff(long_totals, prepend=0))
        for step, interval, total in zip(times, intervals.tolist(), intervals.cumsum(axis=0).tolist(), strict=True):
            entries.append((step, _line(step, "Interval", interval) + _line(step, "", total)))

    path.write_text("".join(text for _, text in sorted(entries)))
    return _draws(logged)


def _skip_idle_steps(batches):
    """Return the batches by each rank's own step number, with the idle steps moved to the end."""
    return np.take_along_axis(batches, np.argsort(batches == 0, axis=1, kind="stable"), axis=1)


def _draw(run, rng, batches):
    """Return the long steps in each batch. A larger batch has those of a smaller one at the same step, and more."""
    order = np.argsort(batches, axis=0)
    further_slots = np.diff(np.take_along_axis(batches, order, axis=0), axis=0, prepend=0)
    long_steps = np.empty_like(batches)
    np.put_along_axis(long_steps, order, np.cumsum(rng.binomial(further_slots, run.fraction), axis=0), axis=0)
    return long_steps


def _draws(batches):
    """Return the number of independent draws, each of which is used once by every rank that has its slot."""
    if not batches.any():
        return 0.0
    further_slots = np.diff(np.sort(batches, axis=0), axis=0, prepend=0).sum(axis=1)
    uses = np.arange(len(batches), 0, -1)
    return float(further_slots @ uses) ** 2 / (further_slots @ uses**2)


def _line(step, title, steps):
    seconds = step // 50
    drafts = sum(steps)
    drafted = drafts * (len(steps) - 1)
    accepted = sum(tokens * count for tokens, count in enumerate(steps))
    shares = {tokens: f"{count / drafts:.2%}" for tokens, count in enumerate(steps)}
    return (
        f"[atom {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}] [MTP Stats {title:8}] "
        f"Average toks/fwd: {1 + accepted / drafts:.2f}, Accepted/Total Draft tokens: {accepted}/{drafted}, "
        f"Acceptance rate: {accepted / drafted:.2%}, Accepted tokens distribution: {shares}\n"
    )
