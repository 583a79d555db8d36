"""Causal convolution over streams that arrive in pieces, at any number of rows to a frame.

Tensors are [frames, rate, channels], and one timeline (see `history`) has a row for each frame. A layer's `past` is
[slots + 1, span, channels]: the latest rows of its input from each stream, oldest first, and a spare slot.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class SnakeConv(NamedTuple):
    """A convolution, and the SnakeBeta that follows it: `y + gain * sin(frequency * y) ** 2`.

    Activating an output costs one sine for each value, where activating an input would cost one for each tap.
    """

    weight: Tensor
    """[outputs, taps, inputs]"""
    finish: Tensor
    """Float32 [3, outputs]: the bias, the frequency and the gain."""
    dilation: int = 1


class Signal(NamedTuple):
    activated: Tensor
    raw: Tensor | None
    """Before the activation, for a later residual sum."""


SnakeConvolve = Callable[[Tensor, Tensor, Tensor, SnakeConv, SnakeConv | None, Tensor | None, bool], Signal]


def snake_conv(
    x: Tensor,
    past: Tensor,
    timeline: Tensor,
    conv: SnakeConv,
    mix: SnakeConv | None,
    residual: Tensor | None,
    keeps_raw: bool,
) -> Signal:
    """`conv`, then the pointwise `mix` if there is one. `residual` is added before the last activation."""
    y = _convolved(with_past(x, past, timeline), conv)
    if mix:
        y, conv = _convolved(_activated(y, conv).to(x.dtype), mix), mix
    if residual is not None:
        y += residual
    return Signal(_activated(y, conv).to(x.dtype), y.to(x.dtype) if keeps_raw else None)


def _convolved(x: Tensor, conv: SnakeConv) -> Tensor:
    # As channels-last images one pixel high, which cuDNN and oneDNN run without transposing anything.
    images, weight = x[:, None].permute(0, 3, 1, 2), conv.weight[:, None].permute(0, 3, 1, 2)
    y = functional.conv2d(images, weight, dilation=(1, conv.dilation))
    return y[:, :, 0].mT.contiguous() + conv.finish[0]


def _activated(y: Tensor, conv: SnakeConv) -> Tensor:
    _, frequency, gain = conv.finish
    return torch.addcmul(y, (y * frequency).sin_().square_(), gain)


def with_past(x: Tensor, past: Tensor, timeline: Tensor) -> Tensor:
    """[frames, span + rate, channels]: each frame's rows, after those that precede them in their stream."""
    rate, span = x.shape[1], past.shape[1]
    time, slot, start, _, _ = timeline[:, :, None].unbind(1)
    lags = torch.arange(span, 0, -1, device=x.device)
    in_piece = (time - start) * rate - lags
    rows = torch.arange(len(x), device=x.device)[:, None] * rate - lags
    new, kept = x.flatten(0, 1)[rows.clamp(min=0)], past[slot, (span + in_piece).clamp(max=span - 1)]
    return torch.cat([torch.where(in_piece[:, :, None] >= 0, new, kept.to(x.dtype)), x], dim=1)


KeepPast = Callable[[Tensor, Tensor, Tensor], None]


def keep_past(x: Tensor, past: Tensor, timeline: Tensor) -> None:
    """Move each stream's `past` on to the end of its piece of `x`."""
    time, slot, _, end, _ = timeline.unbind(1)
    latest = with_past(x, past, timeline)[:, x.shape[1] :]
    past[torch.where(time == end - 1, slot, len(past) - 1)] = latest.to(past.dtype)


def causal_upsampling_weight(transposed: Tensor, stride: int) -> Tensor:
    """A right-trimmed transposed convolution's [inputs, outputs, taps * stride] as [stride * outputs, taps, inputs].

    That plain convolution makes all `stride` phases at once.
    """
    return torch.unflatten(transposed, 2, (-1, stride)).flip(2).permute(3, 1, 2, 0).flatten(0, 1).contiguous()
