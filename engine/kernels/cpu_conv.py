"""Convolutions for a CPU, where multiplications are what takes time and a mask can be read without waiting."""

from functools import cache

import torch
from torch import Tensor

from evenvox.engine.kernels.conv import Conv, activated
from evenvox.engine.kernels.cpu_product import Multiplier
from evenvox.engine.kernels.winograd import Winograd

# With fewer, its transforms cost as much as they save.
WINOGRAD_CHANNELS = 128 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 64


class Convolver:
    """Keeps the transformed weights of each convolution that it has run."""

    def __init__(self) -> None:
        self._winograd, self._multiply = cache(Winograd), Multiplier()

    def fused(self, x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        y = self._convolve(x, conv, slope)
        for addend in addends:
            y += addend
        y.view(len(mask), -1).index_fill_(0, (~mask).nonzero()[:, 0], 0)
        return y

    def gated(self, x: Tensor, conv: Conv, biases: Tensor, rows: Tensor, out: Tensor) -> None:
        y = self._convolve(x, conv, 1).add_(biases.index_select(0, rows))
        signal, gate = y.chunk(2, 1)
        signal *= 2
        y.sigmoid_()  # a third of the time of a tanh, which is 2 * sigmoid(2 * x) - 1
        torch.mul(signal.mul_(2).sub_(1), gate, out=out)

    def _convolve(self, x: Tensor, conv: Conv, slope: float) -> Tensor:
        outputs, taps, inputs = conv.weight.shape
        if min(inputs, outputs) >= WINOGRAD_CHANNELS and taps > 1:
            return self._winograd(conv)(x, slope)
        x = activated(x, slope)
        return self._multiply(x, conv) if taps == 1 else conv(x).contiguous()
