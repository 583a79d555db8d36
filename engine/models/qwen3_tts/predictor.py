"""The code predictor: a small transformer that makes a frame's other codes from its first, one pass for each.

A frame is 75 passes through a small layer, so the count of kernels decides its time: eight for each.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.llama import Layer, rms_norm, rotations
from evenvox.engine.autoregressive.matrices import Full
from evenvox.engine.kernels.attention import Heads, short
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models.qwen3_tts.config import PredictorConfig
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS
from evenvox.engine.runtime import Runtime

PROJECTION = "small_to_mtp_projection"


class Pass(NamedTuple):
    table: Tensor
    """The embeddings of the code that goes in, already projected to the predictor's width."""
    head: Full
    """To the logits of the next code."""


class Predictor:
    """Like any head it stays at full precision. `tables` are the codebooks' embeddings, at the talker's width."""

    def __init__(self, config: PredictorConfig, weights: Weights, tables: list[Tensor], runtime: Runtime) -> None:
        self._heads = heads = Heads(config.num_attention_heads, config.num_key_value_heads, config.head_dim)
        self._layers = [Layer(layer, heads, config.rms_norm_eps, Full) for layer in weights.each("model.layers")]
        self._norm, self._epsilon = weights["model.norm.weight"], config.rms_norm_eps
        self._rotations = rotations({"rope_theta": config.rope_theta}, heads.width, CODEBOOKS).to(runtime.device)
        self._projection = weights.linear(PROJECTION) if weights.has(f"{PROJECTION}.weight") else None
        self._passes = [
            Pass(self._project(table), Full(head["weight"]))
            for table, head in zip(tables[:-1], weights.each("lm_head"), strict=True)
        ]
        self._attend: short.AttendShort = short.attend_short
        if runtime.compiled:
            from evenvox.engine.kernels.attention import triton_short

            self._attend = Twins(triton_short.attend_short, short.attend_short)
        self._enter, self._between = runtime.compile(self._embed), runtime.compile(_between_attentions)
        self._leave = runtime.compile(self._logits)

    def __call__(self, hidden: Tensor, first: Tensor, pick: Callable[[Tensor, int], Tensor]) -> Tensor:
        """A frame's codes, [rows, CODEBOOKS]. `pick(logits, codebook)` draws each one after the `first`."""
        rows, heads, codes = len(hidden), self._heads, [first]
        history = hidden.new_empty(len(self._layers), rows, 2 * heads.kv, CODEBOOKS, heads.width)
        for book, each in enumerate(self._passes):
            if book:
                positions = [book + 1]
                x, qkv = self._enter(each, codes[book])
            else:  # the talker's hidden state comes first, and shares this pass
                positions = [0, 1]
                x = torch.cat([self._project(hidden), each.table[codes[0]]]).float()
                qkv = self._layers[0].project(x)
            for index, layer in enumerate(self._layers):
                attended = qkv.new_empty(len(qkv), heads.queries * heads.width)
                assert layer.head_norms
                for position, own, out in zip(positions, qkv.split(rows), attended.split(rows), strict=True):
                    self._attend(own, layer.head_norms, self._rotations, history[index], position, out)
                if layer is not self._layers[-1]:
                    x, qkv = self._between(layer, self._layers[index + 1], x, attended)
            codes.append(pick(self._leave(each, x, attended)[-rows:], book + 1))
        return torch.stack(codes, 1)

    def _project(self, x: Tensor) -> Tensor:
        return self._projection(x) if self._projection else x

    def _embed(self, each: Pass, codes: Tensor) -> tuple[Tensor, Tensor]:
        x = each.table[codes].float()
        return x, self._layers[0].project(x)

    def _logits(self, each: Pass, x: Tensor, attended: Tensor) -> Tensor:
        return each.head(rms_norm(self._layers[-1].after_attention(x, attended), self._norm, self._epsilon))


def _between_attentions(layer: Layer, following: Layer, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
    x = layer.after_attention(x, attended)
    return x, following.project(x)
