# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""Causal attention over packed prompts, straight from the cache: a program for each head and tile of a prompt."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.attention.interface import Bounds
from evenvox.engine.kernels.attention.paged import LEAST_PEAK, Paged
from evenvox.engine.kernels.attention.triton_paged import load_kv, store_kv

BLOCK_QUERIES = 64
BLOCK_VALUES = 4096  # of a tile of keys
BLOCK_SEQUENCES = 256  # as many as any batch has, so that all share one kernel


@triton.jit(do_not_specialize_on_alignment=["cells"])
def store_kernel(
    kv, cache, peaks, nibbles, cells, kv_stride,
    KV_HEADS: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr, LARGEST: tl.constexpr,
    LEAST_PEAK: tl.constexpr, BLOCK_HEADS: tl.constexpr,
):  # fmt: skip
    row, heads = tl.program_id(0), tl.arange(0, BLOCK_HEADS)[:, None]
    cell, kept = tl.load(cells + row), heads < KV_HEADS
    kv += row * kv_stride + heads * WIDTH + tl.arange(0, WIDTH)[None, :]
    store_kv(
        tl.load(kv, kept, other=0.0), tl.load(kv + KV_HEADS * WIDTH, kept, other=0.0), cache, peaks, nibbles,
        cell // PAGE_SIZE, heads * PAGE_SIZE + cell % PAGE_SIZE, kept, KV_HEADS * PAGE_SIZE, WIDTH, LARGEST, LEAST_PEAK,
    )  # fmt: skip


@triton.jit(do_not_specialize=["sequences"], do_not_specialize_on_alignment=["cells", "query_bounds", "key_bounds"])
def prefill_kernel(
    queries, cache, peaks, nibbles, cells, query_bounds, key_bounds, out, queries_stride, sequences,
    KV_HEADS: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr, LARGEST: tl.constexpr, GROUP: tl.constexpr,
    BLOCK_SEQUENCES: tl.constexpr, BLOCK_QUERIES: tl.constexpr, BLOCK_KEYS: tl.constexpr,
):  # fmt: skip
    KIND: tl.constexpr = queries.dtype.element_ty
    head, tile = tl.program_id(0), tl.program_id(1)
    # A sequence's tiles begin at its start's tile plus its own number, which leaves room for each one's ragged end.
    numbers = tl.arange(0, BLOCK_SEQUENCES)
    starts = tl.load(query_bounds + numbers, numbers < sequences, other=2**30)
    sequence = tl.sum((starts // BLOCK_QUERIES + numbers <= tile).to(tl.int32)) - 1
    start, end = tl.load(query_bounds + sequence), tl.load(query_bounds + sequence + 1)
    first_key, end_key = tl.load(key_bounds + sequence), tl.load(key_bounds + sequence + 1)
    start += (tile - sequence - start // BLOCK_QUERIES) * BLOCK_QUERIES
    if start < end:
        rows = start + tl.arange(0, BLOCK_QUERIES)[:, None]
        channels = head * WIDTH + tl.arange(0, WIDTH)[None, :]
        query = tl.load(queries + rows * queries_stride + channels, rows < end, other=0.0)
        own_keys, last_key = rows + end_key - end, tl.minimum(start + BLOCK_QUERIES, end) + end_key - end
        best, total = tl.full((BLOCK_QUERIES,), -float("inf"), tl.float32), tl.zeros((BLOCK_QUERIES,), tl.float32)
        attended = tl.zeros((BLOCK_QUERIES, WIDTH), tl.float32)
        for first in range(first_key, last_key, BLOCK_KEYS):
            earlier = first + tl.arange(0, BLOCK_KEYS)
            seen = earlier < last_key
            cell = tl.load(cells + earlier, seen, other=0)
            keys, key_steps, values, value_steps = load_kv(
                cache, peaks, nibbles, cell // PAGE_SIZE, head // GROUP * PAGE_SIZE + cell % PAGE_SIZE, seen,
                KIND, KV_HEADS * PAGE_SIZE, WIDTH, LARGEST,
            )  # fmt: skip
            scores = tl.dot(query, tl.trans(keys)) * (key_steps * WIDTH**-0.5)[None, :]
            scores = tl.where(earlier[None, :] <= own_keys, scores, -float("inf"))
            new_best = tl.maximum(best, tl.max(scores, 1))
            fade, weights = tl.exp(best - new_best), tl.exp(scores - new_best[:, None])
            attended = tl.dot((weights * value_steps[None, :]).to(KIND), values, attended * fade[:, None])
            best, total = new_best, total * fade + tl.sum(weights, 1)
        tl.store(out + rows * (GROUP * KV_HEADS * WIDTH) + channels, attended / total[:, None], rows < end)


def prefill(queries: Tensor, kv: Tensor, cache: Paged, cells: Tensor, key_cells: Tensor, bounds: Bounds) -> Tensor:
    (rows, heads, width), sequences, kv_heads = queries.shape, len(bounds.queries) - 1, cache.kv_heads
    out, layout = queries.new_empty(rows, heads, width), (kv_heads, width, cache.page_size, cache.largest)
    store_kernel[(rows,)](kv, *cache, cells, kv.stride(0), *layout, LEAST_PEAK, triton.next_power_of_2(kv_heads))
    prefill_kernel[(heads, rows // BLOCK_QUERIES + sequences)](
        queries, *cache, key_cells, bounds.queries, bounds.keys, out, queries.stride(0), sequences,
        *layout, heads // kv_heads, max(BLOCK_SEQUENCES, triton.next_power_of_2(sequences)),
        BLOCK_QUERIES, min(BLOCK_VALUES // width, 64), num_warps=4, num_stages=3, enable_fp_fusion=True,
    )  # fmt: skip
    return out
