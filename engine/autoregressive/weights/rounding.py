"""Rounding a matrix to four bits: to the nearest level, or so that its products with known inputs change least."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

GROUP = 128
TINY = 1e-6
LEAST_GAIN = 1 / 64  # so that float16 activations stay clear of underflow
DAMPING = 0.1  # of the inputs' mean power, since a few thousand tokens estimate their moments roughly
RANGES_TRIED = (1.0, 0.95, 0.9, 0.85, 0.8)


class Levels(NamedTuple):
    """The weights `((16 + level) * step + offset) * gain`."""

    levels: Tensor
    """[outputs, inputs], from 0 to 15."""
    step: Tensor
    """[outputs, groups] in float16, as `offset` is."""
    offset: Tensor
    gains: Tensor
    """[inputs]. A column of large weights would coarsen the step of its group, so its size moves to the activations."""


def nearest(weight: Tensor) -> Levels:
    gains = _gains(_column_sizes(weight))
    groups = _grouped(weight / gains)
    step, offset = _grid(*groups.aminmax(dim=2, keepdim=True))
    return Levels(_level(groups, step, offset).flatten(1)[:, : len(gains)], step[..., 0], offset[..., 0], gains)


def calibrated(weight: Tensor, inputs: Tensor) -> Levels:
    """For `inputs` [tokens, inputs]. Columns are rounded in turn, and those still to come make up for each error.

    That is the method of GPTQ (Frantar et al., 2022). Columns that carry most go first, and groups stay where they are.
    """
    moments = inputs.T @ inputs / len(inputs)
    gains = _gains((_column_sizes(weight) / (moments.diagonal() + TINY).sqrt()).sqrt())
    even, moments = weight / gains, moments * gains * gains[:, None]
    moments.diagonal().add_(DAMPING * moments.diagonal().mean() + TINY)
    step, offset = _best_grid(even, moments.diagonal())

    order = moments.diagonal().argsort(descending=True)
    # moments = U U', with U upper triangular. Its columns say how much of each earlier error a column takes up.
    upper = torch.linalg.cholesky(moments[order.flip(0)][:, order.flip(0)]).flip(0, 1)
    shares = (upper / upper.diagonal()).T.contiguous()
    wanted, steps = even.T[order], step.T.float()[order // GROUP]
    lowest = offset.T.float()[order // GROUP] + 16 * steps
    levels, errors = (wanted - lowest) / steps, wanted - lowest
    for first in range(0, len(order), GROUP):
        block = slice(first, first + GROUP)
        levels[block] += shares[block, :first] @ errors[:first] / steps[block]
        for at in range(first, min(first + GROUP, len(order))):
            level = levels[at].addcdiv_(shares[at, first:at] @ errors[first:at], steps[at]).round_().clamp_(0, 15)
            errors[at].addcmul_(level, steps[at], value=-1)
    return Levels(levels[order.argsort()].T, step, offset, gains)


def _column_sizes(weight: Tensor) -> Tensor:
    return functional.normalize(weight.float(), dim=1).abs().mean(0)


def _gains(sizes: Tensor) -> Tensor:
    return (sizes / sizes.max().clamp(min=TINY)).clamp(min=LEAST_GAIN)


def _grouped(rows: Tensor) -> Tensor:
    """[rows, groups, GROUP]. Repeating the last column leaves a short group's range as it is."""
    return functional.pad(rows, (0, -rows.shape[1] % GROUP), "replicate").reshape(len(rows), -1, GROUP)


def _grid(low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    step = ((high - low) / 15).clamp(min=TINY).half()
    return step, (low - 16 * step).half()


def _level(values: Tensor, step: Tensor, offset: Tensor) -> Tensor:
    return torch.round((values - offset) / step - 16).clamp_(0, 15)


def _best_grid(weight: Tensor, powers: Tensor) -> tuple[Tensor, Tensor]:
    """Clipping a group's extremes gives the rest a finer step. `powers` weigh each column's error."""
    groups = _grouped(weight)
    powers = functional.pad(powers, (0, -len(powers) % GROUP)).view(-1, GROUP)
    low, high = groups.aminmax(dim=2, keepdim=True)
    grids = [_grid(share * low, share * high) for share in RANGES_TRIED]
    errors = [
        ((_level(groups, step, offset).add_(16) * step + offset - groups).square_() * powers).sum(2, keepdim=True)
        for step, offset in grids
    ]
    best = torch.cat(errors, 2).argmin(2, keepdim=True)
    step, offset = (torch.cat(tried, 2).gather(2, best)[..., 0] for tried in zip(*grids, strict=True))
    return step, offset
