"""The code predictor: a small transformer that makes a frame's other codes from its first, one pass for each.

A frame is 75 passes through a small layer, so the count of kernels decides its time.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.layer import Layer
from evenvox.engine.autoregressive.llama import rotations
from evenvox.engine.autoregressive.matrices import Full
from evenvox.engine.kernels.attention import Heads
from evenvox.engine.kernels.attention.choice import graph_seconds, quickest_correct, relative_error
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.qwen3_tts.config import PredictorConfig
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS
from evenvox.engine.models.qwen3_tts.predictor_blocks import Blocks, Projection, compiled_blocks, fused_blocks
from evenvox.engine.runtime import Runtime

NARROWING = "small_to_mtp_projection"
FEW_ROWS, TIMED_ROWS, MANY_ROWS = 16, 8, 256
TOLERANCE = 0.1  # two ways of rounding to bfloat16 differ by a tenth of it

Pick = Callable[[Tensor, int], Tensor]
"""(logits, codebook) to each row's code."""


class Pass(NamedTuple):
    table: Tensor
    """The embeddings of the code that goes in, already at the predictor's width."""
    head: Projection
    """To the logits of the next code."""


class Predictor:
    """Like any head it stays at full precision. `tables` are the codebooks' embeddings, at the talker's width."""

    def __init__(self, config: PredictorConfig, weights: Weights, tables: list[Tensor], runtime: Runtime) -> None:
        self._heads = heads = Heads(config.num_attention_heads, config.num_key_value_heads, config.head_dim)
        norm, epsilon = weights["model.norm.weight"], config.rms_norm_eps
        self._layers = [Layer(layer, heads, epsilon, Full) for layer in weights.each("model.layers")]
        self._starts = [Projection(layer.attention_norm, epsilon, layer.qkv) for layer in self._layers]
        self._rotations = rotations({"rope_theta": config.rope_theta}, heads.width, CODEBOOKS).to(runtime.device)
        self._narrowing = weights.linear(NARROWING) if weights.has(f"{NARROWING}.weight") else None
        self._passes = [
            Pass(self._narrowed(table), Projection(norm, epsilon, Full(head["weight"])))
            for table, head in zip(tables[:-1], weights.each("lm_head"), strict=True)
        ]
        self._for_many = self._for_few = compiled_blocks(runtime)
        if runtime.compiled and runtime.half is torch.bfloat16:
            self._for_few = self._quickest_for_few(tables[0], runtime)

    def __call__(self, hidden: Tensor, first: Tensor, pick: Pick) -> Tensor:
        """A frame's codes, [rows, CODEBOOKS], from the talker's hidden state and the `first` of them."""
        return self._frame(self._for_few if len(hidden) <= FEW_ROWS else self._for_many, hidden, first, pick)

    def _frame(self, blocks: Blocks, hidden: Tensor, first: Tensor, pick: Pick) -> Tensor:
        rows, heads, codes = len(hidden), self._heads, [first]
        histories = hidden.new_empty(len(self._layers), rows, 2 * heads.kv, CODEBOOKS, heads.width)
        for book, (table, head) in enumerate(self._passes, 1):
            x, positions = table.index_select(0, codes[-1]), [book]
            if book == 1:  # the hidden state comes first, and shares this pass
                x, positions = torch.cat([self._narrowed(hidden), x]), [0, 1]
            projected = blocks.project(self._starts[0], x)
            for layer, history, following in zip(self._layers, histories, [*self._starts[1:], head], strict=True):
                assert layer.head_norms
                attended = projected.new_empty(len(x), heads.queries * heads.width)
                for position, qkv, out in zip(positions, projected.split(rows), attended.split(rows), strict=True):
                    blocks.attend(qkv, layer.head_norms, self._rotations, history, position, out)
                x, projected = blocks.between(layer, following, x, attended)
            codes.append(pick(projected[-rows:], book))
        return torch.stack(codes, 1)

    def _narrowed(self, x: Tensor) -> Tensor:
        return (self._narrowing(x) if self._narrowing else x).float()

    def _quickest_for_few(self, examples: Tensor, runtime: Runtime) -> Blocks:
        def logits(blocks: Blocks, rows: int = TIMED_ROWS) -> Tensor:
            hidden, made = examples[:rows], list[Tensor]()
            codes = torch.arange(len(hidden), dtype=torch.int32, device=hidden.device) % len(self._passes[-1].table)

            def forced(each: Tensor, _: int) -> Tensor:
                made.append(each)
                return codes

            self._frame(blocks, hidden, codes, forced)
            return torch.cat(made)

        logits(self._for_many, MANY_ROWS)  # the compiler tunes for the first size that it sees
        expected = logits(self._for_many)
        return quickest_correct(
            "Code prediction for a few rows",
            [self._for_many, fused_blocks(runtime)],
            self._for_many,
            lambda blocks: relative_error(logits(blocks), expected),
            lambda blocks: graph_seconds(runtime, lambda: logits(blocks), 1) / len(self._layers) / len(self._passes),
            TOLERANCE,
        )
