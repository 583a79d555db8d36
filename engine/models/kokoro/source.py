"""The excitation that the generator shapes: harmonics of the pitch, and noise (Wang et al., 2019). Always float32."""

import math

import torch
from torch import Tensor

from evenvox.engine.kernels import noise
from evenvox.engine.kernels.conv import shifted
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layout import SAMPLE_RATE, SAMPLES_PER_FRAME
from evenvox.engine.runtime import Runtime

HALF_FRAME = SAMPLES_PER_FRAME // 2
VOICED_HZ = 10
AMPLITUDE = 0.1
VOICED_NOISE = 0.003
UNVOICED_NOISE = AMPLITUDE / 3


class HarmonicSource:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        mix, self._bias = weights["l_linear.weight"][0], weights["l_linear.bias"]
        self._amplitudes = AMPLITUDE * mix
        self._harmonics = torch.arange(1, len(mix) + 1, device=runtime.device)
        # Training added noise to each harmonic before mixing them, which comes to one draw of this spread.
        self.noise_spread = mix.norm(keepdim=True)
        self._samples = runtime.compile(self._synthesize)

    def __call__(self, pitch: Tensor, seeds: Tensor, spans: Spans) -> Tensor:
        """`pitch` [2 * frames] is in hertz, and zero outside sentences. Returns [frames * SAMPLES_PER_FRAME]."""
        owners = spans.owners[:, None].expand(-1, 2).flatten()
        firsts = 2 * spans.starts[owners]
        places = torch.arange(len(pitch), device=pitch.device) - firsts
        rates = pitch.double() / SAMPLE_RATE
        # Only the fraction of a cycle is kept, so that the phase is as precise after a minute as at the start.
        cycles = (rates * HALF_FRAME).cumsum(0)
        phases = ((cycles - cycles[firsts - 1])[:, None] * self._harmonics % 1).float()
        rates = (rates[:, None] * self._harmonics % 1).float()
        rates_before = rates * (places > 0)[:, None]
        keys = seeds[owners] + places
        return self._samples(phases, rates_before, shifted(rates, 1), pitch > VOICED_HZ, keys).flatten()

    def _synthesize(self, phases: Tensor, before: Tensor, after: Tensor, voiced: Tensor, keys: Tensor) -> Tensor:
        """`phases` [half frames, harmonics] hold at the middle of each. The rates on its two sides are per sample."""
        offsets = torch.arange(HALF_FRAME, device=phases.device)[:, None] - (HALF_FRAME - 1) / 2
        cycles = phases[:, None] + offsets * torch.where(offsets < 0, before[:, None], after[:, None])
        tone = (torch.sin(2 * math.pi * cycles.frac()) * self._amplitudes).sum(2)
        hiss = noise.normal(keys, HALF_FRAME) * self.noise_spread
        return torch.tanh(torch.where(voiced[:, None], tone + VOICED_NOISE * hiss, UNVOICED_NOISE * hiss) + self._bias)
