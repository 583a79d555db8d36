"""ChatTTS's language model, as the autoregressive engine takes it."""

from collections.abc import Mapping

import torch
from torch import Tensor

from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.chattts.checkpoint import Checkpoint
from evenvox.engine.models.chattts.details import CODEBOOKS
from evenvox.engine.runtime import Runtime

MAX_LENGTH = 2048
KEEP_AT_LEAST = 3


def load_engine(
    checkpoint: Checkpoint, runtime: Runtime, cache_cells: int | None
) -> tuple[Engine, LinearHead, LinearHead]:
    """The engine, its head for audio codes, and its head for text."""
    weights = Weights(checkpoint.tensors("gpt"), runtime.device, runtime.half)
    llama = Llama(checkpoint.gpt_config(), weights, MAX_LENGTH, runtime)

    embed = checkpoint.tensors("embed")
    text_table, code_tables = embed["emb_text.weight"], [embed[f"emb_code.{book}.weight"] for book in range(CODEBOOKS)]
    first_rows = tuple(len(text_table) + book * len(code_tables[0]) for book in range(CODEBOOKS))
    code_weight = torch.stack([_folded(embed, f"head_code.{book}") for book in range(CODEBOOKS)])
    codes = LinearHead("decode", code_weight, first_rows, KEEP_AT_LEAST)
    text = LinearHead("refine", _folded(embed, "head_text")[None], (0,), KEEP_AT_LEAST, most_rows=64)
    embedding = Embedding(torch.cat([text_table, *code_tables]), runtime)
    return Engine(llama, embedding, [codes, text], runtime, cache_cells), codes, text


def _folded(tensors: Mapping[str, Tensor], layer: str) -> Tensor:
    """A weight-normalised layer's plain weight."""
    scale, direction = (tensors[f"{layer}.parametrizations.weight.original{part}"].float() for part in (0, 1))
    return scale * torch.nn.functional.normalize(direction, dim=1)
