# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""A product with 16-bit or FP8 weights for up to 128 rows, where reading the weights is most of its time.

Unlike cuBLAS's, it can start `EARLY`, apply the gate, and leave its parts for the next kernel to add up.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.weights.matrices import FP8_LARGEST

SCALE = tl.constexpr(FP8_LARGEST**-2)
WHOLE = 128  # both sides of a matrix are multiples of it
LINE_BYTES = 128
PROGRAMS, MOST_SPLITS = 256, 4
LARGE = 4096  # such a matrix is too large to be read once for each 64 rows


def tiling(rows: int, outputs: int, inputs: int, gated: bool) -> dict[str, int]:
    block_rows = 32 if rows <= 32 else 128 if rows > 64 and min(outputs, inputs) >= LARGE else 64
    warps, stages = (4, 5) if block_rows < 128 else (8, 3) if gated else (4, 4)
    return {"BLOCK_ROWS": block_rows, "BLOCK_OUTPUTS": 16 * warps, "num_warps": warps, "num_stages": stages}


@triton.jit(do_not_specialize=["rows"])
def product_kernel(
    x, weight, row_peaks, column_peaks, out, rows, inputs, outputs, span,
    GATED: tl.constexpr, EARLY: tl.constexpr,
    BLOCK_INPUTS: tl.constexpr, BLOCK_ROWS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[None, :]
    output = tl.program_id(1) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)[:, None]
    if GATED:  # gates and their values alternate by eights, so that each pair ends in one thread
        output = output // 16 * 8 + output % 8 + output // 8 % 2 * (outputs // 2)
    split, columns = tl.program_id(2), tl.arange(0, BLOCK_INPUTS)
    weight += output * inputs + split * span + columns[None, :]
    x += row * inputs + split * span + columns[:, None]
    if EARLY:
        gdc_wait()
    total = tl.zeros((BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    for first in range(0, tl.minimum(span, inputs - split * span), BLOCK_INPUTS):
        total = tl.dot(tl.load(weight + first), tl.load(x + first, row < rows, other=0.0), total)
    if EARLY:
        gdc_launch_dependents()  # any sooner, and the next product's programs crowd onto whichever SMs have room
    if row_peaks is not None:
        total *= tl.load(row_peaks + row, row < rows) * (tl.load(column_peaks + output) * SCALE)
    if GATED:
        gate, up = tl.split(tl.permute(tl.reshape(total, (BLOCK_OUTPUTS // 16, 2, 8, BLOCK_ROWS)), (0, 2, 3, 1)))
        inner = tl.reshape(gate * tl.sigmoid(gate) * up, (BLOCK_OUTPUTS // 2, BLOCK_ROWS))
        output = tl.program_id(1) * (BLOCK_OUTPUTS // 2) + tl.arange(0, BLOCK_OUTPUTS // 2)[:, None]
        tl.store(out + row * (outputs // 2) + output, inner, row < rows)
    else:
        tl.store(out + (row * tl.num_programs(2) + split) * outputs + output, total, row < rows)


def product(
    x: Tensor, weight: Tensor, peaks: tuple[Tensor | None, Tensor | None], kind: torch.dtype, gated: bool, early: bool
) -> Tensor:
    """[rows, splits, outputs], to be summed over the splits. `peaks` are those of the rows of `x` and of `weight`."""
    rows, (outputs, inputs), block_inputs = len(x), weight.shape, LINE_BYTES // weight.itemsize
    tile = tiling(rows, outputs, inputs, gated)
    tiles = triton.cdiv(rows, tile["BLOCK_ROWS"]), outputs // tile["BLOCK_OUTPUTS"]
    most = 1 if gated else 2 if outputs > inputs else MOST_SPLITS
    splits = min(max(PROGRAMS // (tiles[0] * tiles[1]), 1), most)
    span = triton.cdiv(inputs // block_inputs, splits) * block_inputs
    out = x.new_empty(rows, triton.cdiv(inputs, span), outputs // (1 + gated), dtype=kind)
    product_kernel[*tiles, out.shape[1]](
        x, weight, *peaks, out, rows, inputs, outputs, span, gated, early, block_inputs, **tile, launch_pdl=early
    )
    return out
