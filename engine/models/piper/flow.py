"""Each frame's prior to its latent: a sample, run backwards through WaveNet coupling layers."""

import torch
from torch import Tensor

from evenvox.engine.kernels import noise
from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime


class GatedLayer:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.gate = weights.conv("gate")
        self.speakers = weights["speakers"]
        self.mix = weights.linear("mix")
        self._gated = Kernels.of(runtime).gate

    def __call__(self, x: Tensor, speakers: Tensor) -> Tensor:
        return self.mix(self._gated(x, self.gate, self.speakers, speakers))


class Coupling:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.enter, self.leave = weights.linear("enter"), weights.linear("leave")
        self.layers = [GatedLayer(layer, runtime) for layer in weights.each("layers")]
        self.invert = runtime.compile(self._invert)

    def _invert(self, z: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        kept, changed = z.flip(1).chunk(2, 1)
        x = self.enter(kept) * mask
        skips = []
        for layer in self.layers[:-1]:
            residual, skip = layer(x, speakers).chunk(2, 1)
            x = (x + residual) * mask
            skips.append(skip)
        shift = self.leave(sum(skips, self.layers[-1](x, speakers)))
        return torch.cat([kept, changed - shift], 1) * mask


class Flow:
    def __init__(self, couplings: list[Weights], noise_scale: Tensor, runtime: Runtime) -> None:
        self.couplings = [Coupling(coupling, runtime) for coupling in couplings]
        self.channels = 2 * self.couplings[0].enter.weight.shape[1]
        self.context = sum(layer.gate.reach for each in self.couplings for layer in each.layers)
        """The frames on each side that a latent depends on."""
        self.noise_scale = noise_scale
        self.sample = runtime.compile(self._sample)

    def __call__(self, priors: Tensor, keys: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        """`priors` is [frames, 2 * channels], `keys` seed each frame's noise, and `mask` is [frames, 1]."""
        z = self.sample(priors, keys)
        for coupling in self.couplings:
            z = coupling.invert(z, speakers, mask)
        return z

    def _sample(self, priors: Tensor, keys: Tensor) -> Tensor:
        mean, log_deviation = priors.float().chunk(2, 1)
        return (mean + noise.normal(keys, self.channels) * log_deviation.exp() * self.noise_scale).to(priors.dtype)
