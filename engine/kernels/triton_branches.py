# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`refine` with the norm's two passes over memory hidden in the convolutions on either side.

Tiles are counted from the start of each sentence. So a tile has one scale and shift, gaps and padding cost nothing,
and a sentence's result is the same anywhere in any batch.
"""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.branches import Branches, Layer
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.triton_instance_norm import scale_and_shift
from evenvox.engine.kernels.triton_level import branch_stride
from evenvox.engine.kernels.triton_native import discard, peek_float, quick_sine

TILE_ROWS = tl.constexpr(128)
FEW_PROGRAMS = 768  # with fewer, each block of a tile's outputs has its own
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
def _store_sums(values, sums, channels):
    tl.store(sums, tl.sum(values, 0))
    tl.store(sums + channels, tl.sum(values * values, 0))


@triton.jit(do_not_specialize=["slots", "run", "lead"])
def sums_kernel(x, sums, starts, ends, slots, run, lead, channels):
    tile, columns = tl.program_id(0), tl.program_id(1) * 64 + tl.arange(0, 64)
    _, first, _, end = _place(tile, starts, ends, slots, run, lead)
    rows = first + tl.arange(0, TILE_ROWS)[:, None]
    values = tl.load(x + rows * channels + columns[None, :], rows < end, other=0.0)
    _store_sums(values.to(tl.float32), sums + 2 * tile * channels + columns, channels)


@triton.jit(do_not_specialize=["slots", "run", "lead"])
def affine_kernel(sums, style, affine, starts, ends, slots, run, lead, channels, sums_stride, style_stride):
    columns, branch = tl.program_id(0) * 16 + tl.arange(0, 16), tl.program_id(1)
    slot = tl.program_id(2)
    first_tile, start, end = _sentence(slot, starts, ends, slots, run, lead)
    if start == end:
        return
    count = tl.cdiv(end - start, TILE_ROWS)
    total, squares = tl.zeros((64, 16), tl.float32), tl.zeros((64, 16), tl.float32)
    for some in range(0, count, 256):
        for part in tl.static_range(0, 256, 64):
            tiles = some + part + tl.arange(0, 64)[:, None]
            cells = sums + branch * sums_stride + 2 * (first_tile + tiles) * channels + columns[None, :]
            total += tl.load(cells, tiles < count, other=0.0)
            squares += tl.load(cells + channels, tiles < count, other=0.0)
    spread = style + slot * style_stride + 2 * branch * channels + columns
    scale, shift = scale_and_shift(total, squares, end - start, spread, channels)
    affine += 2 * (branch * slots + slot) * channels + columns
    tl.store(affine, scale)
    tl.store(affine + channels, shift)


@triton.jit
def _store_activated(y, values, inside, cells, scale, shift, frequency):
    values = values.to(tl.float32) * scale + shift
    sine = quick_sine(values * frequency)
    tl.store(y + cells, values + sine * sine * (1 / frequency), inside)
    tl.store(y + cells, 0.0, ~inside)


@triton.jit
def _load_rows(x, rows, start, end, columns, CHANNELS: tl.constexpr):
    cells, inside = rows[:, None] * CHANNELS + columns, ((rows >= start) & (rows < end))[:, None]
    return tl.load(x + cells, inside), inside, cells


@triton.jit
def _activate(x, y, affine, alpha, start, end, count, CHANNELS: tl.constexpr):
    """`count` rows, a tile and its halo, as a convolution takes them. Those outside `start` to `end` are zero."""
    for some in range(0, CHANNELS, 128):
        columns, end = some + tl.arange(0, 128)[None, :], tl.minimum(end, count)
        tile = _load_rows(x, tl.arange(0, TILE_ROWS), start, end, columns, CHANNELS)
        halo = _load_rows(x, tl.arange(0, 16) + TILE_ROWS, start, end, columns, CHANNELS)
        terms = peek_float(affine + columns), peek_float(affine + CHANNELS + columns), peek_float(alpha + columns)
        _store_activated(y, *tile, *terms)
        _store_activated(y, *halo, *terms)
        for first in range(TILE_ROWS + 16, count, 16):
            _store_activated(y, *_load_rows(x, first + tl.arange(0, 16), start, end, columns, CHANNELS), *terms)


@triton.jit(do_not_specialize=["slots", "run", "lead", "branches", "dilation", "length", "height", "parts"])
def layer_kernel(
    x, residual, addend, y, sums, activated, affine, alphas, weight, biases, first_taps,
    starts, ends, slots, run, lead, branches, dilation, length, height, parts, x_stride, residual_stride, sums_stride,
    CHANNELS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    """A tile's outputs are divided among `parts` programs, which each have `height` rows of `activated`."""
    # The branches take turns, so that those which wait for memory run beside those which multiply.
    tile, branch = tl.program_id(0) // parts // branches, tl.program_id(0) // parts % branches
    first_tap, all_taps = tl.load(first_taps + branch), tl.load(first_taps + branches)
    taps = tl.load(first_taps + branch + 1) - first_tap
    slot, first, start, end = _place(tile, starts, ends, slots, run, lead)
    if first >= end:
        return

    # Activated once rather than once a tap, and read back from the cache by asynchronous copies.
    reach, own = taps // 2 * dilation, activated + tl.program_id(0) * height * CHANNELS
    top, count = first - reach, 2 * reach + TILE_ROWS
    x += branch * x_stride + top * CHANNELS
    affine += 2 * (branch * slots + slot) * CHANNELS
    _activate(x, own, affine, alphas + branch * CHANNELS, start - top, end - top, count, CHANNELS)
    tl.debug_barrier()

    rows, inputs = tl.arange(0, TILE_ROWS)[:, None], tl.arange(0, BLOCK_INPUTS)[None, :]
    input_blocks: tl.constexpr = CHANNELS // BLOCK_INPUTS
    blocks: tl.constexpr = CHANNELS // BLOCK_OUTPUTS
    for block in range(0 if blocks == 1 else tl.program_id(0) % parts, blocks, 1 if blocks == 1 else parts):
        outputs = block * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)
        weight_cells = outputs[:, None] * (all_taps * CHANNELS) + inputs
        total = tl.zeros((BLOCK_OUTPUTS, TILE_ROWS), tl.float32)
        for step in range(taps * input_blocks):
            shifted = own + (step // input_blocks * dilation * CHANNELS + step % input_blocks * BLOCK_INPUTS)
            weights = tl.load(weight + (first_tap * CHANNELS + step * BLOCK_INPUTS) + weight_cells)
            total = tl.dot(weights, tl.load(shifted + (rows * CHANNELS + inputs)).T, total)

        cells, is_row = (first + rows) * CHANNELS + outputs[None, :], first + rows < end
        result = (total + tl.load(biases + branch * CHANNELS + outputs)[:, None]).to(y.dtype.element_ty).T
        if residual is not None:
            result += tl.load(residual + branch * residual_stride + cells, is_row)
        if addend is not None:
            result += tl.load(addend + cells, is_row)
        tl.store(y + branch * length * CHANNELS + cells, result, is_row)
        own_sums = sums + branch * sums_stride + 2 * tile * CHANNELS + outputs
        _store_sums(tl.where(is_row, result, 0.0).to(tl.float32), own_sums, CHANNELS)
    tl.debug_barrier()
    discard(own + tl.arange(0, TILE_ROWS * CHANNELS // 64) * 64)


@triton.jit(do_not_specialize=["run", "lead"])
def merge_kernel(x, y, owners, starts, ends, run, lead, size, channels, slope, BRANCHES: tl.constexpr):
    cells = tl.program_id(0) * 2048 + tl.arange(0, 16)[:, None] * 128
    rows, is_cell = cells // channels, cells < size
    slot = tl.load(owners + rows // run, is_cell, other=0)
    inside = (rows >= tl.load(starts + slot) * run - lead) & (rows < tl.load(ends + slot) * run) & is_cell
    cells += tl.arange(0, 128)[None, :]
    total = tl.zeros((16, 128), tl.float32)
    for branch in tl.static_range(BRANCHES):
        total += tl.load(x + branch * size + cells, inside, other=0.0)
    tl.store(y + cells, tl.maximum(total, total * slope), is_cell)


def refine(x: Tensor, source: Tensor, branches: Branches, styles: Tensor, spans: Spans) -> Tensor:
    """In half precision, with channels in a power of two from 128."""
    (length, channels), slots, run = x.shape, len(spans.starts), len(x) // len(spans.owners)
    tiles, sentences = length // TILE_ROWS.value + slots, (spans.starts, spans.ends, slots, run, branches.lead)

    def step(layer: Layer, x: Tensor, sums: Tensor, *addends: Tensor | None) -> tuple[Tensor, Tensor]:
        count, (weight, biases, dilation) = len(layer.convs), layer.joined
        affine, next_sums = (sums.new_empty(count, each, 2, channels) for each in (slots, tiles))
        affine_kernel[channels // 16, count, slots](
            sums, styles[:, layer.columns], affine, *sentences, channels, branch_stride(sums), styles.stride(0)
        )
        parts = channels // TILING["BLOCK_OUTPUTS"] if tiles * count < FEW_PROGRAMS else 1
        height = TILE_ROWS.value + 16 * (max(conv.reach for conv in layer.convs) // 8 + 1)
        y, activated = x.new_empty(count, length, channels), x.new_empty(tiles * count * parts, height, channels)
        layer_kernel[(len(activated),)](
            x, *addends, y, next_sums, activated, affine, layer.alphas, weight, biases, layer.first_taps,
            *sentences, count, dilation, length, height, parts,
            branch_stride(x), branch_stride(addends[0]), next_sums.stride(0), channels, **TILING,
        )  # fmt: skip
        return y, next_sums

    def through(layers: Sequence[Layer], x: Tensor, sums: Tensor, addend: Tensor | None) -> tuple[Tensor, Tensor]:
        for first, second in zip(layers[::2], layers[1::2], strict=True):
            x, sums = step(second, *step(first, x, sums, None, None), x, addend if second is layers[-1] else None)
        return x, sums

    sums = x.new_empty(1, tiles, 2, channels, dtype=torch.float32)
    sums_kernel[tiles, channels // 64](source, sums, *sentences, channels)
    each, _ = through(branches.parallel, *through(branches.source, source[None], sums, x), None)
    y = torch.empty_like(x)
    merge_kernel[(triton.cdiv(y.numel(), 2048),)](
        each, y, *spans, run, branches.lead, y.numel(), channels, branches.slope, len(each)
    )
    return y
