"""Which kernels run a stack of layers. `layer` is the plain twin of every way.

Each way is quickest somewhere, because the fewer the rows, the more of a step is spent between its kernels:
`few_layers` up to `FEW_ROWS`, `lone_layer` for two rows with 4-bit weights, and `fused_layer` for all the rest.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layers.layer import Layer, after_last_attention, between_attentions
from evenvox.engine.autoregressive.weights.matrices import Full
from evenvox.engine.kernels.choice import TENSOR_CORE_CAPABILITY
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Runtime

if TYPE_CHECKING:
    from evenvox.engine.autoregressive.layers.few_layers import FewLayers

EARLY_CAPABILITY = (9, 0)

# What `FewLayers` takes.
FEW_ROWS = 32
MOST_WIDTH = 2048  # a wider model's time goes into reading its weights, whatever the kernel
WHOLE_INPUTS = 256  # a matrix's inputs are a multiple of it


class Blocks(NamedTuple):
    """What runs before the first attention, between each and the next, and after the last."""

    first: Callable[[Layer, Tensor, Tensor], Tensor] = Layer.before_attention
    between: Callable[[Layer, Layer, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]] = between_attentions
    last: Callable[[Layer, Tensor, Tensor, Tensor], Tensor] = after_last_attention

    @classmethod
    def of(cls, runtime: Runtime) -> "Blocks":
        plain = cls()
        if not runtime.compiled:
            return plain
        from evenvox.engine.autoregressive.layers.fused_layer import FusedLayers

        fused = FusedLayers(runtime.half, _has_tensor_cores(), starts_early(runtime))
        return cls(Twins(fused.first, plain.first), Twins(fused.between, plain.between), Twins(fused.last, plain.last))


def for_few_rows(layers: Sequence[Layer], norm: Tensor, rotations: Tensor, runtime: Runtime) -> "FewLayers | None":
    """None unless the card and the matrices suit them."""
    if not (runtime.compiled and _has_tensor_cores()) or len(norm) > MOST_WIDTH:
        return None
    matrices = (each for layer in layers for each in layer.matrices)
    if any(not isinstance(each, Full) or each.shape[1] % WHOLE_INPUTS for each in matrices):
        return None
    from evenvox.engine.autoregressive.layers.few_layers import FewLayers

    return FewLayers(layers, norm, rotations, starts_early(runtime))


def starts_early(runtime: Runtime) -> bool:
    """Whether a kernel can start before the one before it has ended."""
    return runtime.on_gpu and torch.cuda.get_device_capability() >= EARLY_CAPABILITY


def _has_tensor_cores() -> bool:
    return torch.cuda.get_device_capability() >= TENSOR_CORE_CAPABILITY
