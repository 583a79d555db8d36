"""How many frames each phoneme lasts: noise run backwards through spline flows, given the hidden states."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime

SPLINE_BOUND = 5.0  # outside it a spline is the identity
SPLINE_MINIMUM = 1e-3  # of a bin's width and height, and of a slope


class SeparableLayer:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.taps, self.bias = weights["taps"], weights["bias"]
        self.mix = weights.linear("mix")
        self.taps_norm, self.mix_norm = weights.norm("taps_norm"), weights.norm("mix_norm")
        self.run = runtime.compile(self._run)

    def _run(self, x: Tensor, neighbours: Tensor, mask: Tensor) -> Tensor:
        """`neighbours` is [tokens, 3]. As an input rather than a dilation, it lets all layers share compiled code."""
        y = ((x * mask)[neighbours] * self.taps).sum(1) + self.bias
        return x + functional.gelu(self.mix_norm(self.mix(functional.gelu(self.taps_norm(y)))))


class SeparableStack:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.layers = [SeparableLayer(layer, runtime) for layer in weights.each("stack")]

    def __call__(self, x: Tensor, neighbours: Tensor, mask: Tensor) -> Tensor:
        for layer, own_neighbours in zip(self.layers, neighbours, strict=True):
            x = layer.run(x, own_neighbours, mask)
        return x


class Spline:
    """A coupling layer over two channels: `kept` chooses a monotonic curve, which `changed` goes back through."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.enter_weight, self.enter_bias = weights["enter.weight"].T, weights["enter.bias"]
        self.stack = SeparableStack(weights, runtime)
        self.knots = weights.linear("knots")
        self.invert = runtime.compile(self._invert)

    def __call__(self, kept: Tensor, changed: Tensor, context: Tensor, neighbours: Tensor, mask: Tensor) -> Tensor:
        hidden = torch.addcmul(context + self.enter_bias, kept, self.enter_weight)
        return self.invert(changed, self.stack(hidden, neighbours, mask))

    def _invert(self, y: Tensor, hidden: Tensor) -> Tensor:
        """The inverse of a rational-quadratic spline (Durkan et al., 2019, equations 6 to 8). `y` is [tokens, 1]."""
        knots = self.knots(hidden)
        bins = (knots.shape[1] + 1) // 3
        widths, heights = (_bin_sizes(logits / math.sqrt(hidden.shape[1])) for logits in knots.split(bins, 1)[:2])
        slopes = functional.pad(functional.softplus(knots[:, 2 * bins :]) + SPLINE_MINIMUM, (1, 1), value=1.0)

        inside = y.clamp(-SPLINE_BOUND, SPLINE_BOUND) + SPLINE_BOUND
        below = heights.cumsum(1) <= inside
        index = below.sum(1, keepdim=True).clamp(max=bins - 1)
        earlier = torch.arange(bins, device=y.device) < index
        left, bottom = (widths * earlier).sum(1, keepdim=True), (heights * earlier).sum(1, keepdim=True)
        width, height = widths.gather(1, index), heights.gather(1, index)
        left_slope, right_slope = slopes.gather(1, index), slopes.gather(1, index + 1)

        rise, mean_slope = inside - bottom, height / width
        bend = rise * (left_slope + right_slope - 2 * mean_slope)
        a, b, c = height * (mean_slope - left_slope) + bend, height * left_slope - bend, -mean_slope * rise
        fraction = 2 * c / (-b - (b * b - 4 * a * c).clamp(min=0).sqrt())
        return torch.where(y.abs() <= SPLINE_BOUND, left + fraction * width - SPLINE_BOUND, y)


def _bin_sizes(logits: Tensor) -> Tensor:
    return 2 * SPLINE_BOUND * (SPLINE_MINIMUM + (1 - SPLINE_MINIMUM * logits.shape[1]) * logits.softmax(1))


class DurationPredictor:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.enter, self.leave = weights.linear("enter"), weights.linear("leave")
        self.speakers = weights["speakers"]
        self.stack = SeparableStack(weights, runtime)
        self.splines = [Spline(spline, runtime) for spline in weights.each("splines")]
        self.shift, self.scale = weights["shift"], weights["scale"]
        dilations = 3 ** torch.arange(len(self.stack.layers))
        self.offsets = torch.outer(dilations, torch.tensor([-1, 0, 1])).to(runtime.device)
        self.reach = int(dilations[-1])
        """The furthest that one layer looks, and so the gap that keeps packed sentences apart."""

    def __call__(self, hidden: Tensor, speakers: Tensor, noise: tuple[Tensor, Tensor], mask: Tensor) -> Tensor:
        """Unrounded frames for each token, from two channels of noise, each [tokens, 1]."""
        # Wrapping around is harmless: a batch ends in a gap, which then also pads its start.
        neighbours = (torch.arange(len(hidden), device=hidden.device)[:, None] + self.offsets[:, None]) % len(hidden)
        context = self.leave(self.stack(self.enter(hidden) + self.speakers[speakers], neighbours, mask))
        first, second = noise
        for spline in self.splines:
            first, second = second, spline(second, first, context, neighbours, mask)
        return ((second[:, 0] - self.shift) * self.scale).exp()
