"""The Llama architecture over packed tokens. Attention is passed in, so prefill and decode share everything else."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.attention import Heads
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""(layer, queries, kv) to the attended values."""


def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    return (x * torch.rsqrt(x.square().mean(1, keepdim=True) + epsilon) * weight).to(weight.dtype)


class Layer:
    """Two compiled blocks around the attention. The residual stream `x` is float32, because it grows large."""

    def __init__(self, weights: Weights, heads: Heads, epsilon: float, runtime: Runtime) -> None:
        self.heads, self.epsilon = heads, epsilon
        self.attention_norm = weights["input_layernorm.weight"]
        self.qkv = torch.cat([weights[f"self_attn.{role}_proj.weight"] for role in "qkv"])
        self.attended = weights["self_attn.o_proj.weight"]
        self.mlp_norm = weights["post_attention_layernorm.weight"]
        self.gate_up = torch.cat([weights["mlp.gate_proj.weight"], weights["mlp.up_proj.weight"]])
        self.down = weights["mlp.down_proj.weight"]
        self.before, self.after = runtime.compile(self._before), runtime.compile(self._after)

    def _before(self, x: Tensor, update: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
        """Adds the last layer's `update` here, where that fuses with the norm."""
        x = x + update
        qkv = functional.linear(rms_norm(x, self.attention_norm, self.epsilon), self.qkv)
        halves = qkv.unflatten(1, (-1, 2, self.heads.width // 2))
        rotated = halves * rotation[:, None, 0] + halves.flip(2) * rotation[:, None, 1]
        is_value = torch.arange(halves.shape[1], device=x.device) >= self.heads.queries + self.heads.kv
        return x, torch.where(is_value[:, None, None], halves, rotated.to(qkv.dtype)).flatten(2)

    def _after(self, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
        x = x + functional.linear(attended, self.attended)
        gate, up = functional.linear(rms_norm(x, self.mlp_norm, self.epsilon), self.gate_up).chunk(2, 1)
        return x, functional.linear(functional.silu(gate) * up, self.down)


class Llama:
    """`config` and `weights` are a transformers `LlamaModel`'s, less its token table."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, max_length: int, runtime: Runtime) -> None:
        if config.get("attention_bias") or config.get("mlp_bias") or config.get("hidden_act", "silu") != "silu":
            raise SetupError("this Llama has biases or an activation other than SiLU, which are not supported")
        self.width, queries = config["hidden_size"], config["num_attention_heads"]
        head_width = config.get("head_dim") or self.width // queries
        self.heads = Heads(queries, config.get("num_key_value_heads") or queries, head_width)
        self.max_length = min(max_length, config["max_position_embeddings"])
        self._epsilon = config.get("rms_norm_eps", 1e-6)
        self.layers = [Layer(layer, self.heads, self._epsilon, runtime) for layer in weights.each("layers")]
        self._norm = weights["norm.weight"]
        self._rotations = _rotations(config, head_width, self.max_length).to(runtime.device)
        self._finish = runtime.compile(self._final_norm)

    def __call__(self, embeddings: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The final hidden states, [tokens, width]."""
        rotation, queries = self._rotations[positions], self.heads.queries
        x, update = torch.zeros_like(embeddings, dtype=torch.float32), embeddings
        for index, layer in enumerate(self.layers):
            x, qkv = layer.before(x, update, rotation)
            x, update = layer.after(x, attend(index, qkv[:, :queries], qkv[:, queries:]).flatten(1).contiguous())
        return self._finish(x, update)

    def _final_norm(self, x: Tensor, update: Tensor) -> Tensor:
        return rms_norm(x + update, self._norm, self._epsilon)


def _rotations(config: Mapping[str, Any], width: int, length: int) -> Tensor:
    """[position, (own, other), half, width / 2]: the factors on a head's own half and on its other half."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise SetupError("this Llama has scaled rotary positions, which are not supported")
    theta = rope.get("rope_theta") or config.get("rope_theta", 10_000.0)
    angles: Tensor = torch.outer(torch.arange(length).float(), theta ** (-torch.arange(0, width, 2) / width))
    return torch.stack([angles.cos(), angles.cos(), -angles.sin(), angles.sin()], 1).view(length, 2, 2, -1)
