"""The excitation that the generator shapes: harmonics of the pitch, and noise (Wang et al., 2019). Always float32."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.kernels import noise
from evenvox.engine.kernels.conv import shifted
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layout import SAMPLE_RATE, SAMPLES_PER_FRAME

HALF_FRAME = SAMPLES_PER_FRAME // 2
VOICED_HZ = 10
AMPLITUDE = 0.1
VOICED_NOISE = 0.003
UNVOICED_NOISE = AMPLITUDE / 3


class Harmonics(NamedTuple):
    amplitudes: Tensor
    noise_spread: Tensor
    bias: Tensor

    @classmethod
    def of(cls, weights: Weights) -> "Harmonics":
        mix = weights["l_linear.weight"][0]
        # Training added noise to each harmonic before mixing them, which comes to one draw of this spread.
        return cls(AMPLITUDE * mix, mix.norm(keepdim=True), weights["l_linear.bias"])


def cycles_until(pitch: Tensor) -> Tensor:
    """In float64, of which only the fraction is kept, so that the phase is as precise after a minute as at first."""
    bounded = pitch.nan_to_num().clamp(-SAMPLE_RATE, SAMPLE_RATE)  # or an absurd voice would spoil later sentences
    return (bounded.double() / SAMPLE_RATE * HALF_FRAME).cumsum(0)


def excite(harmonics: Harmonics, pitch: Tensor, seeds: Tensor, spans: Spans) -> Tensor:
    """`pitch` [2 * frames] is in hertz, and zero outside sentences. Returns [frames * SAMPLES_PER_FRAME]."""
    owners = spans.owners[:, None].expand(-1, 2).flatten()
    firsts, cycles = 2 * spans.starts[owners], cycles_until(pitch)
    places = torch.arange(len(pitch), device=pitch.device) - firsts
    numbers = torch.arange(1, len(harmonics.amplitudes) + 1, device=pitch.device)
    # A phase holds at the middle of its half frame. The rates on its two sides are per sample.
    phases = ((cycles - cycles[firsts - 1])[:, None] * numbers % 1).float()
    rates = (pitch.double()[:, None] / SAMPLE_RATE * numbers % 1).float()
    before, after = rates * (places > 0)[:, None], shifted(rates, 1)
    offsets = torch.arange(HALF_FRAME, device=pitch.device)[:, None] - (HALF_FRAME - 1) / 2
    turns = phases[:, None] + offsets * torch.where(offsets < 0, before[:, None], after[:, None])
    tone = (torch.sin(2 * math.pi * turns.frac()) * harmonics.amplitudes).sum(2)
    hiss = noise.normal(seeds[owners] + places, HALF_FRAME) * harmonics.noise_spread
    mixed = torch.where(pitch[:, None] > VOICED_HZ, tone + VOICED_NOISE * hiss, UNVOICED_NOISE * hiss)
    return torch.tanh(mixed + harmonics.bias).flatten()
