"""Plain PyTorch functions in place of SGLang's compiled CPU kernels, which no wheel carries.

They do causal attention and the bookkeeping of the cache, for a draft that is a chain. Nothing here decides acceptance:
drafts are built and verified by SGLang's own Triton kernels, which Triton interprets.

A cache of keys or values is indexed by slot, head and channel. `table` gives the slot of each token, by the request's
row and the token's position. `rows` and `lengths` give the row and the number of tokens of each request in the batch.
SGLang 1.0.1 passes these arguments by position.
"""

import ctypes
import importlib

import torch
from torch.nn.functional import scaled_dot_product_attention

# Attention.


def attend(queries, keys, values, scale):
    """Return the attention of a request's last tokens over all of its tokens. Each tensor is indexed by token first."""
    positions = torch.arange(len(keys))
    is_visible = positions <= positions[-len(queries) :, None]

    by_head = [tensor.transpose(0, 1) for tensor in (queries, keys, values)]
    return scaled_dot_product_attention(*by_head, is_visible, scale=scale, enable_gqa=True).transpose(0, 1)


def extend_attention(
    queries,
    _new_keys,
    _new_values,
    output,
    key_cache,
    value_cache,
    _key_scale,
    _value_scale,
    table,
    rows,
    lengths,
    new_token_counts,
    starts,
    _most_new_tokens,
    scale,
    *_,
):
    """Write into `output` the attention of each request's new tokens, which SGLang has already cached."""
    for request, row in enumerate(rows):
        slots = table[row, : lengths[request]].long()
        new_tokens = slice(starts[request], starts[request] + new_token_counts[request])
        output[new_tokens] = attend(queries[new_tokens], key_cache[slots], value_cache[slots], scale)


def decode_attention(
    queries,
    key_cache,
    value_cache,
    _key_scale,
    _value_scale,
    output,
    new_keys,
    new_values,
    new_slots,
    _logits,
    table,
    rows,
    lengths,
    scale,
    *_,
):
    """Cache the one new token of each request, and write its attention into `output`."""
    key_cache[new_slots] = new_keys.view(-1, *key_cache.shape[1:])
    value_cache[new_slots] = new_values.view(-1, *value_cache.shape[1:])

    for request, row in enumerate(rows):
        slots = table[row, : lengths[request]].long()
        new_token = slice(request, request + 1)
        output[new_token] = attend(queries[new_token], key_cache[slots], value_cache[slots], scale)


torch.ops.sgl_kernel.extend_attention_cpu = extend_attention
torch.ops.sgl_kernel.decode_attention_cpu = decode_attention


# Bookkeeping.


def build_draft_decode_metadata_cpu(table, rows, _lengths, top_k, *_):
    """Return a table with a row for each branch of each draft. A chain has one branch, whose row is the request's."""
    if top_k != 1:
        raise NotImplementedError("a draft that is a tree")
    return table[rows]


def assign_extend_cache_locs_cpu(rows, table, starts, ends, output, _table_width):
    """Write into `output` the slots between two positions of each request, one request after another."""
    parts = [table[row, start:end] for row, start, end in zip(rows, starts, ends, strict=True)]
    slots = torch.cat(parts)
    output[: len(slots)] = slots


def assign_draft_cache_locs_contiguous_cpu(rows, table, lengths, output, table_width, top_k, steps):
    """Write into `output` the slots of each request's draft, which follows its last token."""
    assign_extend_cache_locs_cpu(rows, table, lengths, lengths + top_k * steps, output, table_width)


def assign_req_to_token_pool_cpu(rows, table, starts, ends, slots, _table_width):
    """Deal out new slots to the requests, between two positions of each."""
    parts = slots.split((ends - starts).tolist())
    for row, start, end, part in zip(rows, starts, ends, parts, strict=True):
        table[row, start:end] = part


def copy_all_layer_kv_cache_cpu(cache_addresses, slot_sizes, targets, sources):
    """Copy some slots to others in every cache. All are read first, since a target may also be a source."""
    for address, size in zip(cache_addresses.tolist(), slot_sizes.tolist(), strict=True):
        contents = [ctypes.string_at(address + slot * size, size) for slot in sources.tolist()]
        for slot, content in zip(targets.tolist(), contents, strict=True):
            ctypes.memmove(address + slot * size, content, size)


def fill_bonus_tokens_cpu(accepted_tokens, accepted_counts, output, tokens_per_request):
    """Write into `output` the last token that each request accepted."""
    starts = torch.arange(len(accepted_counts)) * tokens_per_request
    output[:] = accepted_tokens.flatten()[starts + accepted_counts - 1]


# Building and verifying a draft.


def triton_kernels():
    """Return SGLang's module of Triton kernels for drafts. It imports this module, so it cannot be imported sooner."""
    return importlib.import_module("sglang.kernels.ops.speculative.spec_tree")


def build_tree_kernel_efficient_cpu(*arguments):
    """Build the draft with SGLang's Triton kernel."""
    return triton_kernels().sgl_build_tree_kernel_triton(*arguments)


def verify_tree_greedy_cpu(**arguments):
    """Verify the draft with SGLang's Triton kernel, which takes the same arguments in order, under other names."""
    return triton_kernels().verify_tree_greedy_triton(*arguments.values())


def __getattr__(name):
    """Return a stand-in for any other CPU kernel. It can be imported, and fails by name if it is called."""
    if not name.endswith("_cpu"):
        raise AttributeError(name)

    def missing(*_, **__):
        raise NotImplementedError(f"sgl_kernel.{name}")

    return missing
