"""Convolutions for a CPU, where multiplications are what takes time and a mask can be read without waiting."""

from functools import cache

import torch
from torch import Tensor

from evenvox.engine.kernels.conv import Conv, activated
from evenvox.engine.kernels.cpu_product import Multiplier
from evenvox.engine.kernels.winograd import Winograd

# With fewer, Winograd's transforms cost about what they save, which is less where multiplications are quicker.
WINOGRAD_CHANNELS, WINOGRAD_TAPS = (128, 7) if torch.backends.cpu.get_cpu_capability() == "AVX512" else (64, 3)
PACKED_INPUTS = 192  # oneDNN's convolution lays its weights out again at each call, which tells from here on


class Convolver:
    """Keeps the transformed weights of each convolution that it has run."""

    def __init__(self) -> None:
        self._winograd, self._multiply = cache(Winograd), Multiplier()

    def fused(self, x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        y = self._convolve(x, conv, slope)
        for addend in addends:
            y += addend
        if not mask.all():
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
        if min(inputs, outputs) >= WINOGRAD_CHANNELS and taps >= WINOGRAD_TAPS:
            return self._winograd(conv)(x, slope)
        x = activated(x, slope)
        is_product = taps == 1 or (inputs >= PACKED_INPUTS and conv.dilation == 1)
        return self._multiply(x, conv) if is_product else conv(x).contiguous()
