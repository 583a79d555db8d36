"""The recurrent half of bidirectional LSTMs, over packed sentences."""

from collections.abc import Callable

import torch
from torch import Tensor

from evenvox.engine.kernels.spans import Spans

Recurrence = Callable[[Tensor, Tensor, Spans], Tensor]


def recurrence(gates: Tensor, weight: Tensor, spans: Spans) -> Tensor:
    """Hidden states [positions, directions * width], meaningless outside sentences. Odd directions run backwards.

    `gates` [positions, directions * 4 * width] is the inputs' share, and `weight` is [directions, width, 4 * width].
    A unit's four gates are adjacent: input, output, forget, candidate.
    This twin reads the lengths on the host, so a CUDA graph cannot hold it.
    """
    (directions, width, _), device = weight.shape, gates.device
    lengths, order = (spans.ends - spans.starts).sort(descending=True)
    steps = torch.arange(int(lengths[0]), device=device)[:, None, None]
    each = torch.arange(directions, device=device)[:, None]
    rows = torch.where(each % 2 == 0, spans.starts[order] + steps, spans.ends[order] - 1 - steps)

    gates = gates.view(len(gates), directions, -1)
    states = gates.new_zeros(len(gates), directions, width)
    hidden = cell = gates.new_zeros(directions, len(lengths), width)
    for step, running in enumerate((steps[:, 0] < lengths).sum(1).tolist()):
        here = rows[step, :, :running], each
        admit, emit, keep, candidate = gates[here].baddbmm(hidden[:, :running], weight).unflatten(2, (-1, 4)).unbind(3)
        cell = keep.sigmoid() * cell[:, :running] + admit.sigmoid() * candidate.tanh()
        states[here] = hidden = emit.sigmoid() * cell.tanh()
    return states.flatten(1)
