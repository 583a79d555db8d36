# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`relative_attention` in one kernel that visits only each query's own sentence, so packing costs nothing."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.triton_dense import exact_dot, halves

TILING = {"BLOCK_QUERIES": 16, "BLOCK_KEYS": 32, "num_warps": 4, "num_stages": 2}
SLOTS = tl.constexpr(16)  # for the window's positions


@triton.jit(do_not_specialize=["length"])
def attention_kernel(
    qkv, near_keys, near_values, starts, ends, out, length,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, WINDOW: tl.constexpr,
    BLOCK_QUERIES: tl.constexpr, BLOCK_KEYS: tl.constexpr, BLOCK_WIDTH: tl.constexpr,
):  # fmt: skip
    PART: tl.constexpr = HEADS * WIDTH
    top = tl.program_id(0) * BLOCK_QUERIES
    rows = tl.minimum(top + tl.arange(0, BLOCK_QUERIES), length - 1)[:, None]
    channels, slots = tl.arange(0, BLOCK_WIDTH)[None, :], tl.arange(0, SLOTS)
    is_channel = channels < WIDTH
    head = qkv + tl.program_id(1) * WIDTH + channels
    queries = halves(tl.load(head + rows * 3 * PART, is_channel, other=0.0))
    start, end = tl.load(starts + rows).to(tl.int32), tl.load(ends + rows).to(tl.int32)
    near_cells, is_near_cell = slots[:, None] * WIDTH + channels, (slots[:, None] <= 2 * WINDOW) & is_channel
    by_distance = exact_dot(queries, halves(tl.trans(tl.load(near_keys + near_cells, is_near_cell, other=0.0))))

    # An online softmax, which also keeps the scores of each query's window.
    near_scores = tl.full((BLOCK_QUERIES, SLOTS), -float("inf"), tl.float32)
    peak = tl.full((BLOCK_QUERIES, 1), -1e30, tl.float32)
    total = tl.zeros((BLOCK_QUERIES, 1), tl.float32)
    attended = tl.zeros((BLOCK_QUERIES, BLOCK_WIDTH), tl.float32)
    for first in range(tl.min(start), tl.max(end), BLOCK_KEYS):
        far = first + tl.arange(0, BLOCK_KEYS)
        cells, is_cell = head + far[:, None] * 3 * PART, (far < length)[:, None] & is_channel
        scores = exact_dot(queries, halves(tl.trans(tl.load(cells + PART, is_cell, other=0.0))))
        values = halves(tl.load(cells + 2 * PART, is_cell, other=0.0))
        scores = tl.where((far[None, :] >= start) & (far[None, :] < end), scores, -float("inf"))
        if (first < top + BLOCK_QUERIES + WINDOW) & (first + BLOCK_KEYS + WINDOW > top):
            slot = far[None, :] - rows + WINDOW
            scores += tl.gather(by_distance, tl.where((slot >= 0) & (slot < SLOTS), slot, SLOTS - 1), 1)
            key = rows + slots[None, :] - WINDOW - first
            is_here = (key >= 0) & (key < BLOCK_KEYS)
            near_scores = tl.where(is_here, tl.gather(scores, tl.where(is_here, key, 0), 1), near_scores)
        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        fade, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak)
        attended = attended * fade + exact_dot(halves(weights), values)
        total, peak = total * fade + tl.sum(weights, 1, keep_dims=True), new_peak

    near = halves(tl.load(near_values + near_cells, is_near_cell, other=0.0))
    attended += exact_dot(halves(tl.exp(near_scores - peak)), near)
    tl.store(out + rows * PART + tl.program_id(1) * WIDTH + channels, attended / total, is_channel)


def relative_attention(qkv: Tensor, near_keys: Tensor, near_values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    length, (span, width) = len(qkv), near_keys.shape
    if span >= SLOTS.value:
        raise ValueError(f"a window of {span} positions is too wide")
    heads = qkv.shape[1] // (3 * width)
    out = qkv.new_empty(length, heads * width)
    attention_kernel[(triton.cdiv(length, TILING["BLOCK_QUERIES"]), heads)](
        qkv, near_keys, near_values, starts, ends, out, length,
        HEADS=heads, WIDTH=width, WINDOW=span // 2, BLOCK_WIDTH=triton.next_power_of_2(width), **TILING,
    )  # fmt: skip
    return out
