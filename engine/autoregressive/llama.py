"""The Llama architecture over packed tokens. Attention is passed in, so prefill and decode share everything else."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layers.choice import Blocks, for_few_rows
from evenvox.engine.autoregressive.layers.layer import Layer
from evenvox.engine.autoregressive.weights.formats import check_formats
from evenvox.engine.autoregressive.weights.matrices import FP8_WIDTHS, Given, load_matrix
from evenvox.engine.autoregressive.weights.spreading import with_spread_values
from evenvox.engine.errors import SetupError, some_of
from evenvox.engine.kernels.attention import Heads
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.llama_layout import UNUSED_TENSORS, llama_heads, llama_shapes
from evenvox.engine.runtime import Runtime

HEAD_WIDTHS = (16, 32, 64, 128, 256)  # what the attention kernels take
# Other architectures can have a Llama's very tensors, and differ only in their settings.
IMPLEMENTED: dict[str, tuple[object, ...]] = {
    "model_type": ("llama", "qwen3"),
    "hidden_act": ("silu",),
    "attention_bias": (False,),
    "mlp_bias": (False,),
    "sliding_window": (),
    "partial_rotary_factor": (1,),
}

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""(layer, queries, kv) to the attended values."""


class Llama:
    """`config` and `weights` are a transformers `LlamaModel`'s or `Qwen3Model`'s, less its token table."""

    def __init__(
        self, config: Mapping[str, Any], weights: Weights, max_length: int, runtime: Runtime, given: Given | None = None
    ) -> None:
        _check_layers(config, weights)
        if runtime.on_gpu:
            card, capability = torch.cuda.get_device_name(), torch.cuda.get_device_capability()
            check_formats(runtime.tuning, card, capability, runtime.compiled)
        self.width, self.heads = config["hidden_size"], Heads(*llama_heads(config))
        if runtime.tuning.weights == "fp8" and (self.width % FP8_WIDTHS or config["intermediate_size"] % FP8_WIDTHS):
            raise SetupError("--weights fp8 needs a Llama whose widths are multiples of 16: use --weights int4")
        self.max_length = min(max_length, config["max_position_embeddings"])
        self._rotations = rotations(config, self.heads.width, self.max_length).to(runtime.device)
        self._epsilon = config.get("rms_norm_eps", 1e-6)
        load = partial(load_matrix, runtime=runtime)
        layers: Iterable[Weights] = weights.each("layers")
        if runtime.tuning.kv_cache == "k8v4" and not given:  # what is already quantised cannot be turned
            layers = (with_spread_values(layer, self.heads.width) for layer in layers)
        self.layers = [Layer(layer, self.heads, self._epsilon, load, given) for layer in layers]
        self._norm = weights["norm.weight"]
        self._first, self._between, self._last = Blocks.of(runtime)
        self.for_few = for_few_rows(self.layers, self._norm, self._rotations, runtime)

    def __call__(self, embeddings: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """The final hidden states, [tokens, width]."""
        x, rotation, queries = embeddings.float(), self._rotations[positions], self.heads.queries

        def attended(index: int, qkv: Tensor) -> Tensor:
            return attend(index, qkv[:, :queries], qkv[:, queries:]).flatten(1).contiguous()

        qkv = self._first(self.layers[0], x, rotation)
        for index, (layer, following) in enumerate(pairwise(self.layers)):
            x, qkv = self._between(layer, following, x, attended(index, qkv), rotation)
        return self._last(self.layers[-1], self._norm, x, attended(len(self.layers) - 1, qkv))


def _check_layers(config: Mapping[str, Any], weights: Weights) -> None:
    """Refuse what `Layer` would compute wrongly."""
    settings = {**config, **_rope(config)}
    for name, implemented in IMPLEMENTED.items():
        if settings.get(name) not in (None, *implemented):
            raise SetupError(f"this Llama has {name} {settings[name]!r}, which is not supported")
    if (width := llama_heads(config)[2]) not in HEAD_WIDTHS:
        raise SetupError(f"this Llama's heads are {width} wide, which is not supported")
    stored, known = (
        {name for name in names if not re.fullmatch(UNUSED_TENSORS, name)}
        for names in (weights.names(), llama_shapes({"vocab_size": 0, **config}))
    )
    if extra := sorted(stored - known):
        raise SetupError(f"this Llama has tensors that are not supported: {some_of(extra, 3)}")
    if missing := sorted(known - stored):
        raise SetupError(f"this Llama lacks {some_of(missing, 3)}")


def _rope(config: Mapping[str, Any]) -> Mapping[str, Any]:
    return config.get("rope_parameters") or config.get("rope_scaling") or {}


def rotations(config: Mapping[str, Any], width: int, length: int) -> Tensor:
    """[position, (own, other), half, width / 2]: the factors on a head's own half and on its other half."""
    rope = _rope(config)
    theta = rope.get("rope_theta") or config.get("rope_theta", 10_000.0)
    rates = theta ** (-torch.arange(0, width, 2) / width)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "llama3":  # slows the rotations that make few turns over the first training's length
        turns, low = rates * rope["original_max_position_embeddings"] / math.tau, rope["low_freq_factor"]
        kept = ((turns - low) / (rope["high_freq_factor"] - low)).clamp(0, 1)
        rates = torch.lerp(rates / rope["factor"], rates, kept)
    elif kind != "default":
        raise SetupError(f"this Llama has {kind} rotary scaling, which is not supported")
    angles = torch.outer(torch.arange(length).float(), rates)
    return torch.stack([angles.cos(), angles.cos(), -angles.sin(), angles.sin()], 1).view(length, 2, 2, -1)
