"""Self-attention with windowed relative positions (Shaw et al., 2018) over packed sentences."""

from collections.abc import Callable

import torch
from torch import Tensor

RelativeAttention = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]


def relative_attention(qkv: Tensor, near_keys: Tensor, near_values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Position `i` attends to positions `starts[i]` up to `ends[i]`, which include `i`.

    `qkv` is [positions, 3 * heads * width], with the queries already scaled. `near_keys` and `near_values` are
    [2 * window + 1, width], and are added to the keys and values within the window around each query.
    Returns [positions, heads * width].
    """
    length, (span, width) = len(qkv), near_keys.shape
    queries, keys, values = qkv.view(length, 3, -1, width).permute(1, 2, 0, 3)
    positions = torch.arange(length, device=qkv.device)
    near = positions[:, None] + torch.arange(span, device=qkv.device) - span // 2
    is_near = (near >= 0) & (near < length)
    near = near.clamp(0, length - 1).expand(len(queries), -1, -1)

    scores = (queries @ keys.mT).scatter_add_(2, near, queries @ near_keys.T * is_near)
    hidden = (positions < starts[:, None]) | (positions >= ends[:, None])
    weights = scores.masked_fill_(hidden, -torch.inf).softmax(2)
    attended: Tensor = weights @ values + (weights.gather(2, near) * is_near) @ near_values
    return attended.transpose(0, 1).flatten(1)
