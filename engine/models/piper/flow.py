"""Each frame's prior to its latent: a sample, run backwards through WaveNet coupling layers."""

from collections.abc import Iterator

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime


class Coupling:
    """Shifts one half of the channels by a function of the other."""

    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.enter, self.shift, layers = weights.conv("enter"), weights.conv("shift"), weights.each("layers")
        self.gates = [(layer.conv("gate"), layer["speakers"]) for layer in layers]
        self.residuals = [layer.conv("residual") for layer in layers[:-1]]
        self._kernels = Kernels.of(runtime)

    def invert(self, kept: Tensor, changed: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        convolve = self._kernels.convolve
        x = convolve(kept, self.enter, 1, mask, ())
        gated = x.new_empty(len(x), len(self.gates), x.shape[1])
        for index, gate in enumerate(self.gates):
            self._kernels.gate(x, *gate, speakers, gated[:, index])
            if index < len(self.residuals):
                x = convolve(gated[:, index], self.residuals[index], 1, mask, (x,))
        return convolve(gated.flatten(1), self.shift, 1, mask, (changed,))


class Flow:
    def __init__(self, couplings: list[Weights], noise_scale: Tensor, runtime: Runtime) -> None:
        self.couplings = [Coupling(coupling, runtime) for coupling in couplings]
        self.channels = 2 * len(self.couplings[0].shift.weight)
        self.context = sum(gate.reach for each in self.couplings for gate, _ in each.gates)
        """The frames on each side that a latent depends on."""
        self.noise_scale = noise_scale
        self._sample = Kernels.of(runtime).sample

    def __call__(self, priors: Tensor, rows: Tensor, keys: Tensor, speakers: Tensor) -> list[Tensor]:
        """The latents' two halves. Each frame has a row of `priors`, negative if silent, and a key for its noise."""
        mask = rows >= 0
        changed, kept = self._sample(priors, rows, keys, self.noise_scale)
        for coupling in self.couplings:
            changed, kept = kept, coupling.invert(kept, changed, speakers, mask)
        return [changed, kept]


def arranged(couplings: list[Weights]) -> Iterator[tuple[str, Tensor]]:
    """The stored couplings as `Coupling` reads them.

    As trained, each reverses the channels first, and each layer mixes its gated values into a residual and a skip,
    whose sum is mixed again into the shift. Here the reversals are in the weights, and the shift is one product.
    """
    for number, stored in enumerate(couplings):
        (enter, enter_bias), leave, skips, skip_biases = _pair(stored, "enter"), stored.linear("leave"), [], []
        for layer in stored.each("layers"):
            (mix, bias), width = _pair(layer, "mix"), len(enter)
            skips.append(mix[-width:])
            skip_biases.append(bias[-width:])
            yield from ((layer.prefix + name, layer[name]) for name in ("gate.weight", "speakers"))
            if len(mix) > width:
                yield f"{layer.prefix}residual.weight", mix[:width, None]
                yield f"{layer.prefix}residual.bias", bias[:width]
        shift, shift_bias = -leave.weight @ torch.cat(skips, 1), -leave(torch.stack(skip_biases).sum(0))
        if number % 2 == 0:
            enter, shift, shift_bias = enter.flip(1), shift.flip(0), shift_bias.flip(0)
        tensors = {"enter.weight": enter[:, None], "enter.bias": enter_bias}
        tensors |= {"shift.weight": shift[:, None], "shift.bias": shift_bias}
        yield from ((stored.prefix + name, tensor) for name, tensor in tensors.items())


def _pair(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
