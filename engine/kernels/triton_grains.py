# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`rectangular` and `overlap_add` as a kernel each."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.grains import MAX_MAGNITUDE
from evenvox.engine.kernels.history import History
from evenvox.engine.kernels.triton_history import read_tap
from evenvox.engine.kernels.triton_pcm import to_pcm

BLOCK = 512


@triton.jit(do_not_specialize=["count"])
def rectangular_kernel(polar, out, count, BINS: tl.constexpr, MAX_MAGNITUDE: tl.constexpr, BLOCK: tl.constexpr):
    bins = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    places, inside = bins + bins // BINS * BINS, bins < count
    magnitude = tl.minimum(tl.exp(tl.load(polar + places, inside, other=0.0)), MAX_MAGNITUDE)
    phase = tl.load(polar + places + BINS, inside, other=0.0)
    tl.store(out + places, magnitude * tl.cos(phase), inside)
    tl.store(out + places + BINS, magnitude * tl.sin(phase), inside)


def rectangular(polar: Tensor, kind: torch.dtype) -> Tensor:
    out, count = torch.empty_like(polar, dtype=kind), polar.numel() // 2
    rectangular_kernel[(triton.cdiv(count, BLOCK),)](polar, out, count, polar.shape[1] // 2, MAX_MAGNITUDE, BLOCK)
    return out


@triton.jit
def overlap_kernel(
    grains, rings, delay, timeline, timeline_stride, window_power, out,
    TAPS: tl.constexpr, HOP: tl.constexpr,
):  # fmt: skip
    row, samples, late = tl.program_id(0), tl.arange(0, HOP), tl.load(delay)
    waveform, envelope = tl.zeros((HOP,), tl.float32), tl.zeros((HOP,), tl.float32)
    for lag in tl.static_range(TAPS):
        part = lag * HOP + samples
        grain, exists = read_tap(grains, rings, timeline + row * timeline_stride, late, lag, part, TAPS - 1, TAPS * HOP)
        waveform += grain
        envelope += tl.load(window_power + part, exists, other=0.0)
    tl.store(out + row * HOP + samples, to_pcm(waveform / tl.maximum(envelope, 1e-30)))


def overlap_add(history: History, grains: Tensor, timeline: Tensor, window_power: Tensor) -> Tensor:
    taps, hop = window_power.shape
    out = grains.new_empty(len(grains), hop, dtype=torch.int16)
    overlap_kernel[(len(grains),)](
        grains, history.rings, history.delay, timeline, timeline.stride(0), window_power, out, taps, hop,
        num_warps=1,
    )  # fmt: skip
    return out
