"""Random numbers as a pure function of a counter.

A request's noise then depends on its seed and position alone: not on its batch, its chunks or the device.
"""

import math

import torch
from torch import Tensor

# SplitMix64's constants, as signed integers. Products wrap.
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_MIXERS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))


def random_bits(counters: Tensor) -> Tensor:
    """An int64 for each int64 counter. The high bits are the best mixed."""
    bits = counters * _GOLDEN
    for shift, multiplier in _MIXERS:
        bits = (bits ^ ((bits >> shift) & ((1 << (64 - shift)) - 1))) * multiplier
    return bits


def normal(keys: Tensor, channels: int) -> Tensor:
    """Standard normal float32 noise, [len(keys), channels]. Consecutive keys give independent rows."""
    bits = random_bits(keys[:, None] * channels + torch.arange(channels, device=keys.device))
    first, second = ((((bits >> shift) & (2**23 - 1)).float() + 0.5) / 2**23 for shift in (41, 18))
    return torch.sqrt(-2 * torch.log(first)) * torch.cos(2 * math.pi * second)
