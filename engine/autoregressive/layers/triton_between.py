# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""The small kernels between a layer's products. Each finishes one product and makes the next one's input.

Finishing is adding up the product's parts and applying its scales. An input is rounded to FP8 with a peak for each row,
or takes the gains of 4-bit weights, or is left as it is. `EARLY` is as in `triton_held`.
"""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.weights import matrices, rounding

FP8_LARGEST, TINY = tl.constexpr(matrices.FP8_LARGEST), tl.constexpr(rounding.TINY)


@triton.jit
def _begin(EARLY: tl.constexpr):
    """Nothing but weights may be touched before this."""
    if EARLY:
        gdc_launch_dependents()
        gdc_wait()


@triton.jit
def _factors(factors, columns, inside):
    return 1.0 if factors is None else tl.load(factors + columns, inside, other=0.0).to(tl.float32)


@triton.jit
def _finished(parts, row_peaks, row, columns, inside, SPLITS: tl.constexpr, STRIDE: tl.constexpr):
    parts += row.to(tl.int64) * (SPLITS * STRIDE) + columns
    total = tl.load(parts, inside, other=0.0).to(tl.float32)
    for split in tl.static_range(1, SPLITS):
        total += tl.load(parts + split * STRIDE, inside, other=0.0).to(tl.float32)
    if row_peaks is not None:
        total *= tl.load(row_peaks + row)
    return total


@triton.jit
def _feed(values, out, peaks, row, columns, PADDED: tl.constexpr):
    if peaks is not None:
        peak = tl.maximum(tl.max(tl.abs(values)), TINY)
        tl.store(peaks + row, peak)
        values *= FP8_LARGEST / peak
    tl.store(out + row * PADDED + columns, values.to(out.dtype.element_ty), columns < PADDED)


@triton.jit
def norm_kernel(
    parts, row_peaks, column_peaks, out, peaks, gains, x, summed, weight,
    SPLITS: tl.constexpr, STRIDE: tl.constexpr, WIDTH: tl.constexpr, PADDED: tl.constexpr, EPSILON: tl.constexpr,
    EARLY: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < WIDTH
    scales = _factors(column_peaks, columns, inside)
    factors = _factors(weight, columns, inside) * _factors(gains, columns, inside)
    _begin(EARLY)
    total = tl.load(x + row * WIDTH + columns, inside, other=0.0)
    if parts is not None:
        total += _finished(parts, row_peaks, row, columns, inside, SPLITS, STRIDE) * scales
        tl.store(summed + row * WIDTH + columns, total, inside)
    _feed(total * tl.rsqrt(tl.sum(total * total) / WIDTH + EPSILON) * factors, out, peaks, row, columns, PADDED)


@triton.jit
def feed_kernel(
    parts, row_peaks, column_peaks, out, peaks, gains,
    SPLITS: tl.constexpr, STRIDE: tl.constexpr, WIDTH: tl.constexpr, PADDED: tl.constexpr, GATED: tl.constexpr,
    EARLY: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row, columns = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = columns < WIDTH
    factors = _factors(gains, columns, inside)
    _begin(EARLY)
    values = _finished(parts, row_peaks, row, columns, inside, SPLITS, STRIDE) * _factors(column_peaks, columns, inside)
    if GATED:
        up = _finished(parts, row_peaks, row, WIDTH + columns, inside, SPLITS, STRIDE)
        root = tl.rsqrt(1 + tl.exp(-values))  # squaring it is cheaper than a division
        values *= root * root * up * _factors(column_peaks, WIDTH + columns, inside)
    _feed(values * factors, out, peaks, row, columns, PADDED)


@triton.jit
def rotate_kernel(
    parts, row_peaks, column_peaks, out, rotation, gains,
    SPLITS: tl.constexpr, STRIDE: tl.constexpr, HEADS: tl.constexpr, TURNED: tl.constexpr, HALF: tl.constexpr,
    EPSILON: tl.constexpr, EARLY: tl.constexpr, BLOCK_HEADS: tl.constexpr,
):  # fmt: skip
    row, head = tl.program_id(0), tl.program_id(1) * BLOCK_HEADS + tl.arange(0, BLOCK_HEADS)[:, None]
    channels = tl.arange(0, HALF)[None, :]
    columns, inside = head * (2 * HALF) + channels, head < HEADS
    _begin(EARLY)
    rotation += row * (4 * HALF) + channels
    cosine, sine = tl.load(rotation), tl.load(rotation + 3 * HALF)
    first = _finished(parts, row_peaks, row, columns, inside, SPLITS, STRIDE) * _factors(column_peaks, columns, inside)
    second = _finished(parts, row_peaks, row, HALF + columns, inside, SPLITS, STRIDE)
    second *= _factors(column_peaks, HALF + columns, inside)
    low, high = first, second
    if gains is not None:
        scale = tl.rsqrt(tl.sum(first * first + second * second, 1) / (2 * HALF) + EPSILON)[:, None]
        low *= scale * _factors(gains, columns, inside)
        high *= scale * _factors(gains, HALF + columns, inside)
    out += row * (2 * HALF * HEADS) + columns
    tl.store(out, tl.where(head < TURNED, low * cosine - high * sine, first), inside)
    tl.store(out + HALF, tl.where(head < TURNED, high * cosine + low * sine, second), inside)
