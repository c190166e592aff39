"""Results that are computed from a stated step time. They describe no hardware."""

import json

from support import save

ISL = 1024
OSL = 256
TTFT_MS = 100
REQUESTS = 10
DRAFTS = 10**6

REAL_LENGTH = 2
REAL_RATES = [0.6, 0.4]
"""The rates by position of a real run at that length."""


def result(users, step_ms, length, k=None, **fields):
    """Return a load generator's result, with `fields` in place of its own.

    With k, it has counts by position: those of a real run if the length is 2, and otherwise those of a forced one.
    """
    tpot_ms = step_ms / length
    request_ms = TTFT_MS + (OSL - 1) * tpot_ms
    output_throughput = 1000 * users * OSL / request_ms

    content = {
        "model_id": "org/model",
        "max_concurrency": users,
        "num_prompts": REQUESTS,
        "completed": REQUESTS,
        "total_input_tokens": REQUESTS * ISL,
        "total_output_tokens": REQUESTS * OSL,
        "median_tpot_ms": tpot_ms,
        "median_ttft_ms": TTFT_MS,
        "output_throughput": output_throughput,
        "total_token_throughput": (ISL + OSL) / OSL * output_throughput,
    }
    if k:
        content["spec_decode_num_drafts"] = DRAFTS
        content["spec_decode_accepted_tokens"] = DRAFTS * (length - 1)
        content["spec_decode_per_position_acceptance_rates"] = _rates_by_position(length, k)
    return content | fields


def _rates_by_position(length, k):
    if length == REAL_LENGTH:
        return list(REAL_RATES)
    return [min(1, max(0, length - 1 - position)) for position in range(k)]


def arm(name, results, folder=None):
    """Save the results as those of 4 prefill and 8 decode GPUs, and return the --arm option that names them."""
    folder = folder or name
    for index, content in enumerate(results):
        save(json.dumps(content), f"{folder}/{index}_gpus_12_ctx_4_gen_8.json")
    return f"--arm={name}={folder}"
