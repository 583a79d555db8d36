# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`fused_conv` in one kernel.

A vocoder's last layers have few channels and many samples, so they are limited by memory traffic. Fusing the
activation, the residuals and the mask into the convolution reads and writes each tensor once.
"""

import math

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.conv import Conv


@triton.jit(do_not_specialize=["length", "taps", "dilation", "mask_run"])
def conv_kernel(
    x, weight, bias, mask, first_addend, second_addend, y,
    length, taps, dilation, mask_run, slope,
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
        values = tl.load(x + sources[:, None] * INPUTS + inputs[None, :], inside[:, None], other=0.0)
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


def tiling(inputs: int, outputs: int) -> dict[str, int]:
    """Fixed rather than autotuned, for a quick start. Every tile fits the 99 KB of shared memory of an RTX 4090."""
    block_outputs = min(max(triton.next_power_of_2(outputs), 16), 128)
    return {
        "BLOCK_ROWS": 128,
        "BLOCK_INPUTS": math.gcd(inputs, 64),
        "BLOCK_OUTPUTS": block_outputs,
        "num_warps": 4,
        "num_stages": 3 if inputs > 32 else 1,  # unpipelined loads find the earlier taps' rows in L1
    }


def fused_conv(x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
    length, (outputs, taps, inputs) = len(x), conv.weight.shape
    y = x.new_empty(length, outputs)
    tiles = tiling(inputs, outputs)
    programs = triton.cdiv(length, tiles["BLOCK_ROWS"]) * triton.cdiv(outputs, tiles["BLOCK_OUTPUTS"])
    first_addend, second_addend = (*addends, None, None)[:2]
    conv_kernel[(programs,)](
        x, conv.weight, conv.bias, mask, first_addend, second_addend, y,
        length, taps, conv.dilation, length // len(mask), None if slope == 1 else slope,
        INPUTS=inputs, OUTPUTS=outputs, **tiles,
    )  # fmt: skip
    return y
