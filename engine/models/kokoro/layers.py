"""The layers that Kokoro's networks share. Everything is packed: [positions, channels], with gaps between sentences."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import Conv, shifted
from evenvox.engine.kernels.layers import Weights, aligned
from evenvox.engine.kernels.spans import Spans

PRODUCT_OUTPUTS = 128  # and a `product` its outputs in multiples of this


def product(kernels: Kernels, weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """A linear layer, or an undilated convolution."""
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return partial(kernels.multiply, conv=Conv(weight.view(len(weight), -1, weight.shape[-1]), bias))


class Styling(NamedTuple):
    """What a network's layers need to know about its sentences."""

    spans: Spans
    styles: Tensor
    """[slots, every norm's columns], from a `StyleBank`."""


class StyleBank:
    """Gathers the style projections of a network's norms, so that a batch needs one matrix product for them all."""

    def __init__(self) -> None:
        self._parts: list[Tensor] = []

    def add(self, weights: Weights) -> slice:
        """Returns the columns that will hold this norm's spread, then its mean."""
        weights = weights.as_type(torch.float32)
        halves = torch.cat([weights["fc.weight"], weights["fc.bias"][:, None]], 1).unflatten(0, (2, -1))
        halves[0, :, -1] += 1  # the spread was learnt as a difference from 1
        first = sum(map(len, self._parts))
        self._parts.append(aligned(halves, 1).flatten(0, 1))
        return slice(first, first + len(self._parts[-1]))

    def projection(self, kernels: Kernels) -> Callable[[Tensor], Tensor]:
        joined = aligned(torch.cat(self._parts), 0, PRODUCT_OUTPUTS)
        return product(kernels, joined[:, :-1].contiguous(), joined[:, -1].contiguous())


class StyledNorm:
    """An instance norm and the leaky ReLU after it."""

    def __init__(self, weights: Weights, bank: StyleBank, kernels: Kernels) -> None:
        self._columns, self._norm = bank.add(weights), kernels.norm

    def __call__(self, x: Tensor, styling: Styling) -> Tensor:
        return self._norm(x, styling.styles[:, self._columns], styling.spans)


class Lstms:
    """Bidirectional LSTMs with an input each, which take their steps side by side."""

    def __init__(self, each: list[Weights], kernels: Kernels) -> None:
        def by_unit(by_gate: Tensor) -> Tensor:
            return torch.stack(by_gate.chunk(4, 1), 2).flatten(1, 2)

        self._recur = kernels.recur
        self._recurrent = torch.cat([by_unit(lstm["recurrent"]) for lstm in each]).mT.contiguous()
        self._gates = [
            product(
                kernels, by_unit(lstm["input"]).flatten(0, 1), by_unit(lstm["bias"].view(2, 2, -1).sum(1)).flatten()
            )
            for lstm in each
        ]

    def __call__(self, spans: Spans, *inputs: Tensor) -> Tensor:
        gates = [project(x) for project, x in zip(self._gates, inputs, strict=True)]
        return self._recur(torch.cat(gates, 1) if len(gates) > 1 else gates[0], self._recurrent, spans)


class Block:
    """Two styled convolutions beside a shortcut, which may double the rate. Its input's channels are `aligned`."""

    def __init__(self, weights: Weights, bank: StyleBank, kernels: Kernels) -> None:
        self._norms = [StyledNorm(weights.under(name), bank, kernels) for name in ("norm1", "norm2")]
        self._first = product(kernels, aligned(weights["conv1.weight"]))  # the norm after it would remove its bias
        self._second = product(kernels, *weights.linear("conv2"))
        self._shortcut = product(kernels, aligned(weights["conv1x1.weight"])) if weights.has("conv1x1.weight") else None
        self._doubling = None
        if weights.has("pool.weight"):
            self._doubling = aligned(torch.cat([weights["pool.weight"][:, 0].T, weights["pool.bias"][None]]))

    def __call__(self, x: Tensor, styling: Styling) -> Tensor:
        """What lies between sentences, in `x` and in the result, means nothing."""
        y = self._norms[0](x, styling)
        if self._doubling is not None:  # a transposed convolution of each channel by itself
            following, even, odd, bias = self._doubling
            y = torch.stack([y * even, y * odd + shifted(y, 1) * following], 1) + bias
            y = (y * styling.spans.mask()[:, None, None]).flatten(0, 1)
        y = self._second(self._norms[1](self._first(y), styling))
        shortcut = x if self._shortcut is None else self._shortcut(x)
        return (y.view(len(x), -1, y.shape[1]) + shortcut[:, None]).flatten(0, 1) * math.sqrt(0.5)
