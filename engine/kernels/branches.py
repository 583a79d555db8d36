"""The residual branches of Kokoro's generator, in which each convolution follows a styled norm and a Snake."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels import conv, instance_norm
from evenvox.engine.kernels.conv import Conv, FusedConv
from evenvox.engine.kernels.spans import Spans


class Layer(NamedTuple):
    """The same step of parallel branches, which differ in their taps. Two layers make a residual unit."""

    columns: slice
    """Of the styles: each branch's spread, then its mean."""
    alphas: Tensor
    joined: Conv
    """With the branches' taps side by side, and a row of biases for each."""
    first_taps: Tensor
    """[branches + 1]"""
    convs: tuple[Conv, ...]

    @classmethod
    def of(cls, columns: slice, alphas: Tensor, weights: Sequence[Tensor], biases: Tensor, dilation: int) -> "Layer":
        joined, firsts = torch.cat(tuple(weights), 1), [0, *accumulate(weight.shape[1] for weight in weights)]
        convs = (Conv(joined[:, a:b], bias, dilation) for (a, b), bias in zip(pairwise(firsts), biases, strict=True))
        first_taps = torch.tensor(firsts, dtype=torch.int32, device=joined.device)
        return cls(columns, alphas, Conv(joined, biases, dilation), first_taps, tuple(convs))


class Branches(NamedTuple):
    source: Sequence[Layer]
    """Of one branch."""
    parallel: Sequence[Layer]
    lead: int
    slope: float


Refine = Callable[[Tensor, Tensor, Branches, Tensor, Spans], Tensor]


def refine(
    x: Tensor,
    source: Tensor,
    branches: Branches,
    styles: Tensor,
    spans: Spans,
    *,
    norm: Callable[..., Tensor] = instance_norm.styled_norm,
    convolve: FusedConv = conv.fused_conv,
) -> Tensor:
    """Adds the source's branch to `x`, and gives the sum of the parallel branches of that, after a leaky ReLU.

    What lies between sentences is ignored, and is zero in the result.
    """
    mask = spans.mask(len(x) // len(spans.owners), branches.lead)

    def through(layers: Sequence[Layer], branch: int, x: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        def step(layer: Layer, x: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
            style = styles[:, layer.columns].chunk(len(layer.convs), 1)[branch]
            return convolve(
                norm(x, style, spans, layer.alphas[branch], branches.lead), layer.convs[branch], 1, mask, addends
            )

        for first, second in zip(layers[::2], layers[1::2], strict=True):
            x = step(second, step(first, x, ()), (x, *addends) if second is layers[-1] else (x,))
        return x

    x = through(branches.source, 0, source, (x,))
    total = through(branches.parallel, 0, x, ())
    for branch in range(1, len(branches.parallel[0].convs)):
        total = through(branches.parallel, branch, x, (total,))
    return functional.leaky_relu_(total, branches.slope)
