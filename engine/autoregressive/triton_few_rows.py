# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""A product for a few rows that takes in the norm before it, and the gate or the residual sum after it.

With so few rows a small matrix takes less time to read than a kernel takes to start and end. So a card that can
(sm_90 and later) starts each kernel `EARLY`, and fetches its weights into L2 while those before it still run.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

BLOCK_ROWS, BLOCK_OUTPUTS = 8, 16  # one tile of a tensor core
PARTS = 4  # of the inputs, a warp for each


@triton.jit
def _prefetch(start, COUNT: tl.constexpr):
    tl.inline_asm_elementwise(
        """{.reg .pred first; mov.u32 $0, %tid.x; setp.eq.u32 first, $0, 0;
        @first cp.async.bulk.prefetch.L2.global [$1], $2;}""",
        "=&r,l,r", [start.to(tl.int64), tl.full((), COUNT * start.dtype.element_ty.primitive_bitwidth // 8, tl.int32)],
        tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit(do_not_specialize=["rows"])
def few_rows_kernel(
    x, weight, gains, residual, out, rows,
    INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, EPSILON: tl.constexpr, GATED: tl.constexpr, EARLY: tl.constexpr,
    PARTS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    weight += tl.program_id(0) * (BLOCK_OUTPUTS * INPUTS)
    if EARLY:
        gdc_launch_dependents()
        _prefetch(weight, BLOCK_OUTPUTS * INPUTS)
        if GATED:
            _prefetch(weight + OUTPUTS * INPUTS, BLOCK_OUTPUTS * INPUTS)
        gdc_wait()  # nothing but weights may be touched before this

    row, output = tl.program_id(1) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS), tl.arange(0, BLOCK_OUTPUTS)
    places = row[None, :] * OUTPUTS + tl.program_id(0) * BLOCK_OUTPUTS + output[:, None]
    if residual is not None:
        before = tl.load(residual + places, row[None, :] < rows, other=0.0)
    columns = tl.arange(0, PARTS)[:, None] * BLOCK_INPUTS + tl.arange(0, BLOCK_INPUTS)[None, :]
    weight += output[None, :, None] * INPUTS + columns[:, None, :]
    x += row[None, None, :] * INPUTS + columns[:, :, None]
    total = tl.zeros((PARTS, BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    up = tl.zeros((PARTS, BLOCK_OUTPUTS, BLOCK_ROWS), tl.float32)
    squares = tl.zeros((PARTS, BLOCK_INPUTS, BLOCK_ROWS), tl.float32)
    for first in range(0, INPUTS, PARTS * BLOCK_INPUTS):
        inputs = tl.load(x + first, row[None, None, :] < rows, other=0.0)
        if gains is not None:
            squares += inputs * inputs
            inputs = (inputs * tl.load(gains + first + columns[:, :, None])).to(weight.dtype.element_ty)
        total = tl.dot(tl.load(weight + first), inputs, total)
        if GATED:
            up = tl.dot(tl.load(weight + OUTPUTS * INPUTS + first), inputs, up)

    result = tl.sum(total, 0)
    if gains is not None:
        scale = tl.rsqrt(tl.sum(tl.sum(squares, 1), 0) / INPUTS + EPSILON)[None, :]
        result *= scale
        if GATED:
            result *= tl.sigmoid(result) * tl.sum(up, 0) * scale
    if residual is not None:
        result += before
    tl.store(out + places, result, row[None, :] < rows)


def normed_product(x: Tensor, gains: Tensor, epsilon: float, weight: Tensor, gated: bool, early: bool) -> Tensor:
    """Of float32 `x` after its RMS norm. If `gated`, the SiLU of the first half of the outputs times the second."""
    out = weight.new_empty(len(x), len(weight) // (1 + gated))
    # Small tiles, so that the kernels that follow have room to start.
    _launch(x, weight, gains, None, out, EPSILON=epsilon, GATED=gated, early=early, BLOCK_INPUTS=64, num_stages=3)
    return out


def added_product(x: Tensor, weight: Tensor, residual: Tensor, early: bool) -> Tensor:
    out = torch.empty_like(residual)
    _launch(x, weight, None, residual, out, EPSILON=0.0, GATED=False, early=early, BLOCK_INPUTS=128, num_stages=4)
    return out


def _launch(x, weight, gains, residual, out, early, **settings) -> None:
    rows, outputs = out.shape
    if x.shape[1] % (PARTS * settings["BLOCK_INPUTS"]) or outputs % BLOCK_OUTPUTS:
        raise ValueError(f"a matrix of {x.shape[1]} inputs and {outputs} outputs is not made of whole tiles")
    few_rows_kernel[outputs // BLOCK_OUTPUTS, triton.cdiv(rows, BLOCK_ROWS)](
        x, weight, gains, residual, out, rows, INPUTS=x.shape[1], OUTPUTS=outputs, EARLY=early, PARTS=PARTS,
        BLOCK_OUTPUTS=BLOCK_OUTPUTS, BLOCK_ROWS=BLOCK_ROWS, **settings,
        num_warps=PARTS, launch_pdl=early, enable_fp_fusion=True,
    )  # fmt: skip
