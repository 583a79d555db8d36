"""How many frames each phoneme lasts: noise run backwards through spline flows, given the hidden states."""

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime


class SeparableLayer:
    def __init__(self, weights: Weights, dilation: int, kernels: Kernels) -> None:
        self.taps, self.bias, self.dilation = weights["taps"], weights["bias"], dilation
        self.mix = weights.linear("mix")
        self.taps_norm, self.mix_norm = weights.norm("taps_norm"), weights.norm("mix_norm")
        self._kernels = kernels

    def __call__(self, x: Tensor, mask: Tensor) -> Tensor:
        y = self._kernels.mingle(x, self.taps, self.bias, self.dilation, mask, self.taps_norm)
        return self._kernels.add_normed(x, self._kernels.dense(y, self.mix), self.mix_norm)


class SeparableStack:
    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        self.layers = [SeparableLayer(layer, 3**index, kernels) for index, layer in enumerate(weights.each("stack"))]

    def __call__(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask)
        return x


class Spline:
    """A coupling layer over two channels: `kept` chooses a monotonic curve, which `changed` goes back through."""

    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        self.enter_weight, self.enter_bias = weights["enter.weight"].T, weights["enter.bias"]
        self.stack = SeparableStack(weights, kernels)
        self.knots = weights.linear("knots")
        self._kernels = kernels

    def __call__(self, kept: Tensor, changed: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        hidden = self.stack(torch.addcmul(context + self.enter_bias, kept, self.enter_weight), mask)
        return self._kernels.invert_spline(changed, self._kernels.dense(hidden, self.knots), hidden.shape[1] ** -0.5)


class DurationPredictor:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        kernels = Kernels.of(runtime)
        self.enter, self.leave = weights.linear("enter"), weights.linear("leave")
        self.speakers = weights["speakers"]
        self.stack = SeparableStack(weights, kernels)
        self.splines = [Spline(spline, kernels) for spline in weights.each("splines")]
        self.shift, self.scale = weights["shift"], weights["scale"]
        self.reach = self.stack.layers[-1].dilation
        """The furthest that one layer looks, and so the gap that keeps packed sentences apart."""
        self._dense = kernels.dense

    def __call__(self, hidden: Tensor, speakers: Tensor, noise: tuple[Tensor, Tensor], mask: Tensor) -> Tensor:
        """Unrounded frames for each token, from two channels of noise, each [tokens, 1]."""
        entered = self._dense(hidden, self.enter, addend=self.speakers[speakers])
        context = self._dense(self.stack(entered, mask), self.leave)
        first, second = noise
        for spline in self.splines:
            first, second = second, spline(second, first, context, mask)
        return ((second[:, 0] - self.shift) * self.scale).exp()
