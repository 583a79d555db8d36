"""What happens to queries and keys before attention: a norm for each head, if the model has them, then rotation."""

from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.kernels.attention.interface import Heads


class HeadNorms(NamedTuple):
    gains: Tensor
    """[query heads + 2 * kv heads, width]. The values' rows are there for the shape alone."""
    epsilon: float

    @classmethod
    def of(cls, queries: Tensor, keys: Tensor, heads: Heads, epsilon: float) -> "HeadNorms":
        return cls(torch.cat([queries.expand(heads.queries, -1), keys.expand(2 * heads.kv, -1)]).float(), epsilon)


def rotated(qkv: Tensor, rotation: Tensor, heads: Heads, norms: HeadNorms | None) -> Tensor:
    """[n, all heads * width] to [n, all heads, width], with `rotation` [n, (own, other), half, width / 2]."""
    halves = qkv.unflatten(1, (-1, 2, heads.width // 2))
    scaled = halves if norms is None else halves * norms.gains.view(halves.shape[1:])
    turned = scaled * rotation[:, None, 0] + scaled.flip(2) * rotation[:, None, 1]
    if norms is not None:
        turned = turned * torch.rsqrt(halves.float().square().mean((2, 3), keepdim=True) + norms.epsilon)
    is_value = torch.arange(halves.shape[1], device=qkv.device) >= heads.queries + heads.kv
    return torch.where(is_value[:, None, None], halves, turned.to(qkv.dtype)).flatten(2)
