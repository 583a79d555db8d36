"""Causal attention to a stream's last few frames, with rotary positions, over pieces packed end to end.

Keys are kept unrotated and turned by their distance from the query, so a stream's age costs no precision.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from evenvox.engine.kernels.history import History

WindowAttention = Callable[[Tensor, History, Tensor, Tensor], Tensor]


def turns_of(window: int, head_width: int, base: float) -> Tensor:
    """Float32 [window, 2, head_width / 2]: the cosines and sines for a key that lies so many frames back."""
    frequencies = base ** -(torch.arange(0, head_width, 2, dtype=torch.float64) / head_width)
    angles = torch.arange(window)[:, None] * frequencies
    return torch.stack([angles.cos(), angles.sin()], dim=1).float()


def window_attention(projected: Tensor, history: History, timeline: Tensor, turns: Tensor) -> Tensor:
    """Queries, keys and values [frames, 3 * width] to [frames, width]. `history` holds earlier keys and values."""
    (frames, columns), (window, _, half) = projected.shape, turns.shape
    width, lags = columns // 3, torch.arange(window, device=projected.device)
    time, slot, start, _, _ = timeline[:, :, None].unbind(1)
    then = time - lags
    new = projected[(torch.arange(frames, device=lags.device)[:, None] - lags).clamp(min=0), width:]
    seen = torch.where((then >= start)[:, :, None], new, history.rings[slot * history.span + then % history.span])
    keys, values = seen.float().view(frames, window, 2, -1, 2 * half).unbind(2)
    (low, high), (cos, sin) = keys.chunk(2, dim=3), turns[:, :, None].unbind(1)
    keys = torch.cat([low * cos + high * sin, high * cos - low * sin], dim=3)
    scores = (projected[:, :width].view(frames, 1, -1, 2 * half) * keys).sum(3, keepdim=True) * (2 * half) ** -0.5
    weights = scores.masked_fill((then < 0)[:, :, None, None], -torch.inf).softmax(1)
    return torch.sum(weights * values, 1).flatten(1).to(projected.dtype)
