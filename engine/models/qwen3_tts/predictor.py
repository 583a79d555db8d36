"""The code predictor: a small transformer that makes a frame's other codes from its first, one pass for each.

A frame is 75 passes through a small layer, so the count of kernels decides its time.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layers.choice import FEW_ROWS, for_few_rows
from evenvox.engine.autoregressive.layers.layer import Layer, rms_norm
from evenvox.engine.autoregressive.llama import rotations
from evenvox.engine.autoregressive.weights.matrices import Matrix, unrounded
from evenvox.engine.kernels.attention import Heads, short
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models.qwen3_tts.config import PredictorConfig
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS
from evenvox.engine.runtime import Runtime

NARROWING = "small_to_mtp_projection"

Pick = Callable[[Tensor, int], Tensor]
"""(logits, codebook) to each row's code."""

Pass = Callable[[Tensor, Tensor | None, Sequence[Tensor], Sequence[int], Matrix], Tensor]
"""As `FewLayers.logits`."""


class Projection(NamedTuple):
    """A norm and then a matrix: the start of a layer, or a head."""

    gains: Tensor
    epsilon: float
    matrix: Matrix


class Predictor:
    """Like any head it stays at full precision. `tables` are the codebooks' embeddings, at the talker's width."""

    def __init__(self, config: PredictorConfig, weights: Weights, tables: list[Tensor], runtime: Runtime) -> None:
        self._heads = heads = Heads(config.num_attention_heads, config.num_key_value_heads, config.head_dim)
        self._norm, self._epsilon = weights["model.norm.weight"], config.rms_norm_eps
        self._layers = [Layer(layer, heads, self._epsilon, unrounded) for layer in weights.each("model.layers")]
        self._rotations = rotations({"rope_theta": config.rope_theta}, heads.width, CODEBOOKS).to(runtime.device)
        self._narrowing = weights.linear(NARROWING) if weights.has(f"{NARROWING}.weight") else None
        self._tables = [self._narrowed(table) for table in tables[:-1]]
        self._outputs = [unrounded(head["weight"]) for head in weights.each("lm_head")]
        self._project, self._between = runtime.compile(_project), runtime.compile(_between)
        self._attend: short.AttendShort = short.attend_short
        self._for_few: Pass = self._logits
        if runtime.compiled:
            from evenvox.engine.kernels.attention import triton_short

            self._attend = Twins(triton_short.attend_short, short.attend_short)
        if few := for_few_rows(self._layers, self._norm, self._rotations, runtime):
            self._for_few = Twins(few.logits, self._logits)

    def __call__(self, hidden: Tensor, first: Tensor, pick: Pick) -> Tensor:
        """A frame's codes, [rows, CODEBOOKS], from the talker's hidden state and the `first` of them."""
        rows, heads, codes = len(hidden), self._heads, [first]
        histories = hidden.new_empty(len(self._layers), rows, 2 * heads.kv, CODEBOOKS, heads.width).unbind()
        for book, (table, head) in enumerate(zip(self._tables, self._outputs, strict=True), 1):
            chosen: Tensor | None = codes[-1]
            positions = [book]
            if book == 1:  # the hidden state comes first, and shares this pass
                table = torch.cat([self._narrowed(hidden), table.index_select(0, first)])
                chosen, positions = None, [0, 1]
            logits = self._for_few if rows * len(positions) <= FEW_ROWS else self._logits
            codes.append(pick(logits(table, chosen, histories, positions, head)[-rows:], book))
        return torch.stack(codes, 1)

    def _logits(
        self, table: Tensor, chosen: Tensor | None, caches: Sequence[Tensor], positions: Sequence[int], head: Matrix
    ) -> Tensor:
        starts = [Projection(layer.attention_norm, self._epsilon, layer.qkv) for layer in self._layers]
        ends, turns = [*starts[1:], Projection(self._norm, self._epsilon, head)], len(positions)
        x = table if chosen is None else table.index_select(0, chosen)
        projected = self._project(starts[0], x)
        for layer, history, following in zip(self._layers, caches, ends, strict=True):
            assert layer.head_norms
            attended = projected.new_empty(len(x), self._heads.queries * self._heads.width)
            for position, qkv, out in zip(positions, projected.chunk(turns), attended.chunk(turns), strict=True):
                self._attend(qkv, layer.head_norms, self._rotations, history, position, out)
            x, projected = self._between(layer, following, x, attended)
        return projected

    def _narrowed(self, x: Tensor) -> Tensor:
        return (self._narrowing(x) if self._narrowing else x).float()


def _project(projection: Projection, x: Tensor) -> Tensor:
    return projection.matrix(rms_norm(x, projection.gains, projection.epsilon))


def _between(layer: Layer, following: Projection, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
    """`x` after the layer, and its projection."""
    x = layer.after_attention(x, attended)
    return x, _project(following, x)
