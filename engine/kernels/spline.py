"""The inverse of a rational-quadratic spline (Durkan et al., 2019, equations 6 to 8)."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

BOUND = 5.0  # outside it a spline is the identity
MINIMUM = 1e-3  # of a bin's width and height, and of a slope

InvertSpline = Callable[[Tensor, Tensor, float], Tensor]


def invert_spline(y: Tensor, knots: Tensor, scale: float) -> Tensor:
    """`y` is [tokens, 1]. `knots` are the bins' widths and heights, as logits over `scale`, then the inner slopes."""
    bins = (knots.shape[1] + 1) // 3
    widths, heights = (_bin_sizes(logits * scale) for logits in knots.split(bins, 1)[:2])
    slopes = functional.pad(functional.softplus(knots[:, 2 * bins :]) + MINIMUM, (1, 1), value=1.0)

    inside = y.clamp(-BOUND, BOUND) + BOUND
    below = heights.cumsum(1) <= inside
    index = below.sum(1, keepdim=True).clamp(max=bins - 1)
    earlier = torch.arange(bins, device=y.device) < index
    left, bottom = (widths * earlier).sum(1, keepdim=True), (heights * earlier).sum(1, keepdim=True)
    width, height = widths.gather(1, index), heights.gather(1, index)
    left_slope, right_slope = slopes.gather(1, index), slopes.gather(1, index + 1)

    rise, mean_slope = inside - bottom, height / width
    bend = rise * (left_slope + right_slope - 2 * mean_slope)
    a, b, c = height * (mean_slope - left_slope) + bend, height * left_slope - bend, -mean_slope * rise
    fraction = 2 * c / (-b - (b * b - 4 * a * c).clamp(min=0).sqrt())
    return torch.where(y.abs() <= BOUND, left + fraction * width - BOUND, y)


def _bin_sizes(logits: Tensor) -> Tensor:
    return 2 * BOUND * (MINIMUM + (1 - MINIMUM * logits.shape[1]) * logits.softmax(1))
