# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call, assignment, misc"
"""A product with 4-bit weights for one or two rows, which needs no small kernel before or after it.

A program makes 16 outputs, and each of its warps takes a group of inputs at a step. Weights go straight to registers,
some steps `AHEAD`, so an `EARLY` program fetches them while the kernel before it still runs. The order of a sum is
free, so each thread keeps the 16 bytes that it loaded, and no operand passes through shared memory. A tensor core's
8 columns hold each row's four quarters of a group. So one load brings them all, and each nibble has its own total.

A norm is cut in two. The product that adds to the residual stream applies the norm's weights and sums the squares.
The one that follows divides its own result.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.weights import triton_int4
from evenvox.engine.autoregressive.weights.matrices import Int4

MOST_ROWS, BLOCK_OUTPUTS = 2, 16
ROWS, OUTPUTS = tl.constexpr(MOST_ROWS), tl.constexpr(BLOCK_OUTPUTS)
LARGEST = tl.constexpr(65504.0)  # in float16
TILING = {"WARPS": 4, "num_warps": 4, "AHEAD": 4}


@triton.jit
def _places(step, start, APART: tl.constexpr, STRIDE: tl.constexpr, WARPS: tl.constexpr, EACH: tl.constexpr):
    """[run of outputs, warp, output, `EACH`], flattened: the groups, and the places of their outputs."""
    index = tl.arange(0, OUTPUTS * WARPS * EACH) // EACH
    group = step * WARPS + index // 8 % WARPS
    return group, group * STRIDE + start + index // (8 * WARPS) * APART + index % 8


@triton.jit
def _weights(
    words, affine, step: tl.constexpr, start,
    APART: tl.constexpr, STRIDE: tl.constexpr, GROUPS: tl.constexpr, WARPS: tl.constexpr,
):  # fmt: skip
    WHOLE: tl.constexpr = (step + 1) * WARPS <= GROUPS
    group, place = _places(step, start, APART, STRIDE, WARPS, 32)
    words += place * 32 + tl.arange(0, OUTPUTS * WARPS * 32) % 32
    packed = tl.load(words, (group < GROUPS) | WHOLE, other=0, cache_modifier=".cg")  # L1 is for the inputs
    group, place = _places(step, start, APART, STRIDE, WARPS, 4)
    return packed, tl.load(affine + place, (group < GROUPS) | WHOLE, other=0)


@triton.jit
def _inputs(x, gains, rows, step: tl.constexpr, GROUPS: tl.constexpr, WARPS: tl.constexpr):
    """[warp, row, 128], flattened. A lone row is read twice."""
    index = tl.arange(0, WARPS * ROWS * 128)
    group = step * WARPS + index // (ROWS * 128)
    columns, inside = group * 128 + index % 128, (group < GROUPS) | ((step + 1) * WARPS <= GROUPS)
    inputs = tl.load(x + index // 128 % ROWS * ((rows - 1) * GROUPS * 128) + columns, inside, other=0.0)
    return inputs if gains is None else inputs * tl.load(gains + columns, inside, other=0.0)


@triton.jit
def _multiply(totals, weights, inputs, WARPS: tl.constexpr):
    packed = tl.reshape(weights[0], (OUTPUTS * WARPS * 4, 8))
    step, offset = triton_int4.step_and_offset(weights[1][:, None])
    inputs = tl.reshape(tl.permute(tl.reshape(inputs, (WARPS, 8, 4, 4, 2)), (0, 3, 2, 4, 1)), (WARPS, 32, 8))
    sums = ()
    for index in tl.static_range(4):
        widened = triton_int4.sixteen_plus_nibble(packed, index) * step + offset
        widened = tl.permute(tl.reshape(widened, (2, WARPS, 8, 4, 4, 2)), (1, 0, 2, 4, 3, 5))
        sums += (tl.dot(tl.reshape(widened, (WARPS, OUTPUTS, 32)), inputs, totals[index]),)
    return sums


@triton.jit(do_not_specialize=["rows"])
def few_kernel(
    x, words, affine, out, squares, rows,
    STRIDE: tl.constexpr, GROUPS: tl.constexpr, SUMS: tl.constexpr,
    EARLY: tl.constexpr, WARPS: tl.constexpr, AHEAD: tl.constexpr,
    gains=None, factors=None, residual=None, summed=None, norm=None, rotation=None,
    APART: tl.constexpr = 8, TURNED: tl.constexpr = 0, EPSILON: tl.constexpr = 0.0,
):  # fmt: skip
    """Its outputs are two runs of 8, `APART`: gates and their values, or both halves of a head, or neighbours.

    `gains` are its own matrix's, if `x` still lacks them, and `factors` are the next matrix's.
    """
    STEPS: tl.constexpr = (GROUPS + WARPS - 1) // WARPS
    start = tl.program_id(0) * 8 // APART * APART + tl.program_id(0) * 8
    if EARLY:
        gdc_launch_dependents()
    weights = ()
    for step in tl.static_range(min(AHEAD, STEPS)):
        weights += (_weights(words, affine, step, start, APART, STRIDE, GROUPS, WARPS),)
    row, run = tl.arange(0, ROWS)[:, None], start + tl.arange(0, 8)[None, :]
    both, live = start + tl.arange(0, OUTPUTS)[None, :], row < rows
    if residual is not None:
        factor = tl.load(norm + both) * tl.load(factors + both)
    elif rotation is None:
        factor = tl.load(factors + run)
    if EARLY:
        gdc_wait()  # nothing but weights may be touched before this

    # All is asked for at once, since each load waits behind the weights of every program that shares its SM.
    inputs = ()
    for step in tl.static_range(min(AHEAD, STEPS)):
        inputs += (_inputs(x, gains, rows, step, GROUPS, WARPS),)
    if residual is not None:
        before = tl.load(residual + row * STRIDE + both, live)
    else:
        sums = tl.arange(0, triton.next_power_of_2(SUMS))[None, :]
        powers = tl.load(squares + row * SUMS + sums, live & (sums < SUMS), other=0.0)
    if rotation is not None:
        rotation += row * (4 * APART) + run % APART
        cosine, sine = tl.load(rotation, live), tl.load(rotation + 3 * APART, live)
    tl.debug_barrier()
    if rows == 0:  # never, but without a barrier and a branch the assembler puts those loads off
        return

    zeros = tl.zeros((WARPS, OUTPUTS, 8), tl.float32)
    totals = zeros, zeros, zeros, zeros
    for step in tl.static_range(STEPS):
        totals = _multiply(totals, weights[step], inputs[step], WARPS)
        if step + AHEAD < STEPS:
            weights += (_weights(words, affine, step + AHEAD, start, APART, STRIDE, GROUPS, WARPS),)
            inputs += (_inputs(x, gains, rows, step + AHEAD, GROUPS, WARPS),)
    total = totals[0]
    for index in tl.static_range(1, 4):
        total = tl.where(tl.arange(0, 8)[None, None, :] % 4 == index, totals[index], total)
    result = tl.trans(tl.sum(tl.sum(tl.reshape(total, (WARPS, OUTPUTS, ROWS, 4)), 3), 0))

    if residual is not None:
        result += before
        tl.store(summed + row * STRIDE + both, result, live)
        tl.store(out + row * STRIDE + both, tl.clamp(result * factor, -LARGEST, LARGEST), live)
        tl.store(squares + row * SUMS + tl.program_id(0), tl.sum(result * result, 1)[:, None], live)
    else:
        result *= tl.rsqrt(tl.sum(powers, 1)[:, None] / (GROUPS * 128) + EPSILON)
        first, second = tl.split(tl.permute(tl.reshape(result, (ROWS, 2, 8)), (0, 2, 1)))
        if rotation is None:
            tl.store(out + row * APART + run, first * tl.sigmoid(first) * second * factor, live)
        else:
            out += row * STRIDE + run
            tl.store(out, tl.where(run < TURNED, first * cosine - second * sine, first), live)
            tl.store(out + APART, tl.where(run < TURNED, second * cosine + first * sine, second), live)


def product(x: Tensor, matrix: Int4, out: Tensor, squares: Tensor, early: bool, **ending: Any) -> Tensor:
    groups, stride, _ = matrix.words.shape
    few_kernel[(stride // BLOCK_OUTPUTS,)](
        x, matrix.words, matrix.affine.view(torch.int32), out, squares, len(x), stride, groups, squares.shape[1],
        early, **TILING, **ending, launch_pdl=early, enable_fp_fusion=True,
    )  # fmt: skip
    return out
