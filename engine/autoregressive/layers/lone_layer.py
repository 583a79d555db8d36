"""`between_attentions` for 4-bit weights and one or two rows, in four kernels."""

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layers.layer import Layer
from evenvox.engine.autoregressive.layers.triton_int4_few import BLOCK_OUTPUTS, MOST_ROWS, product
from evenvox.engine.autoregressive.weights.matrices import Int4, Matrix
from evenvox.engine.autoregressive.weights.rounding import GROUP


def takes(layer: Layer, following: Layer, attended: Tensor) -> bool:
    if len(attended) > MOST_ROWS or attended.dtype is not torch.float16 or following.head_norms:
        return False
    matrices = layer.attended, layer.gate_up, layer.down, following.qkv
    return all(isinstance(each, Int4) and not any(size % GROUP for size in each.shape) for each in matrices)


def between(
    layer: Layer, following: Layer, x: Tensor, attended: Tensor, rotation: Tensor, early: bool
) -> tuple[Tensor, Tensor]:
    mix, gate_up, down, qkv = map(_int4, (layer.attended, layer.gate_up, layer.down, following.qkv))
    (rows, width), heads, inner = x.shape, following.heads, down.shape[1]

    def add(x: Tensor, inputs: Tensor, matrix: Int4, **ending: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        summed, squares = torch.empty_like(x), x.new_empty(rows, width // BLOCK_OUTPUTS)
        out = product(inputs, matrix, inputs.new_empty(x.shape), squares, early, residual=x, summed=summed, **ending)
        return summed, out, squares

    x, even, squares = add(x, attended, mix, gains=mix.half_gains, norm=layer.mlp_norm, factors=gate_up.gains)
    gated = even.new_empty(rows, inner)
    product(even, gate_up, gated, squares, early, factors=down.gains, APART=inner, EPSILON=layer.epsilon)
    x, even, squares = add(x, gated, down, norm=following.attention_norm, factors=qkv.gains)
    out, turned = even.new_empty(rows, qkv.shape[0] // heads.width, heads.width), heads.queries + heads.kv
    ending = {"APART": heads.width // 2, "TURNED": turned * heads.width, "EPSILON": following.epsilon}
    return x, product(even, qkv, out, squares, early, rotation=rotation, **ending)


def _int4(matrix: Matrix) -> Int4:
    assert isinstance(matrix, Int4)
    return matrix
