# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""The source and both Fourier transforms, in a kernel each."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.triton_dense import exact_dot, halves
from evenvox.engine.kernels.triton_native import quick_sine, tanh
from evenvox.engine.kernels.triton_noise import polar_normal
from evenvox.engine.models.kokoro import fourier, layout, source

PI = tl.constexpr(math.pi)
HALF_FRAME, SAMPLE_RATE, VOICED_HZ = map(tl.constexpr, (source.HALF_FRAME, layout.SAMPLE_RATE, source.VOICED_HZ))
VOICED_NOISE, UNVOICED_NOISE = map(tl.constexpr, (source.VOICED_NOISE, source.UNVOICED_NOISE))
WINDOW, HOP, BINS, LEAD = map(tl.constexpr, (fourier.WINDOW, fourier.HOP, fourier.BINS, fourier.LEAD))
ROWS_PER_FRAME = tl.constexpr(fourier.ROWS_PER_FRAME)
COLUMNS = tl.constexpr(32)  # holds a window, or a spectrum
ROWS = tl.constexpr(64)
WHOLE_ROWS = tl.constexpr(64 - 3)  # those that have all four of their windows in a tile


@triton.jit
def _normal(counters):
    radius, turns = polar_normal(counters)
    return radius * quick_sine((turns - 0.25) * (-2 * PI))


@triton.jit
def _fraction(x):
    return (x - tl.floor(x)).to(tl.float32)


