# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`window_attention` in one kernel, with a program for each head of each frame."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.history import History


@triton.jit
def window_kernel(
    projected, rings, timeline, turns, y, timeline_stride,
    WIDTH: tl.constexpr, HALF: tl.constexpr, WINDOW: tl.constexpr, SPAN: tl.constexpr, LAGS: tl.constexpr,
):  # fmt: skip
    frame, head = tl.program_id(0), tl.program_id(1) * 2 * HALF
    entry = timeline + frame * timeline_stride
    lags, lanes, both = tl.arange(0, LAGS)[:, None], tl.arange(0, HALF)[None, :], tl.arange(0, 2 * HALF)
    then = tl.load(entry) - lags
    seen = (lags < WINDOW) & (then >= 0)
    is_new = then >= tl.load(entry + 2)
    new = projected + (frame - lags) * 3 * WIDTH + WIDTH + head
    kept = rings + (tl.load(entry + 1) * SPAN + then % SPAN) * 2 * WIDTH + head
    keys = tl.where(is_new, new + lanes, kept + lanes)

    low = tl.load(keys, seen, other=0.0).to(tl.float32)
    high = tl.load(keys + HALF, seen, other=0.0).to(tl.float32)
    values = tl.load(tl.where(is_new, new + both[None, :], kept + both[None, :]) + WIDTH, seen, other=0.0)
    cos = tl.load(turns + lags * 2 * HALF + lanes, seen, other=0.0)
    sin = tl.load(turns + lags * 2 * HALF + HALF + lanes, seen, other=0.0)
    query = projected + frame * 3 * WIDTH + head + lanes
    products = tl.load(query) * (low * cos + high * sin) + tl.load(query + HALF) * (high * cos - low * sin)
    scores = tl.where(seen, tl.sum(products, 1, keep_dims=True) * (2 * HALF) ** -0.5, -float("inf"))
    weights = tl.exp(scores - tl.max(scores, 0, keep_dims=True))
    tl.store(y + frame * WIDTH + head + both, tl.sum(weights * values, 0) / tl.sum(weights, 0))


def window_attention(projected: Tensor, history: History, timeline: Tensor, turns: Tensor) -> Tensor:
    frames, width, (window, _, half) = len(projected), projected.shape[1] // 3, turns.shape
    y = projected.new_empty(frames, width)
    window_kernel[(frames, width // (2 * half))](
        projected, history.rings, timeline, turns, y, timeline.stride(0),
        WIDTH=width, HALF=half, WINDOW=window, SPAN=history.span, LAGS=triton.next_power_of_2(window),
    )  # fmt: skip
    return y
