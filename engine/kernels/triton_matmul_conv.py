# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`matmul_conv` without a copy of the windows, and on tensor cores in float32 too.

A float32 is the sum of two float16s, so three products of those are as accurate as one in float32, and quicker
(Ootomo and Yokota, 2022). Unlike `triton_dense`, it keeps the weights' halves, which pays for wide layers.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.triton_dense import exact_dot, halves

WEIGHT_SCALE = tl.constexpr(256.0)  # keeps their low halves clear of float16's subnormals
FEW_RESULTS = 2**19

_split_weights = WeakTensorKeyDictionary()


@triton.jit(do_not_specialize=["length"])
def matmul_conv_kernel(
    x, high, low, bias, y, length, size, hop, before, window, width,
    BLOCK_ROWS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    """A row's `window` is a stretch of the flattened input. That, `size`, `hop` and `before` are in values."""
    output_blocks = width // BLOCK_OUTPUTS
    rows = tl.program_id(0) // output_blocks * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[:, None]
    outputs = tl.program_id(0) % output_blocks * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)[None, :]
    total = tl.zeros((BLOCK_ROWS, BLOCK_OUTPUTS), tl.float32)
    for first in range(0, window, BLOCK_INPUTS):
        inputs = first + tl.arange(0, BLOCK_INPUTS)
        sources, cells = rows * hop - before + inputs[None, :], outputs * window + inputs[:, None]
        values = tl.load(x + sources, (sources >= 0) & (sources < size) & (inputs[None, :] < window), other=0.0)
        weights = tl.load(high + cells, inputs[:, None] < window, other=0.0)
        if low is None:
            total = tl.dot(values, weights, total)
        else:
            remainders = tl.load(low + cells, inputs[:, None] < window, other=0.0)
            total += exact_dot(halves(values), (weights, remainders)) * (1 / WEIGHT_SCALE)
    tl.store(y + rows * width + outputs, total + tl.load(bias + outputs), rows < length)


def tiling(results: int, is_split: bool) -> dict[str, int]:
    if results < FEW_RESULTS:
        return {"BLOCK_ROWS": 64, "BLOCK_INPUTS": 64, "BLOCK_OUTPUTS": 32, "num_warps": 4, "num_stages": 4}
    if is_split:
        return {"BLOCK_ROWS": 64, "BLOCK_INPUTS": 32, "BLOCK_OUTPUTS": 64, "num_warps": 4, "num_stages": 4}
    return {"BLOCK_ROWS": 128, "BLOCK_INPUTS": 64, "BLOCK_OUTPUTS": 128, "num_warps": 4, "num_stages": 3}


def _parts(weight: Tensor) -> tuple[Tensor, Tensor | None]:
    if weight.dtype != torch.float32:
        return weight, None
    if weight not in _split_weights:
        scaled = weight.contiguous() * WEIGHT_SCALE.value
        _split_weights[weight] = scaled.half(), (scaled - scaled.half()).half()
    return _split_weights[weight]  # type: ignore[no-any-return]


def matmul_conv(x: Tensor, conv: Conv, stride: int = 1, before: int | None = None) -> Tensor:
    """It needs a bias, inputs in multiples of 16 and outputs in multiples of 128."""
    length, (outputs, taps, inputs) = len(x) // stride, conv.weight.shape
    before = taps // 2 if before is None else before
    y, (high, low) = x.new_empty(length, outputs), _parts(conv.weight)
    tiles = tiling(y.numel(), low is not None)
    matmul_conv_kernel[(triton.cdiv(length, tiles["BLOCK_ROWS"]) * outputs // tiles["BLOCK_OUTPUTS"],)](
        x.contiguous(), high, low, conv.bias, y,
        length, x.numel(), stride * inputs, before * inputs, taps * inputs, outputs, **tiles,
    )  # fmt: skip
    return y
