# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`run_level`, with the branches side by side: one launch takes each of them a convolution further.

Every tensor is stored after its leaky ReLU, which a residual undoes. A product's operands then go from memory to the
tensor cores untouched, and the branches' sum is made in the last launch's accumulators.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels import triton_narrow as narrow
from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.level import SLOPE, Level
from evenvox.engine.kernels.triton_narrow import undone

FEW_VALUES = 2**21  # up to here, large tiles would leave much of a card idle
NARROW_PROGRAMS = 384
NARROW_TILES = {"ROWS": 64, "WARPS": 4, "AHEAD": 104, "num_warps": 4, "num_stages": 1}


@triton.jit
def _of(branch, choices):
    chosen = choices[0]
    for index in tl.static_range(1, len(choices)):
        chosen = tl.where(branch == index, choices[index], chosen)
    return chosen


@triton.jit
def _place(tap, dilations, STARTS: tl.constexpr):
    """The branches' taps are numbered in one series. Gives a tap's branch, number there, their count, and its shift."""
    branch = 0
    for index in tl.static_range(1, len(STARTS) - 1):
        branch = tl.where(tap >= STARTS[index], index, branch)
    first = _of(branch, STARTS)
    taps = _of(branch + 1, STARTS) - first
    return branch, tap - first, taps, (tap - first - taps // 2) * (dilations >> 8 * branch & 255)


@triton.jit(do_not_specialize=["length", "mask_run", "dilations"])
def branches_kernel(
    x, weights, biases, residuals, mask, y, length, mask_run, slope, x_stride, residual_stride, dilations,
    STARTS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, SUMMED: tl.constexpr, SLOPE: tl.constexpr,
    BLOCK_ROWS: tl.constexpr, BLOCK_INPUTS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs take the same rows, which are then read from memory once.
    results: tl.constexpr = 1 if SUMMED else len(weights)
    output_blocks: tl.constexpr = OUTPUTS // BLOCK_OUTPUTS
    input_blocks: tl.constexpr = INPUTS // BLOCK_INPUTS
    output_block, result = tl.program_id(0) % output_blocks, tl.program_id(0) // output_blocks % results
    rows = tl.program_id(0) // (output_blocks * results) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    outputs = output_block * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)
    if SUMMED:
        first, last = 0, STARTS[len(weights)]
    elif OUTPUTS > INPUTS and output_blocks % 2 == 0:
        # An upsampling's early phases have only zeros in their last tap, and its late ones in their first.
        first = output_block // (output_blocks // 2)
        last = first + 2
    else:
        first, last = _of(result, STARTS), _of(result + 1, STARTS)

    total = tl.zeros((BLOCK_ROWS, BLOCK_OUTPUTS), tl.float32)
    for step in range(first * input_blocks, last * input_blocks):
        branch, tap, taps, shift = _place(step // input_blocks, dilations, STARTS)
        inputs, sources = step % input_blocks * BLOCK_INPUTS + tl.arange(0, BLOCK_INPUTS), rows + shift
        inside = (sources >= 0) & (sources < length)
        places = branch * x_stride + sources[:, None] * INPUTS + inputs[None, :]
        values = tl.load(x + places, inside[:, None], other=0.0)
        weight = tl.load(_of(branch, weights) + (outputs[None, :] * taps + tap) * INPUTS + inputs[:, None])
        total = tl.dot(values, weight, total)

    cells, inside = rows[:, None] * OUTPUTS + outputs[None, :], (rows < length)[:, None]
    for index in tl.static_range(len(weights) // results):
        total += tl.load(_of(result + index, biases) + outputs)[None, :]
    if residuals is not None:
        added = tl.zeros((BLOCK_ROWS, BLOCK_OUTPUTS), y.dtype.element_ty)
        for index in tl.static_range(len(weights) // results):
            added += undone(tl.load(residuals + (result + index) * residual_stride + cells, inside), SLOPE)
        total += added
    kept = tl.load(mask + rows // mask_run, rows < length)
    total = tl.where(kept[:, None], tl.maximum(total, total * slope), 0.0)
    tl.store(y + result * length * OUTPUTS + cells, total, inside)


def tiling(length: int, inputs: int, outputs: int, summed: bool) -> dict[str, int]:
    if length * outputs <= FEW_VALUES:
        rows, widest, stages = 64, 64, 5
    elif inputs <= 64:
        rows, widest, stages = 128, 64, 3 if summed else 2
    else:
        rows, widest, stages = 128, 128, 3
    blocks = {"BLOCK_ROWS": rows, "BLOCK_INPUTS": math.gcd(inputs, 64), "BLOCK_OUTPUTS": math.gcd(outputs, widest)}
    return blocks | {"num_stages": stages}


def side_by_side(
    x: Tensor, convs: Sequence[Conv], residuals: Tensor | None, mask: Tensor, summed: bool, slope: float
) -> Tensor:
    """`x`, `residuals` and the result are [branches, positions, channels], or have one branch that stands for all."""
    length, (outputs, _, inputs) = x.shape[1], convs[0].weight.shape
    y = x.new_empty(1 if summed else len(convs), length, outputs)
    weights, biases, dilations = zip(*convs, strict=True)
    taps, strides = tuple(weight.shape[1] for weight in weights), (branch_stride(x), branch_stride(residuals))
    arguments = x, weights, biases, residuals, mask, y, length, length // len(mask), slope, *strides
    if inputs == outputs == narrow.CHANNELS.value and sum(taps) <= narrow.MOST_TAPS:
        programs = min(triton.cdiv(length, NARROW_TILES["ROWS"]), NARROW_PROGRAMS)
        narrow.narrow_kernel[(programs,)](*arguments, taps, dilations, len(x), summed, SLOPE, **NARROW_TILES)
    else:
        tiles = tiling(length, inputs, outputs, summed)
        programs = triton.cdiv(length, tiles["BLOCK_ROWS"]) * len(y) * outputs // tiles["BLOCK_OUTPUTS"]
        # A byte for each dilation, and no constant, so that a level's launches share their code.
        packed, starts = int.from_bytes(bytes(dilations), "little"), tuple(accumulate(taps, initial=0))
        branches_kernel[(programs,)](*arguments, packed, starts, inputs, outputs, summed, SLOPE, **tiles)
    return y


def branch_stride(x: Tensor | None) -> int:
    """Zero if one branch stands for all."""
    return 0 if x is None or len(x) == 1 else x.stride(0)


def run_level(x: Tensor, level: Level, slope: float, mask: Tensor) -> Tensor:
    x = side_by_side(x[None], [level.upsample], None, mask, False, SLOPE).view(1, len(x) * level.stride, -1)
    for number, units in enumerate(zip(*level.branches, strict=True), 1):
        *inners, last = zip(*units, strict=True)
        residuals, summed = x, number == len(level.branches[0])
        for convs in inners:
            x = side_by_side(x, convs, None, mask, False, SLOPE)
        x = side_by_side(x, last, residuals, mask, summed, slope if summed else SLOPE)
    return x[0]
