# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""The layers of `dense.py`, a kernel each. Products run on the tensor cores, in halves that add up to float32."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.layers import LayerNorm, Linear

FEW_ROWS = 384
FEW = {"BLOCK_ROWS": 16, "BLOCK_OUTPUTS": 32, "BLOCK_INPUTS": 64, "num_warps": 2, "num_stages": 3}
MANY = {"BLOCK_ROWS": 64, "BLOCK_OUTPUTS": 32, "BLOCK_INPUTS": 64, "num_warps": 4, "num_stages": 3}


@triton.jit
def halves(x):
    """Two float16s whose sum is within 2^-22 of `x`, or 3e-8."""
    high = x.to(tl.float16)
    return high, (x - high.to(tl.float32)).to(tl.float16)


@triton.jit
def exact_dot(left, right):
    """Of two pairs of `halves`. The caller adds it up, since a tensor core's own sums are rounded towards zero."""
    return tl.dot(left[0], right[0], tl.dot(left[0], right[1], tl.dot(left[1], right[0])))


# The options are flags, since each variant would take seconds to compile.
@triton.jit(do_not_specialize=["length", "taps", "is_masked", "adds", "relu"])
def dense_kernel(
    x, weight, bias, mask, addend, y, length, taps, inputs, outputs, is_masked, adds, relu,
    BLOCK_ROWS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(1) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[:, None]
    columns = tl.program_id(0) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)[None, :]
    seen = tl.zeros((BLOCK_ROWS, 1), tl.int32)  # a bit for each tap, so that the loop waits for no load of the mask
    for tap in range(taps):
        sources = rows + tap - taps // 2
        inside = (sources >= 0) & (sources < length)
        seen |= (inside & tl.load(mask + sources, inside & (is_masked != 0), other=1)).to(tl.int32) << tap

    # A row's taps lie side by side in memory.
    x += (rows - taps // 2) * inputs + tl.arange(0, BLOCK_INPUTS)[None, :]
    weight += tl.minimum(columns, outputs - 1) * taps * inputs + tl.arange(0, BLOCK_INPUTS)[:, None]
    total = tl.zeros((BLOCK_ROWS, BLOCK_OUTPUTS), tl.float32)
    for first in range(0, taps * inputs, BLOCK_INPUTS):
        values = tl.load(x + first, (seen >> first // inputs & 1) != 0, other=0.0)
        total += exact_dot(halves(values), halves(tl.load(weight + first)))

    cells, is_cell = rows * outputs + columns, (rows < length) & (columns < outputs)
    if bias is not None:
        total += tl.load(bias + columns, columns < outputs)
    total += tl.load(addend + cells, is_cell & (adds != 0), other=0.0)
    tl.store(y + cells, tl.where((relu != 0) & (total < 0), 0.0, total), is_cell)


def dense(
    x: Tensor, layer: Linear | Conv, mask: Tensor | None = None, addend: Tensor | None = None, relu: bool = False
) -> Tensor:
    """The inputs must be a multiple of 16."""
    (length, inputs), outputs = x.shape, len(layer.weight)
    y, tiles = x.new_empty(length, outputs), FEW if length <= FEW_ROWS else MANY
    dense_kernel[triton.cdiv(outputs, tiles["BLOCK_OUTPUTS"]), triton.cdiv(length, tiles["BLOCK_ROWS"])](
        x, layer.weight, layer.bias, x.view(torch.bool) if mask is None else mask, y if addend is None else addend, y,
        length, layer.weight[0].numel() // inputs, inputs, outputs, int(mask is not None), int(addend is not None),
        int(relu), **tiles | {"BLOCK_INPUTS": math.gcd(inputs, tiles["BLOCK_INPUTS"])},
    )  # fmt: skip
    return y


@triton.jit
def _normed_gelu(values, gain, shift, channel, channels, epsilon):
    """`values` are zero past the last channel."""
    centred = tl.where(channel < channels, values - tl.sum(values) / channels, 0.0)
    values = centred * tl.rsqrt(tl.sum(centred * centred) / channels + epsilon)
    values = values * tl.load(gain + channel, channel < channels) + tl.load(shift + channel, channel < channels)
    return 0.5 * values * (1 + tl.erf(values * 0.7071067811865476))


@triton.jit(do_not_specialize=["length", "dilation"])
def mingle_kernel(x, taps, bias, mask, y, length, dilation, gain, shift, epsilon, channels, BLOCK: tl.constexpr):
    row, channel = tl.program_id(0), tl.arange(0, BLOCK)
    total = tl.load(bias + channel, channel < channels, other=0.0)
    for tap in tl.static_range(3):
        source = row + (tap - 1) * dilation
        inside = (source >= 0) & (source < length)
        values = tl.load(x + source * channels + channel, inside & (channel < channels), other=0.0)
        values *= tl.load(taps + tap * channels + channel, channel < channels, other=0.0)
        total += tl.where(tl.load(mask + source, inside, other=0), values, 0.0)
    tl.store(
        y + row * channels + channel, _normed_gelu(total, gain, shift, channel, channels, epsilon), channel < channels
    )


def mingle(x: Tensor, taps: Tensor, bias: Tensor, dilation: int, mask: Tensor, norm: LayerNorm) -> Tensor:
    y, (length, channels) = torch.empty_like(x), x.shape
    block = triton.next_power_of_2(channels)
    mingle_kernel[(length,)](x, taps, bias, mask, y, length, dilation, *norm, channels, block, num_warps=1)
    return y


@triton.jit
def add_normed_kernel(x, y, out, gain, shift, epsilon, channels, BLOCK: tl.constexpr):
    channel = tl.arange(0, BLOCK)
    cells, is_cell = tl.program_id(0) * channels + channel, channel < channels
    added = _normed_gelu(tl.load(y + cells, is_cell, other=0.0), gain, shift, channel, channels, epsilon)
    tl.store(out + cells, tl.load(x + cells, is_cell) + added, is_cell)


def add_normed(x: Tensor, y: Tensor, norm: LayerNorm) -> Tensor:
    out, (length, channels) = torch.empty_like(x), x.shape
    add_normed_kernel[(length,)](x, y, out, *norm, channels, triton.next_power_of_2(channels), num_warps=1)
    return out
