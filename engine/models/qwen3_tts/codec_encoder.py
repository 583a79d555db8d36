"""Mimi's encoder (Défossez et al., 2024): a recording to the talker's codes. It runs once for each, on the CPU."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.window_attention import turns_of
from evenvox.engine.models.qwen3_tts.codec_network import codebook
from evenvox.engine.models.qwen3_tts.config import CodecEncoderConfig, Config
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, Codes


@torch.inference_mode()
def reference_codes(samples: NDArray[np.float32], config: Config, tensors: Mapping[str, Tensor]) -> Codes:
    """[samples] at the model's rate to [frames, CODEBOOKS]. A last, partial frame counts."""
    weights, encoder = Weights(tensors, torch.device("cpu")).under("encoder"), config.codec_encoder
    first, *middle, last = weights.each("encoder.layers")
    x = _conv(torch.tensor(samples)[None], first)
    for layer in middle:
        if layer.has("conv.weight"):
            x = _conv(functional.elu(x), layer, halves=True)
        else:
            x = x + _conv(functional.elu(_conv(functional.elu(x), layer.under("block.1"))), layer.under("block.3"))
    x = _conv(functional.elu(x), last).T
    turns = turns_of(len(x), encoder.head_dim, encoder.rope_theta)
    for layer in weights.each("encoder_transformer.layers"):
        x = _transformer_layer(x, layer, turns, encoder)
    x = _conv(x.T, weights.under("downsample"), halves=True, padding="replicate").T

    codes: list[Tensor] = []
    for kind in ("semantic", "acoustic"):
        group = weights.under(f"quantizer.{kind}_residual_vector_quantizer")
        residual = functional.linear(x, group["input_proj.weight"][:, :, 0])
        for layer in group.each("layers")[: CODEBOOKS - len(codes)]:
            entries = codebook(layer["codebook.embed_sum"], layer["codebook.cluster_usage"])
            codes.append(torch.cdist(residual, entries).argmin(1))
            residual = residual - entries[codes[-1]]
    return torch.stack(codes, dim=1).short().numpy()


def _conv(x: Tensor, weights: Weights, *, halves: bool = False, padding: str = "constant") -> Tensor:
    """Causal, over [channels, time]. One that `halves` strides by half of its taps."""
    weight, bias, _ = weights.conv("conv")
    taps = weight.shape[2]
    stride = taps // 2 if halves else 1
    return functional.conv1d(functional.pad(x, (taps - stride, -x.shape[1] % stride), padding), weight, bias, stride)


def _transformer_layer(x: Tensor, weights: Weights, turns: Tensor, config: CodecEncoderConfig) -> Tensor:
    def normed(name: str) -> Tensor:
        return weights.norm(f"{name}_layernorm")._replace(epsilon=config.norm_eps)(x)

    def rotated(heads: Tensor) -> Tensor:
        (low, high), (cos, sin) = heads.chunk(2, dim=-1), turns.unbind(1)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=-1)

    y = normed("input")
    queries, keys, values = (
        weights.linear(f"self_attn.{name}_proj")(y).view(1, len(x), -1, config.head_dim).transpose(1, 2)
        for name in "qkv"
    )
    # The config names a window, but the version of transformers that the makers pin attends to all the past.
    y = functional.scaled_dot_product_attention(rotated(queries), rotated(keys), values, is_causal=True)
    x = x + weights["self_attn_layer_scale.scale"] * weights.linear("self_attn.o_proj")(y[0].transpose(0, 1).flatten(1))
    y = weights.linear("mlp.fc2")(functional.gelu(weights.linear("mlp.fc1")(normed("post_attention"))))
    return x + weights["mlp_layer_scale.scale"] * y
