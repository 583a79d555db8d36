"""Adaptive instance normalisation (Huang and Belongie, 2017) over packed sentences, with the activation after it."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.spans import Spans

EPSILON = 1e-5
SLOPE = 0.2

StyledNorm = Callable[[Tensor, Tensor, Spans], Tensor]


def styled_norm(x: Tensor, style: Tensor, spans: Spans, alpha: Tensor | None = None, lead: int = 0) -> Tensor:
    """Normalises each channel of `x` [positions * run, channels] over each sentence, in float32. Zero outside them.

    `style` [slots, 2 * channels] is each sentence's new spread and mean. The activation is Snake (Ziyin et al., 2020)
    with the frequencies `alpha` [channels], or a leaky ReLU without them.
    """
    owners, starts, ends = spans
    run = len(x) // len(owners)
    outside = ~spans.mask(run, lead).view(-1, run, 1)
    y = x.view(len(owners), run, -1).float().masked_fill(outside, 0)
    owned = torch.arange(len(starts), device=x.device)[:, None] == owners
    averaging = owned / ((ends - starts) * run + lead).clamp(min=1)[:, None]
    mean = averaging @ y.sum(1)
    variance = (averaging @ y.square().sum(1) - mean.square()).clamp(min=0)
    spread, centre = style.chunk(2, 1)
    scale = spread * torch.rsqrt(variance + EPSILON)
    y.mul_(scale[owners, None]).add_((centre - mean * scale)[owners, None])
    y = functional.leaky_relu_(y, SLOPE) if alpha is None else y.addcdiv_((alpha * y).sin_().square_(), alpha)
    return y.masked_fill_(outside, 0).view_as(x).to(x.dtype)
