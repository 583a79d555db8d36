# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`styled_norm` and its leaky ReLU, at a row or two for each frame, where a program can take a whole sentence."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels import instance_norm
from evenvox.engine.kernels.spans import Spans

EPSILON, SLOPE = tl.constexpr(instance_norm.EPSILON), tl.constexpr(instance_norm.SLOPE)
BLOCK_ROWS, BLOCK_CHANNELS = 256, 16


@triton.jit
def scale_and_shift(totals, squares, count, spread, channels):
    """From partial sums [parts, channels] over `count` rows. The new mean is `channels` beyond the new `spread`."""
    mean = tl.sum(totals, 0) / count
    variance = tl.maximum(tl.sum(squares, 0) / count - mean * mean, 0.0)
    scale = tl.load(spread) / tl.sqrt(variance + EPSILON)
    return scale, tl.load(spread + channels) - mean * scale


@triton.jit(do_not_specialize=["positions", "run"])
def norm_kernel(
    x, style, owners, starts, ends, y, positions, run, channels, style_stride,
    BLOCK_ROWS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    slot, columns = tl.program_id(1), tl.program_id(0) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
    start, end = tl.load(starts + slot).to(tl.int32) * run, tl.load(ends + slot).to(tl.int32) * run
    if start == end:
        return
    totals = tl.zeros((BLOCK_ROWS, BLOCK_CHANNELS), tl.float32)
    squares = tl.zeros((BLOCK_ROWS, BLOCK_CHANNELS), tl.float32)
    for first in range(start, end, BLOCK_ROWS):
        rows = first + tl.arange(0, BLOCK_ROWS)[:, None]
        values = tl.load(x + rows * channels + columns[None, :], rows < end, other=0.0).to(tl.float32)
        totals += values
        squares += values * values
    scale, shift = scale_and_shift(totals, squares, end - start, style + slot * style_stride + columns, channels)

    owned_start = tl.load(ends + slot - 1, slot > 0, other=0).to(tl.int32) * run
    owned_end = tl.where(tl.load(owners + positions - 1) == slot, positions * run, end)
    for first in range(owned_start, owned_end, BLOCK_ROWS):
        rows = first + tl.arange(0, BLOCK_ROWS)[:, None]
        cells, inside = rows * channels + columns[None, :], (rows >= start) & (rows < end)
        values = tl.load(x + cells, inside, other=0.0).to(tl.float32) * scale[None, :] + shift[None, :]
        tl.store(y + cells, tl.where(inside, tl.maximum(values, values * SLOPE), 0.0), rows < owned_end)


def styled_norm(x: Tensor, style: Tensor, spans: Spans) -> Tensor:
    """`channels` must be a multiple of 16."""
    positions, channels, y = len(spans.owners), x.shape[1], torch.empty_like(x)
    norm_kernel[(channels // BLOCK_CHANNELS, len(spans.starts))](
        x, style, *spans, y, positions, len(x) // positions, channels, style.stride(0), BLOCK_ROWS, BLOCK_CHANNELS
    )
    return y
