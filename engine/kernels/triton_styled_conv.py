# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`styled_conv` with the norm's two passes over memory hidden in the convolutions on either side.

Tiles are counted from the start of each sentence. So a tile has one scale and shift, gaps and padding cost nothing,
and a sentence's result is the same anywhere in any batch.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.styled_conv import Rate, Signal
from evenvox.engine.kernels.triton_instance_norm import scale_and_shift

TILE_ROWS = tl.constexpr(128)
AFFINE_CHANNELS = 16
TILING = {"BLOCK_INPUTS": 64, "BLOCK_OUTPUTS": 128, "num_warps": 4, "num_stages": 3}


@triton.jit
def _sentence(slot, starts, ends, slots, run, lead):
    """Its first tile, and the bounds of its rows, which are empty if the slot is unused."""
    start, end = (
        tl.load(starts + slot, slot < slots, 0).to(tl.int32),
        tl.load(ends + slot, slot < slots, 0).to(tl.int32),
    )
    return start * run // TILE_ROWS + slot, start * run - tl.where(end > start, lead, 0), end * run


@triton.jit
def _place(tile, starts, ends, slots, run, lead):
    """A tile's slot and first row, and its sentence's bounds. A spare tile begins beyond them."""
    slot = 0
    for some in range(0, slots, 128):
        each = some + tl.arange(0, 128)
        first_tiles, firsts, lasts = _sentence(each, starts, ends, slots, run, lead)
        slot = tl.maximum(slot, tl.max(tl.where((first_tiles <= tile) & (firsts < lasts), each, 0)))
    first_tile, start, end = _sentence(slot, starts, ends, slots, run, lead)
    return slot, tl.where(tile < first_tile, end, start + (tile - first_tile) * TILE_ROWS), start, end


@triton.jit
def _store_sums(values, sums, tile, columns, CHANNELS: tl.constexpr):
    tl.store(sums + 2 * tile * CHANNELS + columns, tl.sum(values, 0))
    tl.store(sums + (2 * tile + 1) * CHANNELS + columns, tl.sum(values * values, 0))


@triton.jit
def _squared_sine(half_turns):
    """Within 2e-6, at a fraction of the cost of the library's sine."""
    near = half_turns - tl.floor(half_turns + 0.5)
    square = near * near
    sine = near * (3.141582 + square * (-5.1671428 + square * (2.541899 - square * 0.5546362)))
    return sine * sine


@triton.jit(do_not_specialize=["slots", "run", "lead"])
def sums_kernel(x, sums, starts, ends, slots, run, lead, CHANNELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr):
    tile, columns = tl.program_id(0), tl.program_id(1) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
    _, first, _, end = _place(tile, starts, ends, slots, run, lead)
    rows = first + tl.arange(0, TILE_ROWS)[:, None]
    values = tl.load(x + rows * CHANNELS + columns[None, :], rows < end, other=0.0)
    _store_sums(values.to(tl.float32), sums, tile, columns, CHANNELS)


@triton.jit(do_not_specialize=["slots", "run", "lead"])
def affine_kernel(
    sums, style, affine, starts, ends, slots, run, lead, channels, style_stride, BLOCK_CHANNELS: tl.constexpr
):
    slot, columns = tl.program_id(0), tl.program_id(1) * BLOCK_CHANNELS + tl.arange(0, BLOCK_CHANNELS)
    first_tile, start, end = _sentence(slot, starts, ends, slots, run, lead)
    if start == end:
        return
    count = tl.cdiv(end - start, TILE_ROWS)
    total, squares = tl.zeros((256, BLOCK_CHANNELS), tl.float32), tl.zeros((256, BLOCK_CHANNELS), tl.float32)
    for some in range(0, count, 256):
        tiles = some + tl.arange(0, 256)[:, None]
        cells = sums + 2 * (first_tile + tiles) * channels + columns[None, :]
        total += tl.load(cells, tiles < count, other=0.0)
        squares += tl.load(cells + channels, tiles < count, other=0.0)
    scale, shift = scale_and_shift(total, squares, end - start, style + slot * style_stride + columns, channels)
    tl.store(affine + 2 * slot * channels + columns, scale)
    tl.store(affine + (2 * slot + 1) * channels + columns, shift)


