"""TensorRT-LLM, which looks its draws up in a fixed table (`_apply_force_accepted_tokens`).

The ranks are assumed to advance their step counters together, idle or not, so that at each step they all read the
same entries. The counters take a step's whole length, even where the output limit cuts it.
"""

import functools

import numpy as np
from engine_output import reaching, series

from .traffic import forced_histogram, independent_draws, send_requests, traffic_of

TABLE_SIZE = 65536
TABLE_SEED = 0xACCE9D
STEP_STRIDE = 6007
SLOT_STRIDE = 1009


@functools.cache
def table():
    """Return the engine's table. torch makes a float32 from the low 24 bits of each word of MT19937."""
    words = np.random.RandomState(TABLE_SEED).randint(0, 2**32, TABLE_SIZE, dtype=np.uint32)
    return (words % 2**24 / 2**24).astype(np.float32)


def table_uses(batches, first_step):
    """Return how often each entry of the table is read by these batches, given by rank and step."""
    # Put the table in the order in which successive slots read it. A batch then reads one stretch, which may wrap.
    order = np.arange(TABLE_SIZE) * SLOT_STRIDE % TABLE_SIZE
    steps = first_step + np.arange(batches.shape[1])
    starts = steps * STEP_STRIDE * pow(SLOT_STRIDE, -1, TABLE_SIZE) % TABLE_SIZE

    opened = np.bincount(starts, minlength=2 * TABLE_SIZE) * len(batches)
    closed = np.bincount((starts + batches).ravel(), minlength=2 * TABLE_SIZE)
    uses = np.empty(TABLE_SIZE, dtype=int)
    uses[order] = np.cumsum(opened - closed).reshape(2, TABLE_SIZE).sum(axis=0)
    return uses


def write_metrics(run, rng, path):
    """Write a last scrape, in which the ranks are summed. Return the number of independent draws."""
    traffic = traffic_of(run, send_requests(run, rng))
    uses = table_uses(traffic.batches, first_step=rng.integers(1, TABLE_SIZE))  # earlier traffic moved the counter
    steps = forced_histogram(run, uses.sum(), uses[table() < np.float32(run.fraction)].sum())

    labels = 'engine_type="pytorch",model_name="model"'
    lines = [series("trtllm_request_success_total", f'{labels},finished_reason="length"', float(traffic.ending.sum()))]
    for position, accepted in enumerate(reaching(steps)):
        place = f'{labels},token_position="{position}"'
        lines.append(series("trtllm_spec_decode_drafted_tokens_total", place, float(steps.sum())))
        if accepted:
            lines.append(series("trtllm_spec_decode_accepted_tokens_total", place, float(accepted)))

    path.write_text("".join(sorted(lines)))
    return independent_draws(uses)
