"""Qwen3-TTS's language model, as the autoregressive engine takes it. One step makes a whole frame."""

from collections.abc import Mapping
from functools import partial

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from evenvox.engine.autoregressive import Embedding, Llama
from evenvox.engine.autoregressive.drawing import picking
from evenvox.engine.autoregressive.drawing.head import Choose
from evenvox.engine.autoregressive.layers.choice import starts_early
from evenvox.engine.kernels import noise
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models.qwen3_tts.config import Config, TalkerConfig
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, MAX_FRAMES, MAX_PROMPT_ROWS, NONE, Details, codes_of
from evenvox.engine.models.qwen3_tts.predictor import Predictor
from evenvox.engine.runtime import Runtime

FOLDED_ROWS = 8192  # of the text's table at a time


class FrameHead:
    """Draws a frame's first code from the talker, and the others from the predictor."""

    name = "talker"
    leading = 1
    window = MAX_FRAMES
    most_rows, usual_length = 768, 96

    def __init__(self, config: TalkerConfig, weights: Weights, tables: list[Tensor], runtime: Runtime) -> None:
        self.first_rows = tuple(np.cumsum([0, *map(len, tables[:-1])]).tolist())
        self._weight = weights["codec_head.weight"]
        ids = torch.arange(config.vocab_size, device=runtime.device)
        self._is_mark = (ids >= config.code_predictor_config.vocab_size) & (ids != config.codec_eos_token_id)
        self._predictor = Predictor(config.code_predictor_config, weights.under("code_predictor"), tables, runtime)
        self._prepare = runtime.compile(self._first_logits)
        self._pick: picking.Pick = picking.pick
        if runtime.compiled:
            from evenvox.engine.autoregressive.drawing import triton_picking

            self._pick = Twins(partial(triton_picking.pick, early=starts_early(runtime)), picking.pick)

    def chooser(self, runtime: Runtime) -> Choose:
        return self._choose

    def _choose(self, hidden: Tensor, recent: Tensor, settings: Tensor, banned: Tensor, keys: Tensor) -> Tensor:
        logits, fractions = self._prepare(hidden, recent, settings, banned, keys)
        first = self._pick(logits, settings[:, 0], fractions[:, 0])
        return self._predictor(hidden, first, lambda each, book: self._pick(each, settings[:, 1], fractions[:, book]))

    def _first_logits(
        self, hidden: Tensor, recent: Tensor, settings: Tensor, banned: Tensor, keys: Tensor
    ) -> tuple[Tensor, Tensor]:
        """With the noise for the whole frame."""
        logits, penalty = functional.linear(hidden, self._weight).float(), settings[:, 0, 2, None]
        ids = torch.arange(logits.shape[1], device=logits.device)
        said = (1 + recent[..., 0].long()).clamp(max=logits.shape[1])  # a timed example reads whatever its pages hold
        was_said = logits.new_zeros(logits.shape[0], 1 + logits.shape[1]).scatter(1, said, 1.0)
        logits = torch.where(was_said[:, 1:] > 0, torch.where(logits < 0, logits * penalty, logits / penalty), logits)
        return logits.masked_fill(self._is_mark | (ids == banned[:, None]), -torch.inf), noise.uniform(keys, CODEBOOKS)


class Talker:
    """Its table is each codebook's embeddings and then the text's, which are projected once as they load."""

    def __init__(self, config: Config, tensors: Mapping[str, Tensor], runtime: Runtime) -> None:
        talker, weights = config.talker, Weights(tensors, runtime.device, runtime.half).under("talker")
        later_tables = (each["weight"] for each in weights.each("code_predictor.model.codec_embedding"))
        tables = [weights["model.codec_embedding.weight"], *later_tables]
        self.embedding = Embedding(torch.cat([*tables, *_projected_text(weights)]), runtime, has_queue=True)
        self.head = FrameHead(talker, weights, tables, runtime)
        layers = {name: tensor for name, tensor in tensors.items() if not name.endswith("_embedding.weight")}
        self.llama = Llama(
            msgspec.to_builtins(talker) | {"model_type": "qwen3"},
            Weights(layers, runtime.device, runtime.half).under("talker.model"),
            MAX_PROMPT_ROWS + MAX_FRAMES,
            runtime,
        )
        self.end_token = talker.codec_eos_token_id
        self._first_text_row, self._text_pad = sum(map(len, tables)), config.model.tts_pad_token_id

    def prompt(self, details: Details) -> NDArray[np.int32]:
        """[rows, CODEBOOKS + 1] rows of the table."""
        codes = codes_of(details.codes)
        code_rows = np.where(codes == NONE, self.embedding.blank, codes + np.array(self.head.first_rows))
        return np.column_stack([code_rows, self._first_text_row + np.array(details.text)]).astype(np.int32)

    def queued(self, details: Details) -> NDArray[np.int32]:
        return self._first_text_row + np.array([*details.queued, self._text_pad], np.int32)


def _projected_text(weights: Weights) -> list[Tensor]:
    first, second = (weights.linear(f"text_projection.linear_fc{number}") for number in (1, 2))
    return [second(functional.silu(first(rows))) for rows in weights["model.text_embedding.weight"].split(FOLDED_ROWS)]
