"""The vocoder's layers, over packed pieces of streams: each maps [rows, channels] to as many rows, a little later.

Wide matrix products run in half precision. Residual sums, norms and everything after the last block are float32.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.history import History
from evenvox.engine.kernels.layers import LayerNorm, Linear, Weights
from evenvox.engine.kernels.pcm import to_pcm
from evenvox.engine.models.chattts.layout import FFT_SIZE
from evenvox.engine.runtime import Runtime

HOP = 256
MAX_MAGNITUDE = 100.0
NORM_EPSILON = 1e-6


class Chain:
    """Gives each layer its history, in the order in which they run, and adds up their delays."""

    def __init__(self, slots: int, runtime: Runtime) -> None:
        self.slots, self.runtime = slots, runtime
        self.delay = 0
        """The frames by which the last layer's output trails the first one's input."""
        self.remember = Kernels.of(runtime).remember

    def extend(self, channels: int, taps: int, dilation: int, dtype: torch.dtype) -> History:
        span, device = (taps - 1) * dilation, self.runtime.device
        rings = torch.zeros(self.slots * span + 1, channels, dtype=dtype, device=device)
        delay = torch.tensor([self.delay], dtype=torch.int32, device=device)
        self.delay += taps // 2 * dilation
        return History(rings, span, dilation, delay)


class Layer(ABC):
    """A layer that reads neighbouring frames."""

    def __init__(self, chain: Chain, channels: int, taps: int, dtype: torch.dtype, dilation: int = 1) -> None:
        self.history = chain.extend(channels, taps, dilation, dtype)
        self._remember = chain.remember
        self._compiled = chain.runtime.compile(self._forward)

    def __call__(self, x: Tensor, timeline: Tensor) -> Tensor:
        y = self._compiled(x, timeline)
        self._remember(self.history, x, timeline)  # not compiled: that might copy every slot to change a few
        return y

    @abstractmethod
    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor: ...


class Convolution(Layer):
    """One matrix product over all taps, then `finish`. `weight` is [outputs, inputs, taps]."""

    def __init__(
        self, chain: Chain, weight: Tensor, bias: Tensor | None, finish: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        half, (_, inputs, taps) = chain.runtime.half, weight.shape
        super().__init__(chain, inputs, taps, half)
        self.mix = Linear(weight.transpose(1, 2).flatten(1).to(half), None if bias is None else bias.to(half))
        self.finish = finish

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        y = self.mix(torch.cat(self.history.taps(x.to(self.mix.weight.dtype), timeline), 1)).float()
        return self.finish(y) if self.finish is not None else y


class ConvNext(Layer):
    def __init__(self, chain: Chain, weights: Weights, scale: Tensor, dilation: int) -> None:
        half = chain.runtime.half
        self.filters, self.bias = weights["dwconv.weight"][:, 0].T.contiguous(), weights["dwconv.bias"]
        taps, channels = self.filters.shape
        super().__init__(chain, channels, taps, half, dilation)
        self.norm, self.scale = layer_norm(weights, "norm"), scale
        self.widen, self.narrow = weights.as_type(half).linear("pwconv1"), weights.as_type(half).linear("pwconv2")

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        taps = self.history.taps(x, timeline)
        # Spelled out tap by tap, so that gathering, filtering and the norm compile to one kernel.
        filtered = sum((tap * self.filters[number] for number, tap in enumerate(taps)), self.bias)
        wide = self.widen(self.norm(filtered).to(self.widen.weight.dtype))
        return taps[len(taps) // 2] + self.scale * self.narrow(functional.gelu(wide))


class Grains:
    """Each frame's spectrum, as `FFT_SIZE` windowed samples."""

    def __init__(self, norm: LayerNorm, spectrum: Linear, runtime: Runtime) -> None:
        self.norm, self.spectrum = norm, spectrum
        # The inverse FFT as a matrix, which unlike cuFFT needs no plan for each bucket.
        bins = torch.eye(FFT_SIZE // 2 + 1, dtype=torch.complex128)
        waves = torch.fft.irfft(torch.cat([bins, 1j * bins])) * torch.hann_window(FFT_SIZE)
        self.waves = waves.to(runtime.device, torch.float32)
        self.synthesize = runtime.compile(self._synthesize)

    def _synthesize(self, x: Tensor) -> Tensor:
        log_magnitude, phase = self.spectrum(self.norm(x)).chunk(2, 1)
        magnitude = log_magnitude.exp().clamp(max=MAX_MAGNITUDE)
        return torch.mm(torch.cat([magnitude * phase.cos(), magnitude * phase.sin()], 1), self.waves)


class OverlapAdd(Layer):
    """Grains to 16-bit samples, [rows, HOP]: those from the centre of one frame to the centre of the next."""

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, FFT_SIZE, FFT_SIZE // HOP, torch.float32)
        self.window_power = torch.hann_window(FFT_SIZE, device=chain.runtime.device).square().view(-1, HOP)
        self.gain = self.window_power.new_ones(1)

    def _forward(self, x: Tensor, timeline: Tensor) -> Tensor:
        lags, grains = self.history.lags, self.history.taps(x, timeline)
        waveform = sum(grain[:, lag * HOP : (lag + 1) * HOP] for lag, grain in zip(lags, grains, strict=True))
        # Fewer windows overlap at a stream's ends.
        envelope = sum(self.history.exists(timeline, lag) * self.window_power[lag] for lag in lags)
        return to_pcm(torch.div(waveform, envelope), self.gain)


def layer_norm(weights: Weights, name: str) -> LayerNorm:
    return weights.norm(name)._replace(epsilon=NORM_EPSILON)
