"""Convolutions for a CPU, where multiplications are what takes time and a mask can be read without waiting."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, activated
from evenvox.engine.kernels.cpu_product import Multiplier
from evenvox.engine.kernels.winograd import Winograd, batched_product, grouped_convolution
from evenvox.engine.runtime import internals

HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
# Channels and taps. With fewer, its transforms cost about what they save, which is less where multiplying is quicker.
WINOGRAD_FROM = [(128, 11), (256, 7)] if HAS_AVX512 else [(64, 3)]
WINOGRAD_MIXER = grouped_convolution if HAS_AVX512 else batched_product
PACKED_INPUTS = 192  # oneDNN's convolution lays its weights out again at each call, which tells from here on

Way = Callable[[Tensor, float], Tensor]
"""`conv(leaky_relu(x, slope))`, from `x` and `slope`."""


class Convolver:
    """Keeps the transformed weights of each convolution that it has run."""

    def __init__(self) -> None:
        self._way = cache(_quickest_way)

    def fused(self, x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        y = self._way(conv)(x, slope)
        for addend in addends:
            y += addend
        if not mask.all():
            y.view(len(mask), -1).index_fill_(0, (~mask).nonzero()[:, 0], 0)
        return y

    def gated(self, x: Tensor, conv: Conv, biases: Tensor, rows: Tensor, out: Tensor) -> None:
        y = self._way(conv)(x, 1).add_(biases.index_select(0, rows))
        signal, gate = y.chunk(2, 1)
        signal *= 2
        y.sigmoid_()  # a third of the time of a tanh, which is 2 * sigmoid(2 * x) - 1
        torch.mul(signal.mul_(2).sub_(1), gate, out=out)


def _quickest_way(conv: Conv) -> Way:
    (outputs, taps, inputs), multiply = conv.weight.shape, Multiplier()
    if _is_upsampling(conv):
        return _upsampling(conv)
    if any(min(inputs, outputs) >= channels and taps >= least_taps for channels, least_taps in WINOGRAD_FROM):
        return Winograd(conv, WINOGRAD_MIXER)
    if taps == 1 or (inputs >= PACKED_INPUTS and conv.dilation == 1):
        return lambda x, slope: multiply(activated(x, slope), conv)
    return lambda x, slope: conv(activated(x, slope)).contiguous()


def _is_upsampling(conv: Conv) -> bool:
    """In an `upsampling_weight`, the early half of the outputs has no last tap, and the late half no first."""
    weight, half = conv.weight, len(conv.weight) // 2
    return (weight.shape[1], conv.dilation) == (3, 1) and not (weight[:half, 2].any() or weight[half:, 0].any())


def _upsampling(conv: Conv) -> Way:
    """Two taps suffice for a row that holds one position's late outputs and the next one's early ones."""
    outputs, half = len(conv.weight), len(conv.weight) // 2
    weight = torch.cat([conv.weight[half:, 1:], conv.weight[:half, :2]]).flatten(1)
    product = internals.onednn_product(weight, None if conv.bias is None else conv.bias.roll(-half))

    def upsample(x: Tensor, slope: float) -> Tensor:
        rows = functional.pad(activated(x, slope), (0, 0, 1, 1))
        y = product(torch.cat([rows[:-1], rows[1:]], 1))
        return y.flatten().narrow(0, outputs - half, len(x) * outputs).view(len(x), outputs)

    return upsample
