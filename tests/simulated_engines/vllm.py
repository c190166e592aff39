"""vLLM 0.35.0, where each request has its own seed and so every draft is an independent draw.

Its counters take a step before the output is cut to `max_tokens` (`update_from_output` in the scheduler), so that
limit leaves no trace. Two other things do, and each is an option here:

- `placeholders`: a decode worker pads the first step of each request with drafts of -1 (`pad_spec_decode`), and the
  sampler rejects those. This is the worst case. The GPU runner of 0.35.0 fills a new request's drafts with token 0
  (`add_request` in `worker/gpu/states.py`), which forcing accepts like any other.
- `context_limit`: each request runs up to `max_model_len`, where the scheduler trims the drafts that would not fit.
"""

from typing import NamedTuple

import numpy as np
from engine_output import reaching, series

from .traffic import accept_chances, forced_histogram, send_requests, traffic_of

STEPS_PER_LINE = 500
"""The steps in a log interval of 10 seconds."""


class Counts(NamedTuple):
    """Steps by interval, rank and number of accepted tokens; and requests by rank."""

    whole: np.ndarray
    trimmed: np.ndarray
    finished: np.ndarray


def write_metrics(run, rng, path, *, placeholders=False, context_limit=False):
    """Write a last scrape, which has one series for each rank. Return the number of independent draws."""
    counts = _count(run, rng, placeholders, context_limit)

    lines = []
    for rank in range(run.ranks):
        labels = f'engine="{rank}",model_name="model"'
        whole = counts.whole[:, rank].sum(axis=0)
        trimmed = counts.trimmed[:, rank].sum(axis=0)
        steps = whole + trimmed
        accepted = reaching(steps)
        verified = whole.sum() + np.array(reaching(trimmed))

        totals = {
            "drafts": steps.sum(),
            "draft_tokens": steps.sum() * run.k,
            "accepted_tokens": sum(accepted),
            "verified_tokens": verified.sum(),
        }
        for name, total in totals.items():
            lines.append(series(f"vllm:spec_decode_num_{name}_total", labels, float(total)))
        for name, by_position in ("accepted", accepted), ("verified", verified):
            for position, total in enumerate(by_position):
                place = f'{labels},position="{position}"'
                lines.append(series(f"vllm:spec_decode_num_{name}_tokens_per_pos_total", place, float(total)))
        for reason, total in ("stop", 0), ("length", counts.finished[rank]), ("abort", 0):
            outcome = f'engine="{rank}",finished_reason="{reason}",model_name="model"'
            lines.append(series("vllm:request_success_total", outcome, float(total)))

    path.write_text("".join(sorted(lines)))
    return _draws(counts, placeholders)


def write_log(run, rng, path, *, placeholders=False, context_limit=False):
    """Write the log of a single API server. Return the number of independent draws.

    Each rank has its own lines, but the one on speculation does not name it.
    """
    counts = _count(run, rng, placeholders, context_limit)

    lines = []
    for interval, rank in np.argwhere((counts.whole + counts.trimmed).any(axis=2)).tolist():
        whole = counts.whole[interval, rank]
        trimmed = counts.trimmed[interval, rank]
        steps = (whole + trimmed).tolist()
        drafts = sum(steps)
        drafted = drafts * run.k
        accepted = sum(reaching(steps))
        verified = whole.sum() * run.k + sum(reaching(trimmed.tolist()))
        rates = ", ".join(f"{count / drafts:.3f}" for count in reaching(steps))

        prefix = f"(APIServer pid=311) INFO 04-22 {interval // 360:02}:{interval // 6 % 60:02}:{interval % 6}0"
        lines.append(
            f"{prefix} [loggers.py:347] Engine {rank:03}: Avg prompt throughput: 0.0 tokens/s, "
            f"Avg generation throughput: {(drafts + accepted) / 10:.1f} tokens/s, "
            f"Running: {drafts // STEPS_PER_LINE} reqs, Waiting: 0 reqs, GPU KV cache usage: 2.9%, "
            f"Prefix cache hit rate: 0.0%\n"
            f"{prefix} [metrics.py:136] SpecDecoding metrics: Mean acceptance length: {1 + accepted / drafts:.2f}, "
            f"Accepted throughput: {accepted / 10:.2f} tokens/s, Drafted throughput: {drafted / 10:.2f} tokens/s, "
            f"Accepted: {accepted} tokens, Drafted: {drafted} tokens, Verified: {verified} tokens, "
            f"Per-position acceptance rate: {rates}, Avg Draft acceptance rate: {accepted / drafted:.1%}\n"
        )

    path.write_text("".join(lines))
    return _draws(counts, placeholders)


def _count(run, rng, placeholders, context_limit):
    requests = send_requests(run, rng)
    traffic = traffic_of(run, requests)
    finished = traffic.ending.sum(axis=1)

    if not run.forced:
        whole = 0
        for quality, chances in enumerate(accept_chances(run)):
            whole += rng.multinomial(_by_interval(traffic_of(run, requests, quality).batches), chances)
        return Counts(whole, np.zeros_like(whole), finished)

    steps = _by_interval(traffic.batches)
    padded = np.zeros_like(steps)
    if placeholders:
        padded = _by_interval(traffic.starting)
    steps -= padded
    whole = forced_histogram(run, steps, rng.binomial(steps, run.fraction))

    trimmed = np.zeros_like(whole)
    if context_limit:
        # A step is as likely to meet the limit as it is long, and the limit falls on any of its tokens alike.
        ending = _by_interval(traffic.ending)
        long_ending = rng.binomial(ending, run.fraction * (int(run.al) + 1) / run.al)
        last_steps = np.minimum(whole, forced_histogram(run, ending, long_ending))
        whole -= last_steps
        for length in range(1, run.k + 2):
            trimmed[..., :length] += rng.multinomial(last_steps[..., length - 1], [1 / length] * length)
        trimmed[..., 0] = 0  # with room for one token, a step has no drafts and is not counted

    whole[..., 0] += padded
    return Counts(whole, trimmed, finished)


def _by_interval(by_rank_and_step):
    starts = np.arange(0, by_rank_and_step.shape[1], STEPS_PER_LINE)
    return np.add.reduceat(by_rank_and_step, starts, axis=1).T


def _draws(counts, placeholders):
    if placeholders:
        return counts.whole.sum() - counts.finished.sum()
    return counts.whole.sum()
