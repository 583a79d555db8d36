"""A decode step's table, with a row for each sequence, and what the step does with it before and after the layers."""

from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.autoregressive.embedding import Embedding

# The columns of the table, all 32 bits wide.
POSITION, PROMPT_LENGTH, MIN_LENGTH, END_TOKEN, SEED_HIGH, SEED_LOW, QUEUED = range(7)
SETTINGS = slice(7, 15)  # float32, as `Draw` has them
PAGES = 15


class Seating(NamedTuple):
    """`first_rows`, `leading` and `window` are the head's."""

    cache: Cache
    embedding: Embedding
    first_rows: Tensor
    leading: int
    window: int


def begin_step(seating: Seating, table: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each row's input; then `recent`, `banned` and `keys` for its `Draw`."""
    cache, embedding, first_rows, leading, window = seating
    around = table[:, POSITION, None] + torch.arange(1 - window, 1, device=table.device)
    tokens = cache.tokens[_cells(cache, table, around.clamp(min=0))]
    is_generated = around[:, :, None] >= table[:, PROMPT_LENGTH, None, None]
    recent = torch.where(is_generated, tokens[:, :, :leading] - first_rows[:leading], -1)
    lengths = table[:, POSITION] + 1
    banned = torch.where(lengths < table[:, MIN_LENGTH], table[:, END_TOKEN], -1)
    keys = (table[:, SEED_HIGH].long() << 31) + table[:, SEED_LOW] + lengths
    return embedding(tokens[:, -1]), recent, banned, keys


def end_step(seating: Seating, table: Tensor, hidden: Tensor, chosen: Tensor, sampled: Tensor) -> None:
    """Keep `hidden`, and put each row's next token in the cache and in `sampled`, whose unused columns are blank."""
    cache, embedding, first_rows, _, _ = seating
    cells, next_cells = _cells(cache, table, table[:, POSITION, None] + torch.arange(2, device=table.device)).T
    torch.add(chosen, first_rows, out=sampled[:, : len(first_rows)])
    if embedding.has_queue:
        sampled[:, -1] = table[:, QUEUED]
    cache.hidden[cells], cache.tokens[next_cells] = hidden, sampled


def _cells(cache: Cache, table: Tensor, positions: Tensor) -> Tensor:
    return table[:, PAGES:].gather(1, positions // cache.page_size) * cache.page_size + positions % cache.page_size
