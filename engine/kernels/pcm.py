from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv

KNEE = 0.85


def to_pcm(waveform: Tensor, gain: Tensor) -> Tensor:
    """16-bit samples. Rare peaks above the knee are bent under full scale instead of clipped.

    The curve has no memory, so it is the same whatever the chunks.
    """
    loud = waveform * gain
    linear = loud.clamp(-KNEE, KNEE)
    excess = (loud - linear) / (1 - KNEE)
    return ((linear + (1 - KNEE) * excess / (1 + excess.abs())) * 32767).round().to(torch.int16)


ConvToPcm = Callable[[Tensor, Conv, Tensor, Tensor], None]


def conv_to_pcm(x: Tensor, conv: Conv, gains: Tensor, pcm: Tensor) -> None:
    """Fills `pcm` [frames, samples] from `tanh(conv(x))`, with `gains` [frames, 1].

    `conv` has one output, and no bias or dilation.
    """
    # Convolution libraries fill their vectors with output channels. Here each tap is one, and they are then added.
    by_tap = functional.pad(conv.weight[0] @ x.T, (conv.reach, conv.reach))
    y = by_tap.as_strided((len(by_tap), len(x)), (by_tap.shape[1] + 1, 1)).sum(0, dtype=torch.float32)
    pcm.copy_(to_pcm(torch.tanh(y).view_as(pcm), gains))
