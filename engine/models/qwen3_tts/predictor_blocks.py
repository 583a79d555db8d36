"""Two ways through the predictor's layers: compiled, at eight kernels a layer, or fused for a few rows, at five."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layer import Layer, rms_norm
from evenvox.engine.autoregressive.matrices import Full, Matrix
from evenvox.engine.kernels.attention import short
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Runtime

EARLY_CAPABILITY = (9, 0)


class Projection(NamedTuple):
    """A norm and then a matrix: the start of a layer, or a head."""

    gains: Tensor
    epsilon: float
    matrix: Matrix


class Blocks(NamedTuple):
    name: str
    project: Callable[[Projection, Tensor], Tensor]
    attend: short.AttendShort
    between: Callable[[Layer, Projection, Tensor, Tensor], tuple[Tensor, Tensor]]
    """(layer, following, x, attended) to `x` after the layer, and its projection."""


def compiled_blocks(runtime: Runtime) -> Blocks:
    attend: short.AttendShort = short.attend_short
    if runtime.compiled:
        from evenvox.engine.kernels.attention import triton_short

        attend = Twins(triton_short.attend_short, attend)
    return Blocks("the compiled blocks", runtime.compile(_project), attend, runtime.compile(_between))


def fused_blocks(runtime: Runtime) -> Blocks:
    from evenvox.engine.autoregressive.triton_few_rows import added_product, normed_product
    from evenvox.engine.kernels.attention import triton_short

    early = runtime.on_gpu and torch.cuda.get_device_capability() >= EARLY_CAPABILITY

    def project(projection: Projection, x: Tensor, gated: bool = False) -> Tensor:
        return normed_product(x, projection.gains, projection.epsilon, _weight(projection.matrix), gated, early)

    def between(layer: Layer, following: Projection, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
        x = added_product(attended, _weight(layer.attended), x, early)
        inner = project(Projection(layer.mlp_norm, layer.epsilon, layer.gate_up), x, gated=True)
        x = added_product(inner, _weight(layer.down), x, early)
        return x, project(following, x)

    return Blocks("the fused kernels", project, partial(triton_short.attend_short, early=early), between)


def _project(projection: Projection, x: Tensor) -> Tensor:
    return projection.matrix(rms_norm(x, projection.gains, projection.epsilon))


def _between(layer: Layer, following: Projection, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
    x = layer.after_attention(x, attended)
    return x, _project(following, x)


def _weight(matrix: Matrix) -> Tensor:
    assert isinstance(matrix, Full)
    return matrix.weight
