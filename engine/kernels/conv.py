"""One-dimensional convolution over a packed sequence."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Conv(NamedTuple):
    """Keeps the length, with zeros beyond both ends."""

    weight: Tensor
    """[outputs, taps, inputs], which is channels-last."""
    bias: Tensor | None = None
    dilation: int = 1

    @property
    def reach(self) -> int:
        """The positions on each side that an output depends on."""
        return self.weight.shape[1] // 2 * self.dilation

    def __call__(self, x: Tensor) -> Tensor:
        # As a channels-last image one pixel high, which cuDNN and oneDNN run without transposing anything.
        image, weight = x[None, None].permute(0, 3, 1, 2), self.weight[:, None].permute(0, 3, 1, 2)
        y = functional.conv2d(image, weight, self.bias, padding=(0, self.reach), dilation=(1, self.dilation))
        return y.permute(0, 2, 3, 1).flatten(0, 2)


FusedConv = Callable[[Tensor, Conv, float, Tensor, tuple[Tensor, ...]], Tensor]


def fused_conv(x: Tensor, conv: Conv, slope: float, mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
    """`(conv(leaky_relu(x, slope)) + sum(addends)) * mask`, with at most two addends.

    Each of the boolean `mask`'s entries covers an equal run of positions, so that one serves every upsampled rate.
    """
    y = conv(activated(x, slope)).contiguous()
    for addend in addends:
        y += addend
    y.view(len(mask), -1).mul_(mask[:, None].to(y.dtype))
    return y


GatedConv = Callable[[Tensor, Conv, Tensor, Tensor, Tensor], None]


def gated_conv(x: Tensor, conv: Conv, biases: Tensor, rows: Tensor, out: Tensor) -> None:
    """WaveNet's unit, in which half of the outputs gate the others. Position `i` takes `biases[rows[i]]`."""
    signal, gate = (conv(x) + biases[rows]).chunk(2, 1)
    torch.mul(torch.tanh(signal), torch.sigmoid(gate), out=out)


def activated(x: Tensor, slope: float) -> Tensor:
    return x if slope == 1 else functional.leaky_relu(x, slope)


def matmul_conv(x: Tensor, conv: Conv, stride: int = 1, before: int | None = None) -> Tensor:
    """An undilated convolution as one matrix product, which is the quickest way for few positions or in float32."""
    return functional.linear(windows(x, conv.weight.shape[1], stride, before), conv.weight.flatten(1), conv.bias)


def windows(x: Tensor, taps: int, stride: int, before: int | None) -> Tensor:
    """Row `i` is `taps` rows side by side, from row `i * stride - before`. By default they are centred."""
    if taps == stride == 1:
        return x
    before = taps // 2 if before is None else before
    return functional.pad(x, (0, 0, before, taps - stride - before)).unfold(0, taps, stride).mT.contiguous().flatten(1)


def shifted(x: Tensor, by: int) -> Tensor:
    """Row `i` of the result is row `i + by` of `x`, or zero."""
    return functional.pad(x, (0, 0, -by, by))


def upsampling_weight(transposed: Tensor, stride: int) -> Tensor:
    """A transposed convolution's weight `[inputs, outputs, 2 * stride]` as that of a plain one with three taps.

    The plain one makes all `stride` phases at once: its `[n, stride * outputs]` is `[n * stride, outputs]`.
    """
    phases = functional.pad(transposed, (stride // 2, stride // 2)).unflatten(2, (3, stride))
    return torch.flip(phases, [2]).permute(3, 1, 2, 0).flatten(0, 1).contiguous()
