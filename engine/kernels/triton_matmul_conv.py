# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`matmul_conv` without a copy of the windows, and on tensor cores in float32 too.

A float32 is the sum of two float16s, so three products of those are as accurate as one in float32, and several times
quicker (Ootomo and Yokota, 2022). Values must be within float16's range.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from evenvox.engine.kernels.conv import Conv

LOW_SCALE = tl.constexpr(2048.0)  # keeps the low part clear of float16's subnormals
FEW_RESULTS = 2**19

_split_weights = WeakTensorKeyDictionary()


@triton.jit
def split(x):
    high = x.to(tl.float16)
    return high, ((x - high.to(tl.float32)) * LOW_SCALE).to(tl.float16)


@triton.jit
def precise_dot(x, high, low):
    x_high, x_low = split(x)
    return tl.dot(x_high, high, tl.dot(x_high, low, tl.dot(x_low, high)) * (1 / LOW_SCALE))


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
        else:  # added outside the tensor cores, which round towards zero
            total += precise_dot(values, weights, tl.load(low + cells, inputs[:, None] < window, other=0.0))
    tl.store(y + rows * width + outputs, total + tl.load(bias + outputs), rows < length)


def tiling(results: int, is_split: bool) -> dict[str, int]:
    if results < FEW_RESULTS:
        return {"BLOCK_ROWS": 64, "BLOCK_INPUTS": 64, "BLOCK_OUTPUTS": 32, "num_warps": 4, "num_stages": 4}
    rows, outputs = (64, 64) if is_split else (128, 128)
    return {"BLOCK_ROWS": rows, "BLOCK_INPUTS": 64, "BLOCK_OUTPUTS": outputs, "num_warps": 4, "num_stages": 3}


def _parts(weight: Tensor) -> tuple[Tensor, Tensor | None]:
    if weight.dtype != torch.float32:
        return weight, None
    if weight not in _split_weights:
        high = weight.half().contiguous()
        _split_weights[weight] = high, ((weight - high) * LOW_SCALE.value).half().contiguous()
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
