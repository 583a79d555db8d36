# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`fused_conv` and `gated_conv`, each in one kernel that reads and writes each tensor once."""

import math

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.conv import Conv

FEW_ROWS = 2048
LOG2_E = tl.constexpr(math.log2(math.e))


@triton.jit(do_not_specialize=["length", "taps", "dilation", "mask_run"])
def conv_kernel(
    x, weight, bias, mask, first_addend, second_addend, y,
    length, taps, dilation, mask_run, slope, x_stride,
    INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
    BLOCK_ROWS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs take the same rows, which are then read from memory once.
    output_blocks: tl.constexpr = (OUTPUTS + BLOCK_OUTPUTS - 1) // BLOCK_OUTPUTS
    rows = tl.program_id(0) // output_blocks * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    outputs = tl.program_id(0) % output_blocks * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)
    is_output = outputs < OUTPUTS

    input_blocks: tl.constexpr = INPUTS // BLOCK_INPUTS
    total = tl.zeros((BLOCK_ROWS, BLOCK_OUTPUTS), tl.float32)
    for step in range(taps * input_blocks):
        sources = rows + (step // input_blocks - taps // 2) * dilation
        inputs = step % input_blocks * BLOCK_INPUTS + tl.arange(0, BLOCK_INPUTS)
        inside = (sources >= 0) & (sources < length)
        values = tl.load(x + sources[:, None] * x_stride + inputs[None, :], inside[:, None], other=0.0)
        if slope is not None:
            values = tl.maximum(values, values * tl.cast(slope, values.dtype)).to(values.dtype)
        columns = step * BLOCK_INPUTS + tl.arange(0, BLOCK_INPUTS)
        weights = tl.load(weight + outputs[None, :] * (taps * INPUTS) + columns[:, None], is_output[None, :], other=0.0)
        total = tl.dot(values, weights, total)

    cells = rows[:, None] * OUTPUTS + outputs[None, :]
    is_cell = (rows < length)[:, None] & is_output[None, :]
    if bias is not None:
        total += tl.load(bias + outputs, is_output)[None, :]
    if first_addend is not None:
        total += tl.load(first_addend + cells, is_cell)
    if second_addend is not None:
        total += tl.load(second_addend + cells, is_cell)
    kept = tl.load(mask + rows // mask_run, rows < length)
    tl.store(y + cells, tl.where(kept[:, None], total, 0.0), is_cell)


def tiling(length: int, conv: Conv) -> dict[str, int]:
    """Fixed rather than autotuned, for a quick start. Every tile fits the 99 KB of shared memory of an RTX 4090."""
    outputs, taps, inputs = conv.weight.shape
    if taps == 1 or (length <= FEW_ROWS and outputs <= 512):  # little work, which small tiles spread over the card
        rows, block_outputs, stages = 64, math.gcd(outputs, 64), 3 if taps * inputs <= 192 else 6
    else:
        rows, block_outputs, stages = 128, min(triton.next_power_of_2(outputs), 128), 3
    blocks = {"BLOCK_ROWS": rows, "BLOCK_INPUTS": math.gcd(inputs, 64), "BLOCK_OUTPUTS": max(block_outputs, 16)}
    return blocks | {"num_stages": stages}


def fused_conv(x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
    length, (outputs, taps, inputs) = len(x), conv.weight.shape
    y = x.new_empty(length, outputs)
    tiles = tiling(length, conv)
    programs = triton.cdiv(length, tiles["BLOCK_ROWS"]) * triton.cdiv(outputs, tiles["BLOCK_OUTPUTS"])
    first_addend, second_addend = (*addends, None, None)[:2]
    conv_kernel[(programs,)](
        x, conv.weight, conv.bias, mask, first_addend, second_addend, y,
        length, taps, conv.dilation, length // len(mask), None if slope == 1 else slope, x.stride(0),
        INPUTS=inputs, OUTPUTS=outputs, **tiles,
    )  # fmt: skip
    return y


@triton.jit(do_not_specialize=["length"], do_not_specialize_on_alignment=["bias_rows"])
def gate_kernel(
    x, weight, biases, bias_rows, y, length, y_stride,
    CHANNELS: tl.constexpr, TAPS: tl.constexpr,
    BLOCK_ROWS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    output_blocks: tl.constexpr = CHANNELS // BLOCK_OUTPUTS
    rows = tl.program_id(0) // output_blocks * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    first_output = tl.program_id(0) % output_blocks * BLOCK_OUTPUTS
    both = tl.arange(0, 2 * BLOCK_OUTPUTS)
    both = first_output + both // BLOCK_OUTPUTS * CHANNELS + both % BLOCK_OUTPUTS  # the signals, then their gates

    # Without dilation, a position's taps lie end to end in `x`.
    total = tl.zeros((BLOCK_ROWS, 2 * BLOCK_OUTPUTS), tl.float32)
    for step in range(TAPS * CHANNELS // BLOCK_INPUTS):
        columns = step * BLOCK_INPUTS + tl.arange(0, BLOCK_INPUTS)
        cells = (rows[:, None] - TAPS // 2) * CHANNELS + columns[None, :]
        values = tl.load(x + cells, (cells >= 0) & (cells < length * CHANNELS), other=0.0)
        total = tl.dot(values, tl.load(weight + both[None, :] * (TAPS * CHANNELS) + columns[:, None]), total)

    signal, gate = tl.split(tl.permute(tl.reshape(total, (BLOCK_ROWS, 2, BLOCK_OUTPUTS)), (0, 2, 1)))
    outputs = first_output + tl.arange(0, BLOCK_OUTPUTS)[None, :]
    own_biases = biases + tl.load(bias_rows + rows, rows < length, other=0)[:, None] * (2 * CHANNELS) + outputs
    signal, gate = signal + tl.load(own_biases), gate + tl.load(own_biases + CHANNELS)
    # In the card's quick functions. Below the bounds, the tanh and the sigmoid have long been flat.
    decay = tl.exp2(tl.maximum(signal, -15.0) * (-2 * LOG2_E))
    root = tl.rsqrt((1 + decay) * (1 + tl.exp2(tl.maximum(gate, -30.0) * -LOG2_E)))
    gated = (1 - decay) * root * root
    tl.store(y + rows[:, None] * y_stride + outputs, gated, (rows < length)[:, None])


def gated_conv(x: Tensor, conv: Conv, biases: Tensor, rows: Tensor, out: Tensor) -> None:
    length, (_, taps, channels) = len(x), conv.weight.shape
    block_rows, widest, stages = (64, 32, 5) if length <= FEW_ROWS else (128, 64, 3)
    blocks = block_rows, math.gcd(channels, 64), math.gcd(channels, widest)
    gate_kernel[(triton.cdiv(length, block_rows) * channels // blocks[-1],)](
        x, conv.weight, biases, rows, out, length, out.stride(0), channels, taps, *blocks, num_stages=stages
    )
