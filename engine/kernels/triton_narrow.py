# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call, assignment"
"""`side_by_side` for 32 channels, where a tile is too small to be worth its way through shared memory.

Each program keeps all the weights there instead, and works along a stretch of positions. Every tap loads its inputs
straight into the registers that the tensor cores read, and all but the first find them in L1.
"""

import triton
import triton.language as tl

from evenvox.engine.kernels.triton_native import prefetch

CHANNELS = tl.constexpr(32)
MOST_TAPS = 23  # with over 48 KB of shared memory, Triton has the card give up nearly all of its L1


@triton.jit
def _dealt(tile, FIRST: tl.constexpr, SECOND: tl.constexpr):
    """Renumbers a tile so that what a thread loads in one piece is what it holds for a product. No data moves.

    `(2, warps)` goes from a load's order to a product's, and `(warps, 2)` back.
    """
    rows: tl.constexpr = tile.shape[0]
    pieces = tl.reshape(tile, (rows // (8 * FIRST * SECOND), FIRST, SECOND, 8, 4, 4, 2))
    return tl.reshape(tl.permute(pieces, (0, 2, 1, 3, 5, 4, 6)), (rows, CHANNELS))


@triton.jit
def _held(weight, TAPS: tl.constexpr):
    """Each tap's matrix, with its inputs and outputs in the order that `_dealt` gives the channels."""
    channels, matrices = tl.arange(0, CHANNELS), ()
    outputs = channels % 8 // 2 * 8 + channels // 8 * 2 + channels % 2
    for tap in tl.static_range(TAPS):
        matrix = tl.load(weight + (outputs[:, None] * TAPS + tap) * CHANNELS + channels[None, :])
        matrices += (tl.trans(_dealt(matrix, 1, 1)),)
    return matrices


@triton.jit
def _convolved(total, x, rows, length, matrices, DILATION: tl.constexpr, WARPS: tl.constexpr):
    # As integers, or the compiler would see a loaded operand and send it through shared memory.
    cells = x.to(tl.pointer_type(tl.int16)) + rows[:, None] * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    for tap in tl.static_range(len(matrices)):
        shift = (tap - len(matrices) // 2) * DILATION
        inside = (rows + shift).to(tl.uint32) < length.to(tl.uint32)
        values = tl.load(cells + shift * CHANNELS, inside[:, None], other=0)
        total = tl.dot(_dealt(values, 2, WARPS).to(x.dtype.element_ty, bitcast=True), matrices[tap], total)
    return total


@triton.jit
def undone(activated, SLOPE: tl.constexpr):
    """What went into a leaky ReLU."""
    return tl.minimum(activated, activated * tl.cast(1 / SLOPE, activated.dtype)).to(activated.dtype)


@triton.jit(do_not_specialize=["length", "mask_run"])
def narrow_kernel(
    x, weights, biases, residuals, mask, y, length, mask_run, slope, x_stride, residual_stride,
    TAPS: tl.constexpr, DILATIONS: tl.constexpr, SOURCES: tl.constexpr, SUMMED: tl.constexpr, SLOPE: tl.constexpr,
    ROWS: tl.constexpr, WARPS: tl.constexpr, AHEAD: tl.constexpr,
):  # fmt: skip
    matrices, channels = (), tl.arange(0, CHANNELS)[None, :]
    for branch in tl.static_range(len(weights)):
        matrices += (_held(weights[branch], tl.constexpr(TAPS[branch])),)
    tiles = tl.cdiv(length, ROWS)
    share = tl.cdiv(tiles, tl.num_programs(0))
    for tile in range(tl.program_id(0) * share, tl.minimum((tl.program_id(0) + 1) * share, tiles)):
        rows = tile * ROWS + tl.arange(0, ROWS)
        for branch in tl.static_range(SOURCES):
            prefetch(x + branch * x_stride + tl.minimum(rows + AHEAD, length - 1) * CHANNELS)
        cells, inside = rows[:, None] * CHANNELS + channels, (rows < length)[:, None]
        kept = tl.load(mask + rows[:, None] // mask_run, inside)
        total = tl.zeros((ROWS, CHANNELS), tl.float32)
        for branch in tl.static_range(len(weights)):
            source = x + branch * x_stride if SOURCES > 1 else x
            total = _convolved(total, source, rows, length, matrices[branch], tl.constexpr(DILATIONS[branch]), WARPS)
            if not SUMMED or branch == len(weights) - 1:
                added = tl.zeros((ROWS, CHANNELS), y.dtype.element_ty)
                for each in tl.static_range(0 if SUMMED else branch, branch + 1):
                    added += tl.load(biases[each] + channels)
                    if residuals is not None:
                        added += undone(tl.load(residuals + each * residual_stride + cells, inside), SLOPE)
                total = _dealt(total, WARPS, 2) + added
                total = tl.where(kept, tl.maximum(total, total * slope), 0.0)
                tl.store(y + (0 if SUMMED else branch) * length * CHANNELS + cells, total, inside)
                total = tl.zeros((ROWS, CHANNELS), tl.float32)
