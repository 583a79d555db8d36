"""Decoding from a full-precision cache on a CPU, which copies whole pages far more quickly than it gathers cells."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from evenvox.engine.kernels.attention.paged import Paged


def decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> Tensor:
    (_, heads, page_size, width), positions = cache.values.shape, positions.long()
    cache.write(pages.gather(1, positions[:, None] // page_size)[:, 0], positions % page_size, Paged(kv))
    wanted = pages[:, None, : int(positions.max()) // page_size + 1] * heads + torch.arange(heads)[:, None]
    history = cache.values.flatten(0, 1).index_select(0, wanted.flatten()).view(len(kv), heads, -1, width)
    for row, position in zip(history, positions.tolist(), strict=True):
        row[:, position + 1 :] = 0  # they may hold NaN, which a zero weight would not remove
    keys, values = history.chunk(2, 1)
    visible = torch.arange(history.shape[2]) <= positions[:, None]
    grouped = queries.unflatten(1, (keys.shape[1], -1))
    return scaled_dot_product_attention(grouped, keys, values, visible[:, None, None]).flatten(1, 2)
