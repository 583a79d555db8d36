# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""A matrix product with 4-bit weights, which are widened in registers on their way to the tensor cores."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.weights import int4
from evenvox.engine.kernels.twins import Twins


def tiling(rows: int) -> dict[str, int]:
    block_rows = min(max(triton.next_power_of_2(rows), 8), 128)
    warps, stages = 4 if block_rows < 64 else 8, 4 if block_rows < 128 else 3
    return {"BLOCK_ROWS": block_rows, "BLOCK_OUTPUTS": 16 * warps, "num_warps": warps, "num_stages": stages}


@triton.jit
def sixteen_plus_nibble(words, INDEX: tl.constexpr):
    """Set into the mantissa of 16.0, two at a time. In plain Triton the loop has twice the instructions."""
    SHIFT: tl.constexpr = ("shl.b32 t, $1, 6", "shl.b32 t, $1, 2", "shr.b32 t, $1, 2", "shr.b32 t, $1, 6")[INDEX]
    PROGRAM: tl.constexpr = "{.reg .b32 t; " + SHIFT + "; lop3.b32 $0, t, 0x03C003C0, 0x4C004C00, 0xEA;}"
    return tl.inline_asm_elementwise(PROGRAM, "=r,r", [words], tl.float16, is_pure=True, pack=2)


@triton.jit
def step_and_offset(both):
    """They are loaded as one word, the least that is copied ahead of its use."""
    return both.to(tl.int16).to(tl.float16, bitcast=True), (both >> 16).to(tl.int16).to(tl.float16, bitcast=True)


@triton.jit(do_not_specialize=["rows"])
def int4_kernel(
    x, words, affine, out, rows,
    OUTPUTS: tl.constexpr, GROUPS: tl.constexpr, SPLITS: tl.constexpr, EARLY: tl.constexpr,
    BLOCK_ROWS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    # Transposed, because a tensor core's tile is narrowest on the side where the few rows then stand.
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[None, :]
    output = tl.program_id(1) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)[:, None]
    split, quarter = tl.program_id(2), tl.arange(0, 32)
    total = tl.zeros((BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    x += row * (GROUPS * 128) + quarter[:, None]
    if EARLY:
        gdc_wait()
    for group in range(split, GROUPS, SPLITS):
        packed = tl.load(words + (group * OUTPUTS + output) * 32 + quarter[None, :])
        step, offset = step_and_offset(tl.load(affine + group * OUTPUTS + output))
        for index in tl.static_range(4):
            inputs = tl.load(x + group * 128 + index * 32, row < rows, other=0.0)
            weights = sixteen_plus_nibble(packed, index) * step + offset
            total = tl.dot(weights.to(inputs.dtype), inputs, total)
    if EARLY:
        gdc_launch_dependents()
    tl.store(out + (row * SPLITS + split) * OUTPUTS + output, total, row < rows)


def int4_product(x: Tensor, words: Tensor, affine: Tensor, splits: int, early: bool = False) -> Tensor:
    (groups, outputs, _), tile = words.shape, tiling(len(x))
    out = x.new_empty(len(x), splits, outputs)
    grid = (triton.cdiv(len(x), tile["BLOCK_ROWS"]), outputs // tile["BLOCK_OUTPUTS"], splits)
    tensors = x.contiguous(), words, affine.view(torch.int32), out
    int4_kernel[grid](*tensors, len(x), outputs, groups, splits, early, **tile, launch_pdl=early, enable_fp_fusion=True)
    return out


PRODUCT = Twins(int4_product, int4.int4_product)
