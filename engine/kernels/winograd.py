"""Convolution in float32 with a half to a quarter of the multiplications (Winograd, 1980; Lavin and Gray, 2016).

A tile's correlation with the taps is a product of polynomials, so both are evaluated at a few points, multiplied there,
and interpolated. Each of the three steps is a matrix product, and only the middle one mixes channels.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, activated

BLOCK_VALUES = 2**20  # a block of tiles goes through all three steps while it is in the cache


class Points(NamedTuple):
    """Real points cost one product each. A conjugate pair on the unit circle costs three, but loses no precision."""

    real: tuple[float, ...]
    pairs: int = 0

    @classmethod
    def for_taps(cls, taps: int) -> "Points":
        if taps <= 5:  # more real points than these would amplify rounding
            return cls((1, -1, 0, math.inf, 2, -2, 0.5, -0.5))
        return cls((1, -1, 0, math.inf), pairs=taps - 1)

    def evaluation(self, terms: int) -> Tensor:
        """[products, terms]. The first row is all ones."""
        powers = torch.arange(terms, dtype=torch.float64)
        rows = [(powers == terms - 1).double() if point == math.inf else point**powers for point in self.real]
        for pair in range(1, self.pairs + 1):
            rows += [torch.cos(math.pi * (powers * pair / (self.pairs + 1) + third / 3)) for third in range(3)]
        return functional.normalize(torch.stack(rows), math.inf)


@cache
def _transforms(taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Of a tile's inputs [products, span], of the taps [products, taps], and to its outputs [tile, products]."""
    points = Points.for_taps(taps)
    span = len(points.real) + 2 * points.pairs
    tile = span - taps + 1
    of_outputs, of_taps = points.evaluation(tile), points.evaluation(taps)
    # The inputs' transform is the one under which output i and tap j meet input i + j, and no other.
    meetings = (of_outputs[:, :, None] * of_taps[:, None]).flatten(1).T
    wanted = functional.one_hot(torch.arange(span).unfold(0, taps, 1).flatten()).double()
    of_inputs = torch.linalg.pinv(meetings) @ wanted
    return of_inputs.float(), of_taps.float(), of_outputs.T.float().contiguous()


class Winograd:
    def __init__(self, conv: Conv) -> None:
        self._conv = conv
        self._of_inputs, of_taps, self._to_outputs = _transforms(conv.weight.shape[1])
        self._weight = torch.tensordot(of_taps, conv.weight.permute(1, 2, 0), 1)  # [products, inputs, outputs]

    def __call__(self, x: Tensor, slope: float) -> Tensor:
        """`conv(leaky_relu(x, slope))`."""
        (products, inputs, outputs), conv = self._weight.shape, self._conv
        tile, span = len(self._to_outputs), self._of_inputs.shape[1]
        # With `dilation` positions side by side as one row, the convolution is an undilated one.
        tile_positions = tile * conv.dilation
        y = x.new_empty(-(-len(x) // tile_positions), tile, conv.dilation * outputs)
        blocks = -(-y.numel() * products // (tile * BLOCK_VALUES))
        start = 0
        for block in y.chunk(blocks):
            end = start + len(block) * tile_positions
            rows = _padded_slice(x, start - conv.reach, end + conv.reach)
            tiles = activated(rows, slope).reshape(-1, conv.dilation * inputs).unfold(0, span, tile).permute(2, 0, 1)
            at_points = (self._of_inputs @ tiles.reshape(span, -1)).view(products, -1, inputs).bmm(self._weight)
            if conv.bias is not None:
                at_points[0] += conv.bias  # every output takes the first product once
            by_tile = at_points.view(products, len(block), -1).transpose(0, 1)
            torch.bmm(self._to_outputs.expand(len(block), -1, -1), by_tile, out=block)
            start = end
        return y.view(-1, outputs)[: len(x)]


def _padded_slice(x: Tensor, start: int, end: int) -> Tensor:
    before, after = max(-start, 0), max(end - len(x), 0)
    rows = x[start + before : end]
    return functional.pad(rows, (0, 0, before, after)) if before or after else rows
