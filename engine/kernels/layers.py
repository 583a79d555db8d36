"""Stateless layers, and the view of a checkpoint that builds them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv

ALIGNMENT = 16  # tensor cores and wide loads want the channels in multiples of this


def aligned(x: Tensor, dim: int = -1, multiple: int = ALIGNMENT) -> Tensor:
    """With zero channels added along `dim`."""
    x = x.movedim(dim, -1)
    return functional.pad(x, (0, -x.shape[-1] % multiple)).movedim(-1, dim).contiguous()


class Linear(NamedTuple):
    weight: Tensor
    bias: Tensor | None

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class LayerNorm(NamedTuple):
    weight: Tensor
    bias: Tensor
    epsilon: float = 1e-5

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.epsilon)


@dataclass(frozen=True)
class Weights:
    """The tensors under one prefix, handed out on one device in one type."""

    tensors: Mapping[str, Tensor]
    device: torch.device
    dtype: torch.dtype = torch.float32
    prefix: str = ""

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name].to(self.device, self.dtype)

    def has(self, name: str) -> bool:
        return self.prefix + name in self.tensors

    def names(self) -> list[str]:
        return [key.removeprefix(self.prefix) for key in self.tensors if key.startswith(self.prefix)]

    def as_type(self, dtype: torch.dtype) -> "Weights":
        return replace(self, dtype=dtype)

    def under(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def each(self, name: str) -> list["Weights"]:
        """The numbered layers under `name`."""
        numbers = {int(key.partition(".")[0]) for key in self.under(name).names()}
        return [self.under(f"{name}.{number}") for number in sorted(numbers)]

    def linear(self, name: str) -> Linear:
        return Linear(self[f"{name}.weight"], self._bias(name))

    def conv(self, name: str, dilation: int = 1) -> Conv:
        return Conv(self[f"{name}.weight"], self._bias(name), dilation)

    def norm(self, name: str) -> LayerNorm:
        return LayerNorm(self[f"{name}.weight"], self[f"{name}.bias"])

    def _bias(self, name: str) -> Tensor | None:
        return self[f"{name}.bias"] if self.has(f"{name}.bias") else None
