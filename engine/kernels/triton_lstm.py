# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`recurrence` in one kernel, with a program for each sentence and direction, for cards that cannot run teams.

A program reads its own length from the device, so one CUDA graph serves every mix of sentences. A step lasts as long
as one multiprocessor takes to read the weights from the L2 cache; the others stay free for other lanes.
"""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.triton_native import tanh

# Half of a multiprocessor's registers, so that a program can start beside another lane's.
TILING = {"BLOCK_INPUTS": 2, "UNROLL": 16, "num_warps": 16, "num_stages": 1, "maxnreg": 64}


@triton.jit
def advance(cell, gates):
    """The next cell and hidden state. `gates` has two more dimensions than `cell`, of 2 each."""
    even, odd = tl.split(gates)
    admit, keep = tl.split(even)
    emit, candidate = tl.split(odd)
    cell = tl.sigmoid(keep) * cell + tl.sigmoid(admit) * tanh(candidate)
    return cell, tl.sigmoid(emit) * tanh(cell)


@triton.jit(do_not_specialize=["directions"])
def recurrence_kernel(
    gates, weight, starts, ends, states, directions,
    WIDTH: tl.constexpr, BLOCK_INPUTS: tl.constexpr, UNROLL: tl.constexpr,
):  # fmt: skip
    slot, direction = tl.program_id(0) // directions, tl.program_id(0) % directions
    start, end = tl.load(starts + slot).to(tl.int32), tl.load(ends + slot).to(tl.int32)
    stride = (1 - direction % 2 * 2) * directions
    here = tl.where(stride > 0, start, end - 1) * directions + direction
    inputs, columns = tl.arange(0, BLOCK_INPUTS)[:, None], tl.arange(0, 4 * WIDTH)
    tile = weight + (direction * WIDTH + inputs) * 4 * WIDTH + columns[None, :]

    cell = tl.zeros((WIDTH,), tl.float32)
    for step in range(end - start):
        given = tl.load(gates + here * 4 * WIDTH + columns)
        previous = states + (here - stride) * WIDTH + inputs
        # Each thread sums its own products, and the threads meet once a step.
        products = tl.zeros((BLOCK_INPUTS, 4 * WIDTH), tl.float32)
        for first in range(0, tl.where(step > 0, WIDTH, 0), UNROLL * BLOCK_INPUTS):
            hidden, weights = previous + first, tile + first * 4 * WIDTH
            for offset in tl.static_range(0, UNROLL * BLOCK_INPUTS, BLOCK_INPUTS):
                products += tl.load(hidden + offset) * tl.load(weights + offset * 4 * WIDTH)
        cell, state = advance(cell, tl.reshape(given + tl.sum(products, 0), (WIDTH, 2, 2)))
        tl.store(states + here * WIDTH + tl.arange(0, WIDTH), state)
        tl.debug_barrier()  # in the next step, every thread reads what the others have stored
        here += stride


def recurrence(gates: Tensor, weight: Tensor, spans: Spans) -> Tensor:
    directions, width, _ = weight.shape
    states = gates.new_zeros(len(gates), directions * width)
    recurrence_kernel[(len(spans.starts) * directions,)](
        gates, weight, spans.starts, spans.ends, states, directions, WIDTH=width, **TILING
    )
    return states
