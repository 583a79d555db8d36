"""The vocoder's layers, over packed pieces of streams: each maps [rows, channels] to as many rows, a little later.

Wide matrix products run in half precision. Residual sums, norms, and the spectrum with its phases are float32.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.history import Filter, History
from evenvox.engine.kernels.layers import LayerNorm, Linear, Weights, aligned
from evenvox.engine.models.chattts.layout import FFT_SIZE
from evenvox.engine.runtime import Runtime, internals

HOP = 256
NORM_EPSILON = 1e-6
ALIGNMENT = 8  # of the widths that tensor cores take at full speed


class Chain:
    """Gives each layer its history, in the order in which they run, and adds up their delays."""

    def __init__(self, slots: int, runtime: Runtime) -> None:
        self.slots, self.runtime = slots, runtime
        self.delay = 0
        """The frames by which the last layer's output trails the first one's input."""
        self.kernels = Kernels.of(runtime)

    def extend(self, channels: int, taps: int, dilation: int) -> History:
        span, device = (taps - 1) * dilation, self.runtime.device
        rings = torch.zeros(self.slots * span + 1, channels, dtype=self.runtime.half, device=device)
        delay = torch.tensor([self.delay], dtype=torch.int32, device=device)
        self.delay += taps // 2 * dilation
        return History(rings, span, dilation, delay)


class Layer(ABC):
    """A layer that reads neighbouring frames."""

    def __init__(self, chain: Chain, channels: int, taps: int, dilation: int = 1) -> None:
        self.history = chain.extend(channels, taps, dilation)
        self._kernels = chain.kernels

    def __call__(self, x: Tensor, timeline: Tensor) -> Tensor:
        y = self._forward(x, timeline)
        self._kernels.remember(self.history, x, timeline)
        return y

    @abstractmethod
    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor: ...


class Convolution(Layer):
    """One matrix product over all taps, then `finish`. `weight` is [outputs, inputs, taps]."""

    def __init__(
        self, chain: Chain, weight: Tensor, bias: Tensor | None, finish: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        weight = aligned(aligned(weight, 0, ALIGNMENT), 1, ALIGNMENT)
        half, (_, inputs, taps) = chain.runtime.half, weight.shape
        super().__init__(chain, inputs, taps)
        self.mix = Linear(
            weight.transpose(1, 2).flatten(1).to(half), None if bias is None else aligned(bias, 0, ALIGNMENT).to(half)
        )
        self.finish = finish

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        y = self.mix(self._kernels.spread(self.history, x, timeline)).float()
        return self.finish(y) if self.finish is not None else y


class ConvNext(Layer):
    def __init__(self, chain: Chain, weights: Weights, scale: Tensor, dilation: int) -> None:
        half, taps = chain.runtime.half, weights["dwconv.weight"][:, 0].T.contiguous()
        super().__init__(chain, taps.shape[1], len(taps), dilation)
        self.filter = Filter(taps, weights["dwconv.bias"], layer_norm(weights, "norm"), scale * weights["pwconv2.bias"])
        self.widen = weights.as_type(half).linear("pwconv1")
        self.narrow = (scale[:, None] * weights["pwconv2.weight"]).to(half)

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        normed, residual = self._kernels.filtered(self.history, x, timeline, self.filter)
        return add_product(residual, internals.linear_gelu(normed, *self.widen), self.narrow)


class Grains:
    """Each frame's spectrum, as `FFT_SIZE` windowed samples."""

    def __init__(self, norm: LayerNorm, weights: Weights, runtime: Runtime) -> None:
        def by_halves(rows: Tensor) -> Tensor:
            return aligned(rows.unflatten(0, (2, -1)), 1, ALIGNMENT).flatten(0, 1)

        self.norm = norm
        self.weight, self.bias = by_halves(weights["weight"]).to(runtime.half), by_halves(weights["bias"])
        # The inverse FFT as a matrix, which unlike cuFFT needs no plan for each bucket.
        bins = torch.eye(FFT_SIZE // 2 + 1, dtype=torch.complex128)
        waves = torch.fft.irfft(torch.cat([bins, 1j * bins])) * torch.hann_window(FFT_SIZE)
        self.waves = by_halves(waves).to(runtime.device, runtime.half)
        self._rectangular = Kernels.of(runtime).rectangular

    def synthesize(self, x: Tensor) -> Tensor:
        polar = add_product(self.bias.repeat(len(x), 1), self.norm(x).to(self.weight.dtype), self.weight)
        return torch.mm(self._rectangular(polar, self.waves.dtype), self.waves)


class OverlapAdd(Layer):
    """Grains to 16-bit samples, [rows, HOP]: those from the centre of one frame to the centre of the next."""

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, FFT_SIZE, FFT_SIZE // HOP)
        self.window_power = torch.hann_window(FFT_SIZE, device=chain.runtime.device).square().view(-1, HOP)

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        return self._kernels.overlap_add(self.history, x, timeline, self.window_power)


def add_product(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """In place, and without rounding the product to the type of its factors."""
    if x.dtype is total.dtype:
        return total.addmm_(x, weight.T)
    return torch.addmm(total, x, weight.T, out_dtype=total.dtype, out=total)


def layer_norm(weights: Weights, name: str) -> LayerNorm:
    return weights.norm(name)._replace(epsilon=NORM_EPSILON)
