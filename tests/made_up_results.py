"""Results computed from a stated step time. They describe no hardware."""

import json

from support import save

OSL, TTFT_MS = 256, 100


def result(users, step_ms, length, k=None, **fields):
    """With k, it has counts by position: those of a forced run, or of a real one at length 2."""
    tpot = step_ms / length
    output = 1000 * users * OSL / (TTFT_MS + (OSL - 1) * tpot)
    rates = [0.6, 0.4] if length == 2 else [min(1, max(0, length - 1 - at)) for at in range(k or 0)]
    counts = {"num_drafts": 10**6, "accepted_tokens": 10**6 * (length - 1), "per_position_acceptance_rates": rates}
    return {
        "model_id": "org/model",
        "max_concurrency": users,
        "num_prompts": 10,
        "completed": 10,
        "total_input_tokens": 10 * 4 * OSL,
        "total_output_tokens": 10 * OSL,
        "median_tpot_ms": tpot,
        "median_ttft_ms": TTFT_MS,
        "output_throughput": output,
        "total_token_throughput": 5 * output,
        **{f"spec_decode_{name}": value for name, value in counts.items() if k},
    } | fields


def arm(name, results, folder=None):
    folder = folder or name
    for index, content in enumerate(results):
        save(json.dumps(content), f"{folder}/{index}_gpus_12_ctx_4_gen_8.json")
    return f"--arm={name}={folder}"