@triton.jit(do_not_specialize=["slots", "run", "lead", "taps", "dilation"])
def styled_conv_kernel(
    x, affine, alpha, activated, weight, bias, first_addend, second_addend, y, sums,
    starts, ends, slots, run, lead, taps, dilation,
    CHANNELS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    tile = tl.program_id(0) // (CHANNELS // BLOCK_OUTPUTS)
    slot, first, start, end = _place(tile, starts, ends, slots, run, lead)
    if first >= end:
        return

    # Activated once rather than once a tap, and read back from the cache by asynchronous copies.
    reach, channels = taps // 2 * dilation, tl.arange(0, CHANNELS)[None, :]
    own = activated + tl.program_id(0) * (2 * reach + TILE_ROWS) * CHANNELS
    scale = tl.load(affine + 2 * slot * CHANNELS + channels)
    shift = tl.load(affine + (2 * slot + 1) * CHANNELS + channels)
    frequency = tl.load(alpha + channels)
    height, half_turns = 1 / frequency, frequency / 3.141592653589793
    for some in tl.range(0, 2 * reach + TILE_ROWS, 4096 // CHANNELS, num_stages=5):
        offsets = some + tl.arange(0, 4096 // CHANNELS)[:, None]
        sources, is_needed = first - reach + offsets, offsets < 2 * reach + TILE_ROWS
        inside = (sources >= start) & (sources < end) & is_needed
        values = tl.load(x + sources * CHANNELS + channels, inside, other=0.0).to(tl.float32) * scale + shift
        values += height * _squared_sine(values * half_turns)
        tl.store(own + offsets * CHANNELS + channels, tl.where(inside, values, 0.0), is_needed)
    tl.debug_barrier()

    outputs = tl.program_id(0) % (CHANNELS // BLOCK_OUTPUTS) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)
    rows, inputs = tl.arange(0, TILE_ROWS)[:, None], tl.arange(0, BLOCK_INPUTS)[None, :]
    input_blocks: tl.constexpr = CHANNELS // BLOCK_INPUTS
    total = tl.zeros((BLOCK_OUTPUTS, TILE_ROWS), tl.float32)
    for step in range(taps * input_blocks):
        shifted = own + (step // input_blocks * dilation * CHANNELS + step % input_blocks * BLOCK_INPUTS)
        weights = tl.load(weight + step * BLOCK_INPUTS + (outputs[:, None] * (taps * CHANNELS) + inputs))
        total = tl.dot(weights, tl.load(shifted + (rows * CHANNELS + inputs)).T, total)

    cells, is_row = (first + rows) * CHANNELS + outputs[None, :], first + rows < end
    result = total.T + tl.load(bias + outputs)[None, :]
    if first_addend is not None:
        result += tl.load(first_addend + cells, is_row)
    if second_addend is not None:
        result += tl.load(second_addend + cells, is_row)
    tl.store(y + cells, result, is_row)
    _store_sums(tl.where(is_row, result, 0.0), sums, tile, outputs, CHANNELS)


def styled_conv(
    x: Signal, style: Tensor, alpha: Tensor, layer: Conv, rate: Rate, addends: tuple[Tensor, ...], clears_gaps: bool
) -> Signal:
    """The channels are a power of two, from 128, in and out."""
    (values, sums), (channels, taps, _), (_, starts, ends) = x, layer.weight.shape, rate.spans
    slots, blocks = len(starts), channels // TILING["BLOCK_OUTPUTS"]
    tiles, sentences = len(values) // TILE_ROWS.value + slots, (starts, ends, slots, rate.run, rate.lead)
    affine, next_sums = (values.new_empty(count, 2, channels, dtype=torch.float32) for count in (slots, tiles))
    if sums is None:
        sums = torch.empty_like(next_sums)
        sums_kernel[(tiles, channels // 64)](values, sums, *sentences, channels, 64)
    affine_kernel[(slots, channels // AFFINE_CHANNELS)](
        sums, style, affine, *sentences, channels, style.stride(0), AFFINE_CHANNELS
    )
    activated = values.new_empty(tiles * blocks, TILE_ROWS.value + 2 * layer.reach, channels)
    y = torch.zeros_like(values) if clears_gaps else torch.empty_like(values)
    styled_conv_kernel[(tiles * blocks,)](
        values, affine, alpha, activated, layer.weight, layer.bias, *(*addends, None, None)[:2], y, next_sums,
        *sentences, taps, layer.dilation, channels, **TILING,
    )  # fmt: skip
    return Signal(y, next_sums)
