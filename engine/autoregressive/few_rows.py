"""Where the kernels for a few rows are used."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from evenvox.engine.autoregressive.blocks import EARLY_CAPABILITY
from evenvox.engine.autoregressive.layer import Layer
from evenvox.engine.autoregressive.matrices import Full
from evenvox.engine.kernels.choice import TENSOR_CORE_CAPABILITY
from evenvox.engine.runtime import Runtime

if TYPE_CHECKING:
    from evenvox.engine.autoregressive.few_layers import FewLayers

MOST_ROWS = 32
MOST_WIDTH = 2048  # a wider model's time goes into reading its weights, whatever the kernel
STEP = 256  # a matrix's inputs must be a multiple of it


def starts_early(runtime: Runtime) -> bool:
    """Whether a kernel can start before the one before it has ended."""
    return runtime.on_gpu and torch.cuda.get_device_capability() >= EARLY_CAPABILITY


def layers_of(layers: Sequence[Layer], norm: Tensor, rotations: Tensor, runtime: Runtime) -> "FewLayers | None":
    """None unless the card and the matrices suit them."""
    if not (runtime.compiled and torch.cuda.get_device_capability() >= TENSOR_CORE_CAPABILITY):
        return None
    matrices = [each for layer in layers for each in (layer.qkv, layer.attended, layer.gate_up, layer.down)]
    if len(norm) > MOST_WIDTH or any(not isinstance(each, Full) or each.weight.shape[1] % STEP for each in matrices):
        return None
    from evenvox.engine.autoregressive.few_layers import FewLayers

    return FewLayers(layers, norm, rotations, starts_early(runtime))
