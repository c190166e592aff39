"""SGLang 1.0.1, where one draw serves a whole batch.

All ranks seed their generators alike (`simulated_acc_len_generator`), and an idle rank draws nothing. So the nth batch
of every rank gets the same length, whenever it runs. The counts are taken before the output is cut to its limit.
"""

from typing import NamedTuple

import numpy as np
from engine_output import series

from .traffic import accept_chances, independent_draws, send_requests, traffic_of

LOG_INTERVAL = 40


class Rank(NamedTuple):
    """The batches of one rank. Each array has an entry for each step at which it was not idle."""

    step: np.ndarray
    size: np.ndarray
    tokens: np.ndarray
    finished: int


class Line(NamedTuple):
    """A log interval. The length is the mean over its requests' steps, but the batch size is only its last step's."""

    step: int
    rank: int
    batch: int
    length: float
    throughput: float


def write_log(run, rng, path):
    """Write the server's log. Return the number of independent draws in the intervals that it shows."""
    ranks = _decode(run, rng)
    lines = []
    for number, rank in enumerate(ranks):
        lines += _intervals(number, rank)

    text = [
        f"[2026-08-21 00:00:00] server_args={{'model_path': 'model', 'tp_size': {run.ranks}, 'dp_size': {run.ranks}, "
        f"'random_seed': {rng.integers(2**30)}, 'decode_log_interval': {LOG_INTERVAL}, "
        f"'speculative_algorithm': 'EAGLE', 'speculative_num_steps': {run.k}, 'speculative_eagle_topk': 1, "
        f"'speculative_num_draft_tokens': {run.k + 1}, 'enable_dp_attention': {run.ranks > 1}}}\n"
    ]
    for line in sorted(lines):
        seconds = line.step // 50
        prefix = f"2026-08-21 {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        if run.ranks > 1:
            prefix += f" DP{line.rank} TP{line.rank}"
        text.append(
            f"[{prefix}] Decode batch, #running-req: {line.batch}, #token: {line.batch * 1500}, token usage: 0.31, "
            f"accept len: {line.length:.2f}, accept rate: {(line.length - 1) / run.k:.2f}, cuda graph: True, "
            f"gen throughput (token/s): {line.throughput:.2f}, #queue-req: 0\n"
        )

    path.write_text("".join(text))
    return _draws(run, [_logged(rank.size).ravel() for rank in ranks])


def write_metrics(run, rng, path):
    """Write one scrape of the idle server after the run. Return the number of independent draws."""
    ranks = _decode(run, rng)

    text = []
    for number, rank in enumerate(ranks):
        labels = f'engine_type="unified",model_name="model",moe_ep_rank="0",pp_rank="0",tp_rank="{number}"'
        if run.ranks > 1:
            labels = f'dp_rank="{number}",{labels}'

        gauges = {"num_running_reqs": 0, "gen_throughput": 0, "spec_accept_length": 0}
        lines = _intervals(number, rank)
        if lines:
            gauges.update(spec_accept_length=lines[-1].length, spec_num_steps=run.k, spec_num_draft_tokens=run.k + 1)
        for name, value in gauges.items():
            text.append(series(f"sglang:{name}", labels, float(value)))

        if rank.finished:  # a counter has no series until it first rises
            passes = f'{labels},mode="decode_cuda_graph"'
            text.append(series("sglang:cuda_graph_passes_total", passes, float(len(rank.size))))
            text.append(series("sglang:realtime_tokens_total", f'{labels},mode="decode"', float(rank.tokens.sum())))
            text.append(series("sglang:realtime_spec_verify_calls_total", labels, float(rank.size.sum())))

    server = 'engine_type="unified",model_name="model"'
    finished = sum(rank.finished for rank in ranks)
    text.append(series("sglang:num_requests_total", f'{server},is_streaming="true"', float(finished)))
    text.append(series("sglang:spec_verify_calls_total", server, float(sum(rank.size.sum() for rank in ranks))))

    path.write_text("".join(sorted(text)))
    return _draws(run, [rank.size for rank in ranks])


def _decode(run, rng):
    """Return the batches of each rank."""
    requests = send_requests(run, rng)
    traffic = traffic_of(run, requests)

    tokens = np.zeros_like(traffic.batches)
    if run.forced:
        lengths = int(run.al) + (rng.random(tokens.shape[1]) < run.fraction)
        draws_before = np.cumsum(traffic.batches > 0, axis=1) - 1
        tokens += traffic.batches * lengths[draws_before]
    else:
        for quality, chances in enumerate(accept_chances(run)):
            histograms = rng.multinomial(traffic_of(run, requests, quality).batches, chances)
            tokens += histograms @ np.arange(1, run.k + 2)

    ranks = []
    for number, sizes in enumerate(traffic.batches):
        busy = np.flatnonzero(sizes)
        ranks.append(Rank(busy, sizes[busy], tokens[number, busy], traffic.ending[number].sum()))
    return ranks


def _logged(by_step):
    """Return one row for each whole log interval."""
    return by_step[: len(by_step) - len(by_step) % LOG_INTERVAL].reshape(-1, LOG_INTERVAL)


def _intervals(number, rank):
    ends = _logged(rank.step)[:, -1]
    sizes = _logged(rank.size)
    tokens = _logged(rank.tokens).sum(axis=1)
    lengths = tokens / sizes.sum(axis=1)
    throughputs = 50 * tokens / np.diff(ends, prepend=-1)

    columns = ends.tolist(), sizes[:, -1].tolist(), lengths.tolist(), throughputs.tolist()
    return [Line(end, number, batch, length, speed) for end, batch, length, speed in zip(*columns, strict=True)]


def _draws(run, sizes_by_rank):
    uses = np.zeros(max(map(len, sizes_by_rank)))
    for sizes in sizes_by_rank:
        uses[: len(sizes)] += sizes
    if run.forced:
        return independent_draws(uses)
    return uses.sum()
