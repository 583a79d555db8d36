"""What runs before a Llama's first attention, between each and the next, and after the last."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layer import Layer, after_last_attention, between_attentions
from evenvox.engine.kernels.choice import TENSOR_CORE_CAPABILITY
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Runtime

EARLY_CAPABILITY = (9, 0)


class Blocks(NamedTuple):
    first: Callable[[Layer, Tensor, Tensor], Tensor] = Layer.before_attention
    between: Callable[[Layer, Layer, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]] = between_attentions
    last: Callable[[Layer, Tensor, Tensor, Tensor], Tensor] = after_last_attention

    @classmethod
    def of(cls, runtime: Runtime) -> "Blocks":
        plain = cls()
        if not runtime.compiled:
            return plain
        from evenvox.engine.autoregressive.fused_layer import FusedLayers

        capability = torch.cuda.get_device_capability()
        fused = FusedLayers(runtime.half, capability >= TENSOR_CORE_CAPABILITY, capability >= EARLY_CAPABILITY)
        return cls(Twins(fused.first, plain.first), Twins(fused.between, plain.between), Twins(fused.last, plain.last))
