# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`relative_attention` in one kernel that visits only each query's own sentence, so packing costs nothing."""

import triton
import triton.language as tl
from torch import Tensor

TILING = {"BLOCK_QUERIES": 16, "BLOCK_KEYS": 64, "num_warps": 8, "num_stages": 2}


@triton.jit(do_not_specialize=["length"])
def attention_kernel(
    qkv, near_keys, near_values, starts, ends, out, length,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, WINDOW: tl.constexpr,
    BLOCK_QUERIES: tl.constexpr, BLOCK_KEYS: tl.constexpr, BLOCK_WIDTH: tl.constexpr,
):  # fmt: skip
    PART: tl.constexpr = HEADS * WIDTH
    rows = tl.minimum(tl.program_id(0) * BLOCK_QUERIES + tl.arange(0, BLOCK_QUERIES), length - 1)
    channels = tl.arange(0, BLOCK_WIDTH)[None, :]
    is_channel = channels < WIDTH
    head = qkv + tl.program_id(1) * WIDTH + channels
    queries = tl.load(head + rows[:, None] * 3 * PART, is_channel, other=0.0)
    start, end = tl.load(starts + rows).to(tl.int32), tl.load(ends + rows).to(tl.int32)

    # An online softmax, first over the window, where every query has keys and values of its own.
    peak = tl.full((BLOCK_QUERIES,), -1e30, tl.float32)
    total = tl.zeros((BLOCK_QUERIES,), tl.float32)
    attended = tl.zeros((BLOCK_QUERIES, BLOCK_WIDTH), tl.float32)
    for slot in tl.static_range(2 * WINDOW + 1):
        near = rows + slot - WINDOW
        seen = (near >= start) & (near < end)
        key = tl.load(head + near[:, None] * 3 * PART + PART, seen[:, None] & is_channel, other=0.0)
        value = tl.load(head + near[:, None] * 3 * PART + 2 * PART, seen[:, None] & is_channel, other=0.0)
        key += tl.load(near_keys + slot * WIDTH + channels, is_channel, other=0.0)
        value += tl.load(near_values + slot * WIDTH + channels, is_channel, other=0.0)
        score = tl.where(seen, tl.sum(queries * key, 1), -float("inf"))
        new_peak = tl.maximum(peak, score)
        fade, weight = tl.exp(peak - new_peak), tl.exp(score - new_peak)
        attended = attended * fade[:, None] + weight[:, None] * value
        total, peak = total * fade + weight, new_peak

    # Then over the rest of the sentence. Three TF32 products give float32 accuracy on the tensor cores.
    for first in range(tl.min(start), tl.max(end), BLOCK_KEYS):
        far = first + tl.arange(0, BLOCK_KEYS)
        is_cell = (far < length)[:, None] & is_channel
        keys = tl.load(head + far[:, None] * 3 * PART + PART, is_cell, other=0.0)
        values = tl.load(head + far[:, None] * 3 * PART + 2 * PART, is_cell, other=0.0)
        in_sentence = (far[None, :] >= start[:, None]) & (far[None, :] < end[:, None])
        scores = tl.dot(queries, tl.trans(keys), input_precision="tf32x3")
        scores = tl.where(in_sentence & (tl.abs(far[None, :] - rows[:, None]) > WINDOW), scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        fade, weights = tl.exp(peak - new_peak), tl.exp(scores - new_peak[:, None])
        attended = attended * fade[:, None] + tl.dot(weights, values, input_precision="tf32x3")
        total, peak = total * fade + tl.sum(weights, 1), new_peak

    tl.store(out + rows[:, None] * PART + tl.program_id(1) * WIDTH + channels, attended / total[:, None], is_channel)


def relative_attention(qkv: Tensor, near_keys: Tensor, near_values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    length, (span, width) = len(qkv), near_keys.shape
    heads = qkv.shape[1] // (3 * width)
    out = qkv.new_empty(length, heads * width)
    attention_kernel[(triton.cdiv(length, TILING["BLOCK_QUERIES"]), heads)](
        qkv, near_keys, near_values, starts, ends, out, length,
        HEADS=heads, WIDTH=width, WINDOW=span // 2, BLOCK_WIDTH=triton.next_power_of_2(width), **TILING,
    )  # fmt: skip
    return out
