# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`remember` in one kernel, which touches only the rows that are kept."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.history import History


@triton.jit
def remember_kernel(
    rings, x, timeline, x_stride, timeline_stride,
    SPAN: tl.constexpr, CHANNELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0)
    entry = timeline + row * timeline_stride
    time, slot, length = tl.load(entry), tl.load(entry + 1), tl.load(entry + 4)
    if (time >= length - SPAN) & (time < length):
        channels = tl.arange(0, BLOCK_CHANNELS)
        values = tl.load(x + row * x_stride + channels, channels < CHANNELS)
        tl.store(rings + (slot * SPAN + time % SPAN) * CHANNELS + channels, values, channels < CHANNELS)


def remember(history: History, x: Tensor, timeline: Tensor) -> None:
    rows, channels = x.shape
    remember_kernel[(rows,)](
        history.rings, x, timeline, x.stride(0), timeline.stride(0),
        SPAN=history.span, CHANNELS=channels, BLOCK_CHANNELS=triton.next_power_of_2(channels), num_warps=2,
    )  # fmt: skip


@triton.jit
def filter_kernel(
    x, rings, timeline, delay, filters, bias, gain, shift, offset, normed, centre, rows, epsilon,
    TAPS: tl.constexpr, DILATION: tl.constexpr, CHANNELS: tl.constexpr, COLUMNS: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    SPAN: tl.constexpr = (TAPS - 1) * DILATION
    row = tl.minimum(tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS), rows - 1)[:, None]
    channels, entry = tl.arange(0, CHANNELS)[None, :], timeline + row * COLUMNS
    time, slot, start, length = tl.load(entry), tl.load(entry + 1), tl.load(entry + 2), tl.load(entry + 4)
    late = tl.load(delay)
    filtered = tl.zeros((BLOCK_ROWS, CHANNELS), tl.float32) + tl.load(bias + channels)
    for number in tl.static_range(TAPS):
        lag = SPAN - number * DILATION
        then = time - lag
        exists = (then >= late) & (then - late < length)
        tap = tl.load(x + (row - lag) * CHANNELS + channels, exists & (then >= start), other=0.0)
        kept = rings + (slot * SPAN + then % SPAN) * CHANNELS + channels
        tap += tl.load(kept, exists & (then < start), other=0.0).to(tl.float32)
        filtered += tap * tl.load(filters + number * CHANNELS + channels)
        if number == TAPS // 2:
            tl.store(centre + row * CHANNELS + channels, tap + tl.load(offset + channels))
    filtered -= tl.sum(filtered, 1, keep_dims=True) / CHANNELS
    filtered *= tl.rsqrt(tl.sum(filtered * filtered, 1, keep_dims=True) / CHANNELS + epsilon)
    tl.store(normed + row * CHANNELS + channels, filtered * tl.load(gain + channels) + tl.load(shift + channels))
