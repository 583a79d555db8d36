"""`styled_norm` for a CPU: a sentence at a time, in blocks that stay in the cache from one operation to the next."""

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.instance_norm import EPSILON, SLOPE
from evenvox.engine.kernels.spans import Spans

BLOCK_VALUES = 2**18


def styled_norm(x: Tensor, style: Tensor, spans: Spans, alpha: Tensor | None = None, lead: int = 0) -> Tensor:
    run, y, done = len(x) // len(spans.owners), x.new_empty(x.shape), 0
    for start, end, own_style in zip(spans.starts.tolist(), spans.ends.tolist(), style, strict=True):
        if start == end:  # the unused slots come last
            break
        rows = slice(start * run - lead, end * run)
        y[done : rows.start] = 0
        _sentence(x[rows], own_style, alpha, y[rows])
        done = rows.stop
    y[done:] = 0
    return y


def _sentence(x: Tensor, style: Tensor, alpha: Tensor | None, y: Tensor) -> None:
    count = -(-x.numel() // BLOCK_VALUES)
    blocks = x.chunk(count)
    sums = torch.stack([torch.stack([each.sum(0), (each * each).sum(0)]) for each in blocks])
    mean, mean_square = sums.sum(0) / len(x)
    spread, centre = style.chunk(2)
    scale = spread * torch.rsqrt((mean_square - mean.square()).clamp(min=0) + EPSILON)
    shift = centre - mean * scale
    if alpha is None:
        functional.leaky_relu_(torch.addcmul(shift, x, scale, out=y), SLOPE)
        return
    scale, shift, inverse = scale * alpha, shift * alpha, 1 / alpha
    for block, result in zip(blocks, y.chunk(count), strict=True):
        sines = torch.addcmul(shift, block, scale, out=result).sin()
        result.addcmul_(sines, sines).mul_(inverse)
