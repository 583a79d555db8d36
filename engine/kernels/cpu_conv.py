"""Convolutions for a CPU, where multiplications are what takes time and a mask can be read without waiting."""

from functools import cache

from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, activated
from evenvox.engine.kernels.winograd import Winograd

WINOGRAD_CHANNELS = 128  # with fewer, its transforms cost as much as they save


class Convolver:
    """Keeps the transformed weights of each convolution that it has run."""

    def __init__(self) -> None:
        self._winograd = cache(Winograd)

    def fused(self, x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        y = self._convolve(x, conv, slope)
        for addend in addends:
            y += addend
        y.view(len(mask), -1).index_fill_(0, (~mask).nonzero()[:, 0], 0)
        return y

    def gated(self, x: Tensor, conv: Conv, biases: Tensor, rows: Tensor) -> Tensor:
        y = self._convolve(x, conv, 1).add_(biases.index_select(0, rows))
        signal, gate = y.chunk(2, 1)
        signal *= 2
        y.sigmoid_()  # a third of the time of a tanh, which is 2 * sigmoid(2 * x) - 1
        return (signal - 0.5).mul_(gate).mul_(2)

    def _convolve(self, x: Tensor, conv: Conv, slope: float) -> Tensor:
        outputs, taps, inputs = conv.weight.shape
        if min(inputs, outputs) >= WINOGRAD_CHANNELS and taps > 1:
            return self._winograd(conv)(x, slope)
        x = activated(x, slope)
        return _one_output(conv, x) if outputs == 1 else conv(x).contiguous()


def _one_output(conv: Conv, x: Tensor) -> Tensor:
    """Convolution libraries fill their vectors with output channels. Here each tap is one, and they are then added."""
    by_tap = functional.pad(conv.weight[0] @ x.T, (conv.reach, conv.reach))
    y = by_tap.as_strided((len(by_tap), len(x)), (by_tap.shape[1] + conv.dilation, 1)).sum(0)[:, None]
    return y if conv.bias is None else y + conv.bias
