"""A CPU worker for the official vLLM wheel, which lacks the compiled attention kernels.

Importing this module puts plain PyTorch functions in their place. They do causal attention only. A cache of keys or
values is indexed by block, head, place in the block, and channel.
"""

import torch
from vllm.v1.attention.backends.cpu_attn import ops
from vllm.v1.worker.cpu_worker import CPUWorker


class Worker(CPUWorker):
    """vLLM's own worker. Naming it with --worker-cls makes vLLM import this module."""


def store(keys, values, key_cache, value_cache, slots, *_, **__):
    """Write each token's key and value into its slot of the caches."""
    for token, slot in enumerate(slots.tolist()):
        if slot < 0:  # padding
            continue
        block, place = divmod(slot, key_cache.shape[2])
        key_cache[block, :, place] = keys[token]
        value_cache[block, :, place] = values[token]


def attention(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    """Write into `output` the attention of each request's new tokens over all of that request's tokens."""
    for request, length in enumerate(seq_lens.tolist()):
        start, end = query_start_loc[request : request + 2].tolist()
        new_tokens = end - start
        if not new_tokens or not length:
            continue

        positions = torch.arange(length)
        block_size = key_cache.shape[2]
        blocks = block_table[request, positions // block_size].long()
        places = positions % block_size

        # Several heads of the query may share one head of the caches.
        sharing = query.shape[1] // key_cache.shape[1]
        keys = key_cache[blocks, :, places].repeat_interleave(sharing, dim=1)
        values = value_cache[blocks, :, places].repeat_interleave(sharing, dim=1)

        # The letters stand for query token, key token, head and channel.
        scores = torch.einsum("qhc,khc->hqk", query[start:end], keys) * scale
        is_future = positions > positions[-new_tokens:, None]
        weights = scores.masked_fill(is_future, -torch.inf).softmax(-1)
        output[start:end] = torch.einsum("hqk,khc->qhc", weights, values)


def nothing(*_, **__):
    """Stand in for a compiled function that must exist, but whose result is not needed."""


ops.cpu_attn_reshape_and_cache = store
ops.cpu_attention_with_kv_cache = attention
ops.cpu_attn_get_scheduler_metadata = nothing
torch.ops._C.init_cpu_memory_env = nothing
torch.ops._C.gelu_new = nothing
torch.ops._C.silu_and_mul = nothing
