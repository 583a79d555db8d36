# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`window_attention` in one kernel. A program takes one head of a run of a piece's frames, which share their keys."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.history import History

QUERIES = 16  # the least that a tensor core takes


@triton.jit
def turned(pointers, turns, lags, inside, HALF: tl.constexpr, LANES: tl.constexpr):
    """Both halves of vectors that lie `lags` frames before the run's first, or after it."""
    lanes = tl.arange(0, LANES)[None, :]
    inside &= lanes < HALF
    low, high = tl.load(pointers + lanes, inside, other=0.0), tl.load(pointers + HALF + lanes, inside, other=0.0)
    angles = turns + tl.abs(lags) * 2 * HALF + lanes
    cos, sin = tl.load(angles, inside, other=0.0), tl.load(angles + HALF, inside, other=0.0)
    sin = tl.where(lags < 0, -sin, sin)
    return (low * cos + high * sin).to(low.dtype), (high * cos - low * sin).to(low.dtype)


@triton.jit
def window_kernel(
    projected, rings, timeline, turns, y, timeline_stride,
    WIDTH: tl.constexpr, HALF: tl.constexpr, LANES: tl.constexpr, SPAN: tl.constexpr, RUN: tl.constexpr,
    QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    frame, head = tl.program_id(0), tl.program_id(1) * 2 * HALF
    entry = timeline + frame * timeline_stride
    time, start = tl.load(entry), tl.load(entry + 2)
    if (time - start) % RUN == 0:
        count = tl.maximum(tl.minimum(tl.load(entry + 3) - time, RUN), 1)  # padding is a run of one
        later, lags = tl.arange(0, QUERIES)[:, None], SPAN - tl.arange(0, KEYS)
        exists = (lags <= time) & (-lags < count)
        new = (frame - lags) * 3 * WIDTH + WIDTH + head
        kept = (tl.load(entry + 1) * SPAN + (time - lags) % SPAN) * 2 * WIDTH + head
        is_new, both = (time - lags >= start)[:, None], tl.arange(0, 2 * LANES)[None, :]
        keys = tl.where(is_new, projected + new[:, None], rings + kept[:, None])

        values = tl.load(keys + WIDTH + both, exists[:, None] & (both < 2 * HALF), other=0.0)
        low, high = turned(keys, turns, lags[:, None], exists[:, None], HALF, LANES)
        queries = projected + (frame + later) * 3 * WIDTH + head
        query_low, query_high = turned(queries, turns, -later, later < count, HALF, LANES)
        scores = tl.dot(query_high, tl.trans(high), tl.dot(query_low, tl.trans(low))) * (2 * HALF) ** -0.5
        distances = tl.minimum(later, count - 1) + lags[None, :]
        scores = tl.where(exists[None, :] & (distances >= 0) & (distances <= SPAN), scores, -float("inf"))
        weights = tl.exp(scores - tl.max(scores, 1, keep_dims=True))
        attended = tl.dot(weights.to(values.dtype), values) / tl.sum(weights, 1, keep_dims=True)
        tl.store(y + (frame + later) * WIDTH + head + both, attended, (later < count) & (both < 2 * HALF))


def window_attention(projected: Tensor, history: History, timeline: Tensor, turns: Tensor) -> Tensor:
    frames, width, (window, _, half) = len(projected), projected.shape[1] // 3, turns.shape
    y = projected.new_empty(frames, width)
    window_kernel[(frames, width // (2 * half))](
        projected, history.rings, timeline, turns, y, timeline.stride(0),
        WIDTH=width, HALF=half, LANES=max(half, 16), SPAN=history.span, RUN=min(QUERIES, window),
        QUERIES=QUERIES, KEYS=triton.next_power_of_2(history.span + QUERIES),
    )  # fmt: skip
    return y
