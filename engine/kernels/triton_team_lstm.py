# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`recurrence` in one kernel, which reads the lengths from the device, so that one CUDA graph serves every mix.

No multiprocessor can hold a direction's weights, and reading them takes ten times as long as the rest of a step. So
a team of programs keeps a few units' weights each, and steps through several sentences at once. They meet in the
result: each waits there until the others have written the step before. A team's programs are neighbours in the grid,
and a card starts programs in order, so a launch has at most one team that waits for room. See `TEAM_MULTIPROCESSORS`.
"""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.triton_dense import exact_dot, halves
from evenvox.engine.kernels.triton_lstm import advance

UNWRITTEN = 2.0  # no state is beyond 1
PATIENCE = 2**23  # in looks, which is several seconds
TILING = {"SENTENCES": 16, "UNITS": 16, "num_warps": 4, "num_stages": 1}


@triton.jit
def _awaited(cells, wanted, UNWRITTEN: tl.constexpr, PATIENCE: tl.constexpr):
    values, looks = tl.load(cells, wanted, other=0.0, volatile=True), 0
    while (tl.max((values == UNWRITTEN).to(tl.int32)) > 0) & (looks < PATIENCE):
        values, looks = tl.load(cells, wanted, other=0.0, volatile=True), looks + 1
    tl.device_assert(looks < PATIENCE, "part of an LSTM never started")
    return values


@triton.jit(do_not_specialize=["slots", "directions"])
def recurrence_kernel(
    gates, weight, starts, ends, states, slots, directions,
    WIDTH: tl.constexpr, UNWRITTEN: tl.constexpr, PATIENCE: tl.constexpr, SENTENCES: tl.constexpr, UNITS: tl.constexpr,
):  # fmt: skip
    team, first_unit = tl.program_id(0) // (WIDTH // UNITS), tl.program_id(0) % (WIDTH // UNITS) * UNITS
    slot, direction = team // directions * SENTENCES + tl.arange(0, SENTENCES)[:, None], team % directions
    start = tl.load(starts + slot, slot < slots, other=0).to(tl.int32)
    length = tl.load(ends + slot, slot < slots, other=0).to(tl.int32) - start
    steps = tl.max(length)
    if steps == 0:
        return
    stride = (1 - direction % 2 * 2) * directions
    first = tl.where(stride > 0, start, start + length - 1) * directions + direction
    inputs, columns = tl.arange(0, WIDTH), 4 * first_unit + tl.arange(0, 4 * UNITS)[None, :]
    weights = halves(tl.load(weight + (direction * WIDTH + inputs[:, None]) * 4 * WIDTH + columns))

    cell = tl.zeros((SENTENCES, UNITS), tl.float32)
    for step in range(steps):
        here, running = first + step * stride, step < length
        given = tl.load(gates + here * 4 * WIDTH + columns, running, other=0.0)
        previous = states + (here - stride) * WIDTH + inputs[None, :]
        hidden = _awaited(previous, running & (step > 0), UNWRITTEN, PATIENCE)
        cell, state = advance(cell, tl.reshape(given + exact_dot(halves(hidden), weights), (SENTENCES, UNITS, 2, 2)))
        own = states + here * WIDTH + first_unit + tl.arange(0, UNITS)[None, :]
        tl.store(own, state, running)


def recurrence(gates: Tensor, weight: Tensor, spans: Spans) -> Tensor:
    (directions, width, _), slots = weight.shape, len(spans.starts)
    states = gates.new_full((len(gates), directions * width), UNWRITTEN)
    teams = triton.cdiv(slots, TILING["SENTENCES"]) * directions
    recurrence_kernel[(teams * width // TILING["UNITS"],)](
        gates, weight, spans.starts, spans.ends, states, slots, directions, width, UNWRITTEN, PATIENCE,
        debug=True, sanitize_overflow=False, **TILING,
    )  # fmt: skip
    return states
