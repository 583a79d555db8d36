# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`invert_spline` in one kernel, where PyTorch launches fifty."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.spline import BOUND, MINIMUM


@triton.jit
def _bin_sizes(knots, each, scale, BINS: tl.constexpr, BOUND: tl.constexpr, MINIMUM: tl.constexpr):
    shares = tl.softmax(tl.load(knots + each, each < BINS, other=-float("inf")) * scale)
    return 2 * BOUND * (MINIMUM + (1 - MINIMUM * BINS) * shares)


@triton.jit
def _slope(knots, edge, BINS: tl.constexpr, MINIMUM: tl.constexpr):
    is_inner = (edge > 0) & (edge < BINS)
    logit = tl.load(knots + 2 * BINS + edge - 1, is_inner, other=0.0)
    return tl.where(is_inner, tl.maximum(logit, 0.0) + tl.log(1 + tl.exp(-tl.abs(logit))) + MINIMUM, 1.0)


@triton.jit
def spline_kernel(
    ys, knots, xs, scale, BINS: tl.constexpr, BOUND: tl.constexpr, MINIMUM: tl.constexpr, BLOCK: tl.constexpr
):
    y, each = tl.load(ys + tl.program_id(0)), tl.arange(0, BLOCK)
    knots += tl.program_id(0) * (3 * BINS - 1)
    widths = _bin_sizes(knots, each, scale, BINS, BOUND, MINIMUM)
    heights = _bin_sizes(knots + BINS, each, scale, BINS, BOUND, MINIMUM)

    inside = tl.minimum(tl.maximum(y, -BOUND), BOUND) + BOUND
    index = tl.minimum(tl.sum((tl.cumsum(heights) <= inside).to(tl.int32)), BINS - 1)
    left, bottom = tl.sum(tl.where(each < index, widths, 0.0)), tl.sum(tl.where(each < index, heights, 0.0))
    width, height = tl.sum(tl.where(each == index, widths, 0.0)), tl.sum(tl.where(each == index, heights, 0.0))
    left_slope, right_slope = _slope(knots, index, BINS, MINIMUM), _slope(knots, index + 1, BINS, MINIMUM)

    rise, mean_slope = inside - bottom, height / width
    bend = rise * (left_slope + right_slope - 2 * mean_slope)
    a, b, c = height * (mean_slope - left_slope) + bend, height * left_slope - bend, -mean_slope * rise
    fraction = 2 * c / (-b - tl.sqrt(tl.maximum(b * b - 4 * a * c, 0.0)))
    tl.store(xs + tl.program_id(0), tl.where(tl.abs(y) <= BOUND, left + fraction * width - BOUND, y))


def invert_spline(y: Tensor, knots: Tensor, scale: float) -> Tensor:
    x, bins = torch.empty_like(y), (knots.shape[1] + 1) // 3
    spline_kernel[(len(y),)](y, knots, x, scale, bins, BOUND, MINIMUM, triton.next_power_of_2(bins), num_warps=1)
    return x
