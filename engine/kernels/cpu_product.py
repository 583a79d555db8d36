"""Matrix products through oneDNN. PyTorch's usual library leaves out AVX-512 on AMD's CPUs, at half the speed."""

from functools import cache

from torch import Tensor

from evenvox.engine.kernels.conv import Conv, windows
from evenvox.engine.kernels.layers import Linear
from evenvox.engine.runtime import internals


class Multiplier:
    """Keeps the packed weights of each layer that it has run."""

    def __init__(self) -> None:
        self._product = cache(lambda layer: internals.onednn_product(layer.weight.flatten(1), layer.bias))

    def __call__(self, x: Tensor, conv: Linear | Conv, stride: int = 1, before: int | None = None) -> Tensor:
        """As `matmul_conv`."""
        return self._product(conv)(windows(x, conv.weight.shape[1], stride, before) if isinstance(conv, Conv) else x)
