"""`relative_attention` for a CPU: a sentence at a time, so that a batch's cost does not grow with its square."""

from itertools import pairwise

import torch
from torch import Tensor

from evenvox.engine.kernels.relative_attention import relative_attention as plain_attention


def relative_attention(qkv: Tensor, near_keys: Tensor, near_values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    # A gap goes with the sentence after it, and the padding with the last.
    cuts = ends[ends - starts > 1].unique_consecutive()[:-1].tolist()
    parts = [
        plain_attention(qkv[a:b], near_keys, near_values, starts[a:b] - a, ends[a:b] - a)
        for a, b in pairwise([0, *cuts, len(qkv)])
    ]
    return torch.cat(parts)
