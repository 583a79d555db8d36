"""Convolution in float32 with a half to a quarter of the multiplications (Winograd, 1980; Lavin and Gray, 2016).

A tile's correlation with the taps is a product of polynomials, so both are evaluated at a few points, multiplied there,
and interpolated. Each of the three steps is a matrix product, and only the middle one mixes channels.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, activated

BLOCK_VALUES = 2**20  # a block of tiles goes through all three steps while it is in the cache

Mixer = Callable[[Tensor], Callable[[Tensor], Tensor]]
"""From weights [products, outputs, inputs], makes the middle step, which takes [tiles, products, inputs]."""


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
    def __init__(self, conv: Conv, mixer: Mixer) -> None:
        self._conv = conv
        self._of_inputs, of_taps, self._to_outputs = _transforms(conv.weight.shape[1])
        weight = torch.tensordot(of_taps, conv.weight.transpose(0, 1), 1)
        self._mix = mixer(weight)
        self._block_values = max(BLOCK_VALUES, 2 * weight.numel())  # each block reads all of the weights

    def __call__(self, x: Tensor, slope: float) -> Tensor:
        """`conv(leaky_relu(x, slope))`."""
        conv, (tile, products), span = self._conv, self._to_outputs.shape, self._of_inputs.shape[1]
        # Positions that are `dilation` apart make a strand, along which the convolution is an undilated one.
        strands, outputs = conv.dilation, len(conv.weight)
        y = x.new_empty(-(-len(x) // (tile * strands)), tile, strands, outputs)
        start = 0
        for block in y.chunk(-(-y.numel() * products // (tile * self._block_values))):
            end = start + len(block) * tile * strands
            rows = activated(_padded_slice(x, start - conv.reach, end + conv.reach), slope)
            tiles = rows.reshape(-1, strands, x.shape[1]).unfold(0, span, tile).mT.flatten(0, 1)
            at_points = self._mix(self._of_inputs.expand(len(tiles), -1, -1).bmm(tiles))
            if conv.bias is not None:
                at_points[:, 0] += conv.bias  # every output takes the first product once
            made = self._to_outputs.expand(len(tiles), -1, -1).bmm(at_points)
            block.copy_(made.view(-1, strands, tile, outputs).transpose(1, 2))
            start = end
        return y.view(-1, outputs)[: len(x)]


def batched_product(weight: Tensor) -> Callable[[Tensor], Tensor]:
    weight = weight.mT.contiguous()
    return lambda x: x.transpose(0, 1).bmm(weight).transpose(0, 1)


def grouped_convolution(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """The same through oneDNN. Its weights are not packed ahead, since their best layout varies with the tiles."""
    products, filters = len(weight), weight.flatten(0, 1)[..., None, None]

    def mix(x: Tensor) -> Tensor:
        image = x.view(1, 1, len(x), -1).permute(0, 3, 1, 2)
        y = torch.mkldnn_convolution(image, filters, None, (0, 0), (1, 1), (1, 1), products)
        return y.permute(0, 2, 3, 1).reshape(len(x), products, -1)

    return mix


def _padded_slice(x: Tensor, start: int, end: int) -> Tensor:
    before, after = max(-start, 0), max(end - len(x), 0)
    rows = x[start + before : end]
    return functional.pad(rows, (0, 0, before, after)) if before or after else rows