@triton.jit(do_not_specialize=["length"])
def source_kernel(pitch, cycles, seeds, owners, starts, amplitudes, spread, bias, y, length, HARMONICS: tl.constexpr):
    half, samples = tl.program_id(0), tl.arange(0, 512)
    slot = tl.load(owners + half // 2)
    place = half - 2 * tl.load(starts + slot)
    hertz, offsets = tl.load(pitch + half), samples - (HALF_FRAME - 1) / 2
    middle = tl.load(cycles + half) - tl.load(cycles + half - place - 1)
    before = tl.where(place > 0, hertz, 0.0).to(tl.float64) / SAMPLE_RATE
    after = tl.load(pitch + half + 1, half + 1 < length, other=0.0).to(tl.float64) / SAMPLE_RATE
    tone = tl.zeros((512,), tl.float32)
    for number in range(1, HARMONICS + 1):
        rates = tl.where(offsets < 0, _fraction(before * number), _fraction(after * number))
        turns = _fraction(_fraction(middle * number) + offsets * rates)
        tone += quick_sine((turns - 0.5) * (-2 * PI)) * tl.load(amplitudes + number - 1)
    hiss = _normal((tl.load(seeds + slot) + place) * HALF_FRAME + samples) * tl.load(spread)
    mixed = tl.where(hertz > VOICED_HZ, tone + hiss * VOICED_NOISE, hiss * UNVOICED_NOISE) + tl.load(bias)
    tl.store(y + half * HALF_FRAME + samples, tanh(mixed), samples < HALF_FRAME)


@triton.jit
def _angle(real, imaginary):
    """Within 2e-5 (Abramowitz and Stegun, 4.4.47), which is far finer than the float16 that takes it."""
    across, up = tl.abs(real), tl.abs(imaginary)
    ratio = tl.minimum(across, up) / tl.maximum(tl.maximum(across, up), 1e-30)
    s = ratio * ratio
    angle = ratio * (0.999866 + s * (-0.3302995 + s * (0.180141 + s * (-0.085133 + s * 0.0208351))))
    angle = tl.where(up > across, -angle + PI / 2, angle)
    angle = tl.where(real < 0, -angle + PI, angle)
    return tl.where(imaginary <= tl.where(real < 0, -1e-6, 0.0), -angle, angle)


@triton.jit
def analysis_kernel(samples, basis, owners, starts, ends, y):
    position, columns = tl.program_id(0), tl.arange(0, COLUMNS)[None, :]
    offsets, taps = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[:, None]
    slot, rows = tl.load(owners + position), position * ROWS_PER_FRAME + offsets
    start, end = (
        tl.load(starts + slot).to(tl.int32) * ROWS_PER_FRAME,
        tl.load(ends + slot).to(tl.int32) * ROWS_PER_FRAME,
    )
    first, last, inside = start * HOP, end * HOP - 1, (rows >= start - LEAD) & (rows < end)
    reflected = last - tl.abs(last - first - tl.abs((rows + LEAD) * HOP - WINDOW // 2 + columns - first))
    windows = halves(tl.load(samples + reflected, inside & (columns < WINDOW), other=0.0))
    cells, is_cell = basis + taps * 2 * BINS + columns % BINS, (taps < WINDOW) & (columns < 2 * BINS)
    real = exact_dot(windows, halves(tl.load(cells, is_cell, other=0.0)))
    imaginary = exact_dot(windows, halves(tl.load(cells + BINS, is_cell, other=0.0)))
    polar = tl.where(columns < BINS, tl.sqrt(real * real + imaginary * imaginary), _angle(real, imaginary))
    tl.store(y + rows * COLUMNS + columns, polar, offsets < ROWS_PER_FRAME)


@triton.jit(do_not_specialize=["length"])
def synthesis_kernel(spectra, mask, basis, overlap, y, length):
    first, bins, taps = tl.program_id(0) * WHOLE_ROWS, tl.arange(0, 16), tl.arange(0, COLUMNS)[None, :]
    rows = first - 2 + tl.arange(0, ROWS)[:, None]
    is_cell = tl.load(mask + rows, (rows >= 0) & (rows < length), other=False) & (bins[None, :] < BINS)
    cells = spectra + rows * COLUMNS + bins[None, :]
    magnitudes = tl.where(is_cell, tl.exp(tl.load(cells, is_cell).to(tl.float32)), 0.0)
    phases = quick_sine(tl.load(cells + BINS, is_cell, other=0.0).to(tl.float32))
    cells, is_cell = basis + bins[:, None] * WINDOW + taps, (bins[:, None] < BINS) & (taps < WINDOW)
    windows = tl.dot(
        magnitudes * quick_sine(phases + PI / 2), tl.load(cells, is_cell, other=0.0), input_precision="ieee"
    )
    imaginary = tl.load(cells + BINS * WINDOW, is_cell, other=0.0)
    windows = tl.dot(magnitudes * quick_sine(phases), imaginary, windows, input_precision="ieee")

    samples = tl.arange(0, 512)
    is_sample = (samples < WHOLE_ROWS * HOP) & (first * HOP + samples < length * HOP)
    total, weight = tl.zeros((512,), tl.float32), tl.zeros((512,), tl.float32)
    for part in tl.static_range(WINDOW // HOP):
        row, tap = tl.where(is_sample, samples // HOP + 3 - part, 0), part * HOP + samples % HOP
        total += tl.gather(tl.reshape(windows, (ROWS * COLUMNS,)), row * COLUMNS + tap, 0)
        row += first - 2
        weight += tl.where(tl.load(mask + row, (row >= 0) & (row < length), other=False), tl.load(overlap + tap), 0.0)
    tl.store(y + first * HOP + samples, total / tl.maximum(weight, 0.5), is_sample)


def excite(harmonics: source.Harmonics, pitch: Tensor, seeds: Tensor, spans: Spans) -> Tensor:
    y, count = pitch.new_empty(len(pitch) * source.HALF_FRAME), len(harmonics.amplitudes)
    source_kernel[(len(pitch),)](
        pitch.contiguous(), source.cycles_until(pitch), seeds, spans.owners, spans.starts, *harmonics, y,
        len(pitch), count, num_warps=2,
    )  # fmt: skip
    return y


def analyse(bases: fourier.Bases, samples: Tensor, spans: Spans, dtype: torch.dtype) -> Tensor:
    y = samples.new_empty(len(samples) // fourier.HOP, COLUMNS.value, dtype=dtype)
    grid = len(spans.owners), triton.cdiv(fourier.ROWS_PER_FRAME, ROWS.value)
    analysis_kernel[grid](samples, bases.analysis, *spans, y)
    return y


def synthesize(bases: fourier.Bases, spectra: Tensor, mask: Tensor) -> Tensor:
    y, grid = bases.overlap.new_empty(len(spectra), fourier.HOP), (triton.cdiv(len(spectra), WHOLE_ROWS.value),)
    synthesis_kernel[grid](spectra, mask, bases.synthesis, bases.overlap, y, len(spectra))
    return y
