"""One of a Llama's layers, cut at its attention."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.autoregressive.weights.matrices import Given, Matrix
from evenvox.engine.kernels.attention import Heads
from evenvox.engine.kernels.attention.rotary import HeadNorms, rotated
from evenvox.engine.kernels.layers import Weights


def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    return (x * torch.rsqrt(x.square().mean(1, keepdim=True) + epsilon) * weight).to(weight.dtype)


class Layer:
    """The residual stream `x` is float32, because it grows large."""

    def __init__(
        self,
        weights: Weights,
        heads: Heads,
        epsilon: float,
        load: Callable[[Tensor], Matrix],
        given: Given | None = None,
    ) -> None:
        def matrix(*parts: str) -> Matrix:
            names = [f"{part}_proj.weight" for part in parts]
            ready = given([weights.prefix + name for name in names]) if given else None
            return ready or load(torch.cat([weights[name] for name in names]))

        self.heads, self.epsilon = heads, epsilon
        self.attention_norm = weights["input_layernorm.weight"]
        self.qkv, self.attended = matrix("self_attn.q", "self_attn.k", "self_attn.v"), matrix("self_attn.o")
        self.mlp_norm = weights["post_attention_layernorm.weight"]
        self.gate_up, self.down = matrix("mlp.gate", "mlp.up"), matrix("mlp.down")
        self.matrices = self.qkv, self.attended, self.gate_up, self.down
        self.nbytes = sum(each.nbytes for each in self.matrices)
        self.head_norms = None
        if weights.has("self_attn.q_norm.weight"):
            queries, keys = weights["self_attn.q_norm.weight"], weights["self_attn.k_norm.weight"]
            self.head_norms = HeadNorms.of(queries, keys, heads, epsilon)

    def before_attention(self, x: Tensor, rotation: Tensor) -> Tensor:
        return rotated(self.qkv(rms_norm(x, self.attention_norm, self.epsilon)), rotation, self.heads, self.head_norms)

    def after_attention(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.attended(attended)
        gate, up = self.gate_up(rms_norm(x, self.mlp_norm, self.epsilon)).chunk(2, 1)
        return x + self.down(functional.silu(gate) * up)


def between_attentions(
    layer: Layer, following: Layer, x: Tensor, attended: Tensor, rotation: Tensor
) -> tuple[Tensor, Tensor]:
    """The residual stream, and the following layer's rotated heads. A kernel can span the two layers."""
    x = layer.after_attention(x, attended)
    return x, following.before_attention(x, rotation)


def after_last_attention(layer: Layer, norm: Tensor, x: Tensor, attended: Tensor) -> Tensor:
    return rms_norm(layer.after_attention(x, attended), norm, layer.epsilon)
