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
from evenvox.engine.kernels.triton_native import peek_float, prefetch, quick_sine

TILE_ROWS = tl.constexpr(128)
HALO_ROWS = tl.constexpr(32)  # two of which hold the reach on both sides
AHEAD_PROGRAMS = 264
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
def _store_activated(values, inside, cells, is_needed, scale, shift, frequency):
    values = values.to(tl.float32) * scale + shift
    sine = quick_sine(values * frequency)
    tl.store(cells, values + sine * sine * (1 / frequency), inside & is_needed)
    tl.store(cells, 0.0, ~inside & is_needed)


@triton.jit
def _activate(x, y, affine, alpha, first, start, end, count, CHANNELS: tl.constexpr):
    """`count` rows of `x` from `first`, as a convolution takes them."""
    for some in range(0, CHANNELS, 128):
        columns = some + tl.arange(0, 128)[None, :]
        rows, more = tl.arange(0, TILE_ROWS)[:, None], tl.arange(0, HALO_ROWS)[:, None] + TILE_ROWS
        cells, inside = rows * CHANNELS + columns, (rows >= start - first) & (rows < end - first)
        more_cells, more_inside = more * CHANNELS + columns, (more < end - first) & (more < count)
        values = tl.load(x + first * CHANNELS + cells, inside)
        more_values = tl.load(x + first * CHANNELS + more_cells, more_inside)
        terms = peek_float(affine + columns), peek_float(affine + CHANNELS + columns), peek_float(alpha + columns)
        _store_activated(values, inside, y + cells, True, *terms)
        _store_activated(more_values, more_inside, y + more_cells, more < count, *terms)
        if count > TILE_ROWS + HALO_ROWS:
            more += HALO_ROWS
            more_cells, more_inside = more * CHANNELS + columns, (more < end - first) & (more < count)
            more_values = tl.load(x + first * CHANNELS + more_cells, more_inside)
            _store_activated(more_values, more_inside, y + more_cells, more < count, *terms)


@triton.jit(do_not_specialize=["slots", "run", "lead", "branches", "dilation", "length", "ahead"])
def layer_kernel(
    x, residual, addend, y, sums, activated, affine, alphas, weight, biases, first_taps,
    starts, ends, slots, run, lead, branches, dilation, length, ahead, x_stride, residual_stride, sums_stride,
    CHANNELS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    # The branches take turns, so that those which wait for memory run beside those which multiply.
    blocks: tl.constexpr = CHANNELS // BLOCK_OUTPUTS
    tile, branch = tl.program_id(0) // blocks // branches, tl.program_id(0) // blocks % branches
    first_tap, all_taps = tl.load(first_taps + branch), tl.load(first_taps + branches)
    taps = tl.load(first_taps + branch + 1) - first_tap
    slot, first, start, end = _place(tile, starts, ends, slots, run, lead)
    if first >= end:
        return

    # Activated once rather than once a tap, and read back from the cache by asynchronous copies.
    reach, own = taps // 2 * dilation, activated + tl.program_id(0) * (TILE_ROWS + 2 * HALO_ROWS) * CHANNELS
    x += branch * x_stride
    affine += 2 * (branch * slots + slot) * CHANNELS
    _activate(x, own, affine, alphas + branch * CHANNELS, first - reach, start, end, 2 * reach + TILE_ROWS, CHANNELS)
    tl.debug_barrier()

    first_output, lines = tl.program_id(0) % blocks * BLOCK_OUTPUTS, tl.arange(0, TILE_ROWS * BLOCK_OUTPUTS // 64)
    lines = lines // (BLOCK_OUTPUTS // 64) * CHANNELS + first_output + lines % (BLOCK_OUTPUTS // 64) * 64
    prefetch(x + tl.minimum(first + ahead, length - TILE_ROWS) * CHANNELS + lines)
    if residual is not None:
        residual += branch * residual_stride
        prefetch(residual + tl.minimum(first, length - TILE_ROWS) * CHANNELS + lines)
    if addend is not None:
        prefetch(addend + tl.minimum(first, length - TILE_ROWS) * CHANNELS + lines)

    outputs, rows = first_output + tl.arange(0, BLOCK_OUTPUTS), tl.arange(0, TILE_ROWS)[:, None]
    inputs, input_blocks = tl.arange(0, BLOCK_INPUTS)[None, :], CHANNELS // BLOCK_INPUTS
    weight += first_tap * CHANNELS
    total = tl.zeros((BLOCK_OUTPUTS, TILE_ROWS), tl.float32)
    for step in range(taps * input_blocks):
        shifted = own + (step // input_blocks * dilation * CHANNELS + step % input_blocks * BLOCK_INPUTS)
        weights = tl.load(weight + step * BLOCK_INPUTS + (outputs[:, None] * (all_taps * CHANNELS) + inputs))
        total = tl.dot(weights, tl.load(shifted + (rows * CHANNELS + inputs)).T, total)

    cells, is_row = (first + rows) * CHANNELS + outputs[None, :], first + rows < end
    result = (total + tl.load(biases + branch * CHANNELS + outputs)[:, None]).to(y.dtype.element_ty).T
    if residual is not None:
        result += tl.load(residual + cells, is_row)
    if addend is not None:
        result += tl.load(addend + cells, is_row)
    tl.store(y + branch * length * CHANNELS + cells, result, is_row)
    sums += branch * sums_stride + 2 * tile * CHANNELS + outputs
    _store_sums(tl.where(is_row, result, 0.0).to(tl.float32), sums, CHANNELS)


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
    """The channels are a multiple of 128, and no convolution reaches beyond `HALO_ROWS`."""
    (length, channels), slots, run = x.shape, len(spans.starts), len(x) // len(spans.owners)
    tiles, sentences = length // TILE_ROWS.value + slots, (spans.starts, spans.ends, slots, run, branches.lead)
    blocks = channels // TILING["BLOCK_OUTPUTS"]

    def stride(stacked: Tensor | None) -> int:
        """One tensor serves every branch."""
        return 0 if stacked is None or len(stacked) == 1 else stacked.stride(0)

    def step(layer: Layer, x: Tensor, sums: Tensor, *addends: Tensor | None) -> tuple[Tensor, Tensor]:
        count, (weight, biases, dilation) = len(layer.convs), layer.joined
        affine, next_sums = (sums.new_empty(count, each, 2, channels) for each in (slots, tiles))
        affine_kernel[channels // 16, count, slots](
            sums, styles[:, layer.columns], affine, *sentences, channels, stride(sums), styles.stride(0)
        )
        y, programs = x.new_empty(count, length, channels), tiles * count * blocks
        activated = x.new_empty(programs, TILE_ROWS.value + 2 * HALO_ROWS.value, channels)
        layer_kernel[(programs,)](
            x, *addends, y, next_sums, activated, affine, layer.alphas, weight, biases, layer.first_taps,
            *sentences, count, dilation, length, AHEAD_PROGRAMS // (count * blocks) * TILE_ROWS.value,
            stride(x), stride(addends[0]), next_sums.stride(0), channels, **TILING,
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
