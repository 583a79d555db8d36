"""An inverse STFT of streams, either side of its matrix product. A *grain* is one frame's windowed samples."""

from collections.abc import Callable

import torch
from torch import Tensor

from evenvox.engine.kernels.history import History
from evenvox.engine.kernels.pcm import to_pcm

MAX_MAGNITUDE = 100.0

Rectangular = Callable[[Tensor, torch.dtype], Tensor]
OverlapAdd = Callable[[History, Tensor, Tensor, Tensor], Tensor]


def rectangular(polar: Tensor, kind: torch.dtype) -> Tensor:
    """Each row's log magnitudes and then phases, to its real and then imaginary parts."""
    log_magnitude, phase = polar.chunk(2, 1)
    magnitude = log_magnitude.exp().clamp(max=MAX_MAGNITUDE)
    return torch.cat([magnitude * phase.cos(), magnitude * phase.sin()], 1).to(kind)


def overlap_add(history: History, grains: Tensor, timeline: Tensor, window_power: Tensor) -> Tensor:
    """16-bit samples [rows, hop], from the centre of one frame to the next's. `window_power` is [taps, hop]."""
    taps = zip(history.lags, history.taps(grains.float(), timeline), strict=True)
    waveform = sum(grain.unflatten(1, window_power.shape)[:, lag] for lag, grain in taps)
    # Fewer windows overlap at a stream's ends.
    envelope = sum(history.exists(timeline, lag) * window_power[lag] for lag in history.lags)
    return to_pcm(torch.div(waveform, envelope), window_power.new_ones(1))
