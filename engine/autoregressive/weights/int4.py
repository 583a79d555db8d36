"""The product with 4-bit weights, in plain PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional


def widened(words: Tensor, affine: Tensor) -> Tensor:
    """The weights, [outputs, inputs] in float32."""
    levels = torch.cat([words >> 4 * index & 15 for index in range(4)], 2)
    step, offset = affine.float().chunk(2, 2)
    return ((16 + levels) * step + offset).transpose(0, 1).flatten(1)


def int4_product(x: Tensor, words: Tensor, affine: Tensor, splits: int, early: bool = False) -> Tensor:
    """[rows, splits, outputs], to be summed over the splits."""
    product = functional.linear(x, widened(words, affine).to(x.dtype))
    return functional.pad(product[:, None], (0, 0, 0, splits - 1))
