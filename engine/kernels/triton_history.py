# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`remember`, which touches only the rows that are kept, `spread` and `filtered`: a program for each row."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.history import Filter, History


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
def read_tap(x, rings, entry, late, lag, channels, SPAN: tl.constexpr, CHANNELS: tl.constexpr):
    """What this program's row reads `lag` frames back, and whether that lies within its stream."""
    then, slot, start, length = tl.load(entry) - lag, tl.load(entry + 1), tl.load(entry + 2), tl.load(entry + 4)
    exists = (channels < CHANNELS) & (then >= late) & (then - late < length)
    new = tl.load(x + (tl.program_id(0) - lag) * CHANNELS + channels, exists & (then >= start), other=0.0)
    kept = tl.load(rings + (slot * SPAN + then % SPAN) * CHANNELS + channels, exists & (then < start), other=0.0)
    return new.to(tl.float32) + kept.to(tl.float32), exists


@triton.jit
def spread_kernel(
    x, rings, delay, timeline, timeline_stride, out,
    SPAN: tl.constexpr, DILATION: tl.constexpr, CHANNELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    TAPS: tl.constexpr = SPAN // DILATION + 1
    row, channels, late = tl.program_id(0), tl.arange(0, BLOCK_CHANNELS), tl.load(delay)
    entry = timeline + row * timeline_stride
    for number in tl.static_range(TAPS):
        tap, _ = read_tap(x, rings, entry, late, SPAN - number * DILATION, channels, SPAN, CHANNELS)
        tl.store(out + (row * TAPS + number) * CHANNELS + channels, tap, channels < CHANNELS)


def spread(history: History, x: Tensor, timeline: Tensor) -> Tensor:
    rows, channels = x.shape
    out = history.rings.new_empty(rows, len(history.lags) * channels)
    spread_kernel[(rows,)](
        x.contiguous(), history.rings, history.delay, timeline, timeline.stride(0), out,
        history.span, history.dilation, channels, triton.next_power_of_2(channels), num_warps=1,
    )  # fmt: skip
    return out


@triton.jit
def filter_kernel(
    x, rings, delay, timeline, timeline_stride, taps, bias, gain, shift, epsilon, offset, out, residual,
    SPAN: tl.constexpr, DILATION: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    row, channels, late = tl.program_id(0), tl.arange(0, CHANNELS), tl.load(delay)
    entry = timeline + row * timeline_stride
    summed, centre = tl.load(bias + channels), tl.load(offset + channels)
    for number in tl.static_range(SPAN // DILATION + 1):
        tap, _ = read_tap(x, rings, entry, late, SPAN - number * DILATION, channels, SPAN, CHANNELS)
        summed += tap * tl.load(taps + number * CHANNELS + channels)
        if 2 * number * DILATION == SPAN:
            centre += tap
    summed -= tl.sum(summed) / CHANNELS
    summed *= tl.rsqrt(tl.sum(summed * summed) / CHANNELS + epsilon)
    tl.store(out + row * CHANNELS + channels, summed * tl.load(gain + channels) + tl.load(shift + channels))
    tl.store(residual + row * CHANNELS + channels, centre)


def filtered(history: History, x: Tensor, timeline: Tensor, by: Filter) -> tuple[Tensor, Tensor]:
    out, residual = history.rings.new_empty(x.shape), x.new_empty(x.shape)
    filter_kernel[(len(x),)](
        x.contiguous(), history.rings, history.delay, timeline, timeline.stride(0), by.taps, by.bias, *by.norm,
        by.offset, out, residual, history.span, history.dilation, x.shape[1], num_warps=2, enable_fp_fusion=True,
    )  # fmt: skip
    return out, residual
