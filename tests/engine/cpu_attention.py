"""A CPU worker for the official vLLM wheel, which lacks the compiled attention kernels. Causal attention only."""

import torch
from vllm.v1.attention.backends.cpu_attn import ops
from vllm.v1.worker.cpu_worker import CPUWorker


class Worker(CPUWorker):
    """Naming it with --worker-cls makes vLLM import this module."""


def store(keys, values, key_cache, value_cache, slots, *_, **__):
    """A cache is indexed by block, head, place in the block and channel. A negative slot is padding."""
    for token, slot in enumerate(slots.tolist()):
        if slot >= 0:
            block, place = divmod(slot, key_cache.shape[2])
            key_cache[block, :, place] = keys[token]
            value_cache[block, :, place] = values[token]


def attention(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    for request, length in enumerate(seq_lens.tolist()):
        first, last = query_start_loc[request : request + 2].tolist()
        if first == last or not length:
            continue
        positions, size = torch.arange(length), key_cache.shape[2]
        blocks, places = block_table[request, positions // size].long(), positions % size
        sharing = query.shape[1] // key_cache.shape[1]
        keys = key_cache[blocks, :, places].repeat_interleave(sharing, dim=1)
        values = value_cache[blocks, :, places].repeat_interleave(sharing, dim=1)
        scores = torch.einsum("qhc,khc->hqk", query[first:last], keys) * scale
        future = positions > positions[first - last :, None]
        output[first:last] = torch.einsum("hqk,khc->qhc", scores.masked_fill(future, -torch.inf).softmax(-1), values)


def nothing(*_, **__):
    return None


ops.cpu_attn_reshape_and_cache = store
ops.cpu_attention_with_kv_cache = attention
ops.cpu_attn_get_scheduler_metadata = nothing
for name in ("init_cpu_memory_env", "gelu_new", "silu_and_mul"):
    setattr(torch.ops._C, name, nothing)
