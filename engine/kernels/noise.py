"""Random numbers as a pure function of a counter.

A request's noise then depends on its seed and position alone: not on its batch, its chunks or the device.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

# SplitMix64's constants, as signed integers. Products wrap.
GOLDEN = 0x9E3779B97F4A7C15 - 2**64
MIXERS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))


def uniform(keys: Tensor, channels: int) -> Tensor:
    """Float32 noise between 0 and 1, both excluded, [len(keys), channels]. Consecutive keys give independent rows."""
    return _fraction(_bits(keys, channels), 41)


def normal(keys: Tensor, channels: int) -> Tensor:
    """The same, with the standard normal distribution."""
    bits = _bits(keys, channels)
    return torch.sqrt(-2 * torch.log(_fraction(bits, 41))) * torch.cos(2 * math.pi * _fraction(bits, 18))


Sample = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def sample(priors: Tensor, rows: Tensor, keys: Tensor, scale: Tensor) -> Tensor:
    """A draw from each of `priors[rows]`, which hold means and then log deviations. Zeros where a row is negative.

    The result is [2, len(rows), channels / 2]: the channels in two halves.
    """
    mean, log_deviation = priors[rows.clamp(min=0)].float().chunk(2, 1)
    drawn = mean + normal(keys, mean.shape[1]) * log_deviation.exp() * scale
    return torch.stack(drawn.where(rows[:, None] >= 0, 0).to(priors.dtype).chunk(2, 1))


def _bits(keys: Tensor, channels: int) -> Tensor:
    bits = (keys[:, None] * channels + torch.arange(channels, device=keys.device)) * GOLDEN
    for shift, multiplier in MIXERS:
        bits = (bits ^ ((bits >> shift) & ((1 << (64 - shift)) - 1))) * multiplier
    return bits


def _fraction(bits: Tensor, lowest: int) -> Tensor:
    return (((bits >> lowest) & (2**23 - 1)).float() + 0.5) / 2**23
