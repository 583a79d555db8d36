# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""One decode step's attention and cache write in one kernel: a program for each row and kv head."""

import triton
import triton.language as tl
from torch import Tensor

TILING = {"BLOCK_KEYS": 64, "num_warps": 4, "num_stages": 2}


@triton.jit(do_not_specialize=["pages_stride", "positions_stride"])
def paged_kernel(
    queries, kv, cache, pages, positions, out,
    queries_stride, kv_stride, pages_stride, positions_stride,
    KV_HEADS: tl.constexpr, GROUP: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr,
    BLOCK_GROUP: tl.constexpr, BLOCK_KEYS: tl.constexpr,
):  # fmt: skip
    VALUES: tl.constexpr = KV_HEADS * WIDTH
    SCALE: tl.constexpr = WIDTH**-0.5
    row, kv_head = tl.program_id(0) // KV_HEADS, tl.program_id(0) % KV_HEADS
    position = tl.load(positions + row * positions_stride)
    pages += row * pages_stride
    channels = tl.arange(0, WIDTH)[None, :]
    cache += kv_head * WIDTH

    # The queries that share this kv head, padded to the least that a tensor core takes.
    group = tl.arange(0, BLOCK_GROUP)[:, None]
    heads = (kv_head * GROUP + group) * WIDTH + channels
    query = tl.load(queries + row * queries_stride + heads, group < GROUP, other=0.0)

    # The online softmax starts from the new token, which is never read back from the cache.
    key = tl.load(kv + row * kv_stride + kv_head * WIDTH + channels)
    value = tl.load(kv + row * kv_stride + kv_head * WIDTH + VALUES + channels)
    peak = tl.sum(query.to(tl.float32) * key.to(tl.float32), 1) * SCALE
    total = tl.full((BLOCK_GROUP,), 1.0, tl.float32)
    attended = tl.zeros((BLOCK_GROUP, WIDTH), tl.float32) + value.to(tl.float32)

    for first in range(0, position, BLOCK_KEYS):
        earlier = first + tl.arange(0, BLOCK_KEYS)
        seen = earlier < position
        cells = tl.load(pages + earlier // PAGE_SIZE, seen, other=0).to(tl.int64) * PAGE_SIZE + earlier % PAGE_SIZE
        keys = tl.load(cache + cells[:, None] * (2 * VALUES) + channels, seen[:, None], other=0.0)
        values = tl.load(cache + cells[:, None] * (2 * VALUES) + VALUES + channels, seen[:, None], other=0.0)
        scores = tl.where(seen[None, :], tl.dot(query, tl.trans(keys)) * SCALE, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak[:, None])
        attended = tl.dot(weights.to(values.dtype), values, attended * fade[:, None])
        total, peak = total * fade + tl.sum(weights, 1), new_peak

    cell = tl.load(pages + position // PAGE_SIZE).to(tl.int64) * PAGE_SIZE + position % PAGE_SIZE
    tl.store(cache + cell * (2 * VALUES) + channels, key)
    tl.store(cache + cell * (2 * VALUES) + VALUES + channels, value)
    tl.store(out + row * (GROUP * VALUES) + heads, attended / total[:, None], group < GROUP)


def decode(queries: Tensor, kv: Tensor, cache: Tensor, pages: Tensor, positions: Tensor) -> Tensor:
    (rows, heads, width), kv_heads = queries.shape, kv.shape[1] // 2
    out, group = queries.new_empty(rows, heads, width), heads // kv_heads
    paged_kernel[(rows * kv_heads,)](
        queries, kv, cache, pages, positions, out,
        queries.stride(0), kv.stride(0), pages.stride(0), positions.stride(0),
        KV_HEADS=kv_heads, GROUP=group, WIDTH=width, PAGE_SIZE=cache.shape[1],
        BLOCK_GROUP=max(triton.next_power_of_2(group), 16), **TILING,
    )  # fmt: skip
    return out
