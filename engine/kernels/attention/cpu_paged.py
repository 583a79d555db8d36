"""Decoding from a full-precision cache on a CPU, which copies whole pages far more quickly than it gathers cells."""

import torch
from torch import Tensor

from evenvox.engine.kernels.attention.paged import Paged
from evenvox.engine.kernels.attention.reference import attend_history, store_newest


def decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> Tensor:
    (_, heads, page_size, width), positions = cache.values.shape, positions.long()
    store_newest(kv, cache, pages, positions)
    wanted = pages[:, None, : int(positions.max()) // page_size + 1] * heads + torch.arange(heads)[:, None]
    history = cache.values.flatten(0, 1).index_select(0, wanted.flatten()).view(len(kv), heads, -1, width)
    for row, position in zip(history, positions.tolist(), strict=True):
        row[:, position + 1 :] = 0  # they may hold NaN, which a zero weight would not remove
    return attend_history(queries, history, torch.arange(history.shape[2]) <= positions[:, None])
