import torch
from torch import Tensor

KNEE = 0.85


def to_pcm(waveform: Tensor, gain: Tensor) -> Tensor:
    """16-bit samples. Rare peaks above the knee are bent under full scale instead of clipped.

    The curve has no memory, so it is the same whatever the chunks.
    """
    loud = waveform * gain
    linear = loud.clamp(-KNEE, KNEE)
    excess = (loud - linear) / (1 - KNEE)
    return ((linear + (1 - KNEE) * excess / (1 + excess.abs())) * 32767).round().to(torch.int16)
