"""The generator's short-time Fourier transform and its inverse, as small matrix products in float32.

A sentence of n hops has n + 1 windows. Row r is the window centred on the end of hop r, so the extra one is the row
before the sentence's first: a lead of one row, in the terms of `Spans`.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.kernels.conv import shifted
from evenvox.engine.kernels.layers import aligned
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layout import SAMPLES_PER_FRAME

WINDOW = 20
HOP = 5
BINS = WINDOW // 2 + 1
ROWS_PER_FRAME = SAMPLES_PER_FRAME // HOP
LEAD = 1


class Bases(NamedTuple):
    analysis: Tensor
    synthesis: Tensor
    overlap: Tensor

    @classmethod
    def on(cls, device: torch.device) -> "Bases":
        window, basis = torch.hann_window(WINDOW), torch.fft.rfft(torch.eye(WINDOW))
        analysis = torch.cat([basis.real, basis.imag], 1) * window[:, None]
        synthesis = torch.fft.irfft(torch.cat([torch.eye(BINS), 1j * torch.eye(BINS)])) * window
        return cls(*(each.contiguous().to(device) for each in (analysis, synthesis, window.square())))


def analyse(bases: Bases, samples: Tensor, spans: Spans, dtype: torch.dtype) -> Tensor:
    """[rows, aligned 2 * BINS]: magnitudes, then phases. Zero outside sentences."""
    mask = spans.mask(ROWS_PER_FRAME, LEAD)[:, None]
    rows = torch.arange(len(mask), device=mask.device)[:, None]
    slots = spans.owners[rows // ROWS_PER_FRAME]
    first, last = spans.starts[slots] * SAMPLES_PER_FRAME, spans.ends[slots] * SAMPLES_PER_FRAME - 1
    taps = (rows + LEAD) * HOP - WINDOW // 2 + torch.arange(WINDOW, device=mask.device)
    reflected = last - (last - first - (taps - first).abs()).abs()
    real, imaginary = (samples[reflected * mask] @ bases.analysis).chunk(2, 1)
    magnitudes = torch.hypot(real, imaginary)
    # Some bins are real but for rounding, which must not choose between the phases π and -π.
    phases = torch.atan2(imaginary, real).masked_fill((real < 0) & (imaginary.abs() < 1e-6), math.pi)
    return aligned(torch.cat([magnitudes, phases], 1) * mask).to(dtype)


def synthesize(bases: Bases, spectra: Tensor, mask: Tensor) -> Tensor:
    """The generator's output [rows, aligned 2 * BINS] as samples [rows, HOP]."""
    magnitudes = spectra[:, :BINS].float().exp() * mask[:, None]
    phases = spectra[:, BINS : 2 * BINS].float().sin()
    windows = torch.cat([magnitudes * phases.cos(), magnitudes * phases.sin()], 1) @ bases.synthesis
    return _overlap_add(windows) / _overlap_add(mask[:, None] * bases.overlap).clamp(min=0.5)


def _overlap_add(windows: Tensor) -> Tensor:
    first, second, third, fourth = windows.chunk(WINDOW // HOP, 1)
    return shifted(first, 1) + second + shifted(third, -1) + shifted(fourth, -2)
