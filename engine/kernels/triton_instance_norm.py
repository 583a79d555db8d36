# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`styled_norm` in three kernels, which read the tensor twice and write it once.

Sums go by position and then by sentence, with no atomics, so a sentence's result is the same anywhere in any batch.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.instance_norm import EPSILON, SLOPE
from evenvox.engine.kernels.spans import Spans

BLOCK_CHANNELS = 128
AFFINE_TILING = {"BLOCK_POSITIONS": 128, "BLOCK_CHANNELS": 16}


@triton.jit
def _rows(position, offsets, slot, starts, ends, run, lead):
    """The rows at `offsets` in a position's run, and which of them are in its sentence."""
    rows = position * run + offsets
    first, last = tl.load(starts + slot).to(tl.int32) * run - lead, tl.load(ends + slot).to(tl.int32) * run
    return rows, (offsets < run) & (rows >= first) & (rows < last)


@triton.jit
def _squared_sine(half_turns):
    """Within 2e-6, at a fraction of the cost of the library's sine, which would outweigh the memory traffic."""
    near = half_turns - tl.floor(half_turns + 0.5)
    square = near * near
    sine = near * (3.141582 + square * (-5.1671428 + square * (2.541899 - square * 0.5546362)))
    return sine * sine


@triton.jit(do_not_specialize=["run", "lead"])
def sums_kernel(
    x, owners, starts, ends, sums, channels, run, lead, BLOCK_ROWS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr
):
    position, columns = tl.program_id(0), tl.program_id(1) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
    slot, is_column = tl.load(owners + position), columns < channels
    total = tl.zeros((BLOCK_ROWS, BLOCK_CHANNELS), tl.float32)
    squares = tl.zeros((BLOCK_ROWS, BLOCK_CHANNELS), tl.float32)
    for first in range(0, run, BLOCK_ROWS):
        rows, inside = _rows(position, first + tl.arange(0, BLOCK_ROWS)[:, None], slot, starts, ends, run, lead)
        values = tl.load(x + rows * channels + columns[None, :], inside & is_column[None, :], other=0.0).to(tl.float32)
        total += values
        squares += values * values
    tl.store(sums + 2 * position * channels + columns, tl.sum(total, 0), is_column)
    tl.store(sums + (2 * position + 1) * channels + columns, tl.sum(squares, 0), is_column)


@triton.jit(do_not_specialize=["run", "lead"])
def affine_kernel(
    sums, style, starts, ends, affine, channels, style_stride, run, lead,
    EPSILON: tl.constexpr, BLOCK_POSITIONS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    slot, columns = tl.program_id(0), tl.program_id(1) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
    start, end = tl.load(starts + slot).to(tl.int32), tl.load(ends + slot).to(tl.int32)
    total = tl.zeros((BLOCK_POSITIONS, BLOCK_CHANNELS), tl.float32)
    squares = tl.zeros((BLOCK_POSITIONS, BLOCK_CHANNELS), tl.float32)
    for first in range(start - 1, end, BLOCK_POSITIONS):  # the lead is in the position before the start
        positions = first + tl.arange(0, BLOCK_POSITIONS)[:, None]
        cells = sums + 2 * positions * channels + columns[None, :]
        total += tl.load(cells, positions < end, other=0.0)
        squares += tl.load(cells + channels, positions < end, other=0.0)
    count = tl.maximum((end - start) * run + lead, 1).to(tl.float32)
    mean = tl.sum(total, 0) / count
    variance = tl.maximum(tl.sum(squares, 0) / count - mean * mean, 0.0)
    spread = style + slot * style_stride + columns
    scale = tl.load(spread) / tl.sqrt(variance + EPSILON)
    tl.store(affine + 2 * slot * channels + columns, scale)
    tl.store(affine + (2 * slot + 1) * channels + columns, tl.load(spread + channels) - mean * scale)


@triton.jit(do_not_specialize=["run", "lead"])
def activate_kernel(
    x, affine, alpha, owners, starts, ends, y, channels, run, lead,
    SLOPE: tl.constexpr, BLOCK_ROWS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    position, columns = tl.program_id(0), tl.program_id(1) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)[None, :]
    slot, is_column = tl.load(owners + position), columns < channels
    scale = tl.load(affine + 2 * slot * channels + columns, is_column, other=0.0)
    shift = tl.load(affine + (2 * slot + 1) * channels + columns, is_column, other=0.0)
    if alpha is not None:
        frequency = tl.load(alpha + columns, is_column, other=1.0)
        height, half_turns = 1 / frequency, frequency / 3.141592653589793
    for first in range(0, run, BLOCK_ROWS):
        offsets = first + tl.arange(0, BLOCK_ROWS)[:, None]
        rows, inside = _rows(position, offsets, slot, starts, ends, run, lead)
        values = tl.load(x + rows * channels + columns, inside & is_column, other=0.0).to(tl.float32) * scale + shift
        if alpha is not None:
            values += height * _squared_sine(values * half_turns)
        else:
            values = tl.maximum(values, values * SLOPE)
        tl.store(y + rows * channels + columns, tl.where(inside, values, 0.0), (offsets < run) & is_column)


def tiling(run: int) -> dict[str, int]:
    block_rows, warps = (32, 4) if run > 2 else (2, 1)
    return {"BLOCK_ROWS": block_rows, "BLOCK_CHANNELS": BLOCK_CHANNELS, "num_warps": warps}


def styled_norm(x: Tensor, style: Tensor, alpha: Tensor | None, spans: Spans, lead: int) -> Tensor:
    """`channels` must be a multiple of 16."""
    positions, slots, channels = len(spans.owners), len(spans.starts), x.shape[1]
    run, grid = len(x) // positions, (positions, triton.cdiv(channels, BLOCK_CHANNELS))
    sums, affine = (x.new_empty(count, 2, channels, dtype=torch.float32) for count in (positions, slots))
    y = torch.empty_like(x)
    sums_kernel[grid](x, *spans, sums, channels, run, lead, **tiling(run))
    affine_kernel[(slots, channels // AFFINE_TILING["BLOCK_CHANNELS"])](
        sums, style, spans.starts, spans.ends, affine, channels, style.stride(0), run, lead, EPSILON, **AFFINE_TILING
    )
    activate_kernel[grid](x, affine, alpha, *spans, y, channels, run, lead, SLOPE, **tiling(run))
    return y
