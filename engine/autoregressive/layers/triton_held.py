# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call, assignment"
"""The inner part of a product for a few rows, whose time is a chain of waits for memory.

A program asks for its weights at once, straight into the registers that the tensor cores read. A card that can (sm_90
and later) starts it `EARLY`, and they arrive while the kernel before it still runs. Its warps divide the inputs, and
add up in a fixed order.
"""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.kernels.triton_native import NATIVE


@triton.jit
def keep_loads_together(count):
    """Ends a basic block. The assembler would save registers by waiting for some loads before it starts the others."""
    if NATIVE:
        tl.inline_asm_elementwise(
            "{.reg .pred never; setp.lt.s32 never, $1, 0; @never trap;}", "=r,r", [count], tl.int32, False, 1
        )


@triton.jit
def summed(x):
    """[n, parts] to [n]. It crosses between warps once, where `tl.sum` would do so twice and shuffle as well."""
    if x.shape[1] == 1:
        return tl.reshape(x, (x.shape[0],))
    else:  # noqa: RET505
        even, odd = tl.split(tl.reshape(x, (x.shape[0], x.shape[1] // 2, 2)))
        return summed(even + odd)


@triton.jit
def across_warps(sums):
    """[warps, lines, rows] to [rows, lines]."""
    flat = tl.reshape(tl.permute(sums, (2, 1, 0)), (sums.shape[2] * sums.shape[1], sums.shape[0]))
    return tl.reshape(summed(flat), (sums.shape[2], sums.shape[1]))


@triton.jit
def _step(
    start, lines, LINES: tl.constexpr, INPUTS: tl.constexpr, APART: tl.constexpr, WARPS: tl.constexpr,
    EVICTION: tl.constexpr,
):  # fmt: skip
    """[warps, lines, 32] of a matrix. With `APART`, every other eight lines come from that much further down.

    A sum may be taken in any order. In this one, the 16 bytes that a thread loads are just what it must hold for the
    tensor core, so nothing passes through shared memory.
    """
    index = tl.arange(0, LINES * WARPS * 32)
    line = index // (256 * WARPS) * 8 + index // 32 % 8
    source = line // 16 * 8 + line % 8 + line // 8 % 2 * APART if APART else line
    places = tl.max_contiguous(tl.multiple_of(source * INPUTS + index // 256 % WARPS * 32 + index % 32, 8), 8)
    flat = tl.load(start + places, line < lines, other=0.0, eviction_policy=EVICTION)
    by_thread = tl.reshape(flat, (LINES // 8, WARPS, 8, 4, 4, 2))
    return tl.reshape(tl.permute(by_thread, (1, 0, 2, 4, 3, 5)), (WARPS, LINES, 32))


@triton.jit
def product(
    weight, x, rows, also, is_there,
    LINES: tl.constexpr, INPUTS: tl.constexpr, APART: tl.constexpr, ROWS: tl.constexpr, WARPS: tl.constexpr,
    HELD: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    """[warps, lines, rows], and what `also` points to, which is fetched in the same wait as `x`."""
    STEP: tl.constexpr = 32 * WARPS
    STEPS: tl.constexpr = INPUTS // STEP
    PADDED: tl.constexpr = triton.next_power_of_2(LINES)
    weights = ()
    for step in tl.static_range(min(HELD, STEPS)):
        weights += (_step(weight + step * STEP, LINES, PADDED, INPUTS, APART, WARPS, "evict_first"),)
    if EARLY:
        gdc_wait()  # nothing but weights may be touched before this
        gdc_launch_dependents()  # no sooner: while programs queue for room, less urgent streams get none
    fetched = tl.load(also, is_there, other=0.0)
    total = tl.zeros((WARPS, PADDED, ROWS), tl.float32)
    other = total  # two sums in turn, since each product waits for the one before it
    for first in tl.static_range(0, STEPS, HELD):
        inputs = ()
        for step in tl.static_range(first, min(first + HELD, STEPS)):
            inputs += (_step(x + step * STEP, rows, ROWS, INPUTS, 0, WARPS, ""),)
        keep_loads_together(rows)
        for step in tl.static_range(first, min(first + HELD, STEPS)):
            total = tl.dot(weights[step], tl.permute(inputs[step - first], (0, 2, 1)), total)
            if PADDED * ROWS <= 256:
                total, other = other, total
            if step + HELD < STEPS:
                weights += (_step(weight + (step + HELD) * STEP, LINES, PADDED, INPUTS, APART, WARPS, "evict_first"),)
    return total + other, fetched
