"""Plain PyTorch: what the other back ends must match, and what runs where none can."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from evenvox.engine.kernels.attention.interface import Bounds
from evenvox.engine.kernels.attention.paged import Paged


def prefill(queries: Tensor, kv: Tensor, bounds: Bounds) -> Tensor:
    rows = torch.arange(len(queries), device=queries.device, dtype=torch.int32)
    columns = torch.arange(len(kv), device=queries.device)
    sequence = torch.searchsorted(bounds.queries[1:-1], rows, right=True)
    own_key = rows + (bounds.keys - bounds.queries)[sequence + 1]
    visible = (columns >= bounds.keys[sequence, None]) & (columns <= own_key[:, None])
    keys, values = kv.transpose(0, 1)[None].chunk(2, 1)
    attended = scaled_dot_product_attention(queries.transpose(0, 1)[None], keys, values, visible, enable_gqa=True)
    return attended[0].transpose(0, 1)


def decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> Tensor:
    page_size, positions = cache.page_size, positions.long()
    store_newest(kv, cache, pages, positions)
    # A CUDA graph's shapes cannot follow the data.
    earlier = torch.arange(pages.shape[1] * page_size if kv.is_cuda else int(positions.max()) + 1, device=kv.device)
    visible = earlier <= positions[:, None]
    # Cells not yet written may hold NaN, which a zero weight would not remove.
    history = cache.read(pages[:, earlier // page_size], earlier % page_size).masked_fill_(~visible[..., None, None], 0)
    return attend_history(queries, history.transpose(1, 2), visible)


def store_newest(kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> None:
    page = pages.gather(1, positions[:, None] // cache.page_size)[:, 0]
    cache.write(page, positions % cache.page_size, cache.encode(kv))


def attend_history(queries: Tensor, history: Tensor, visible: Tensor) -> Tensor:
    """`history` is [rows, 2 * kv heads, length, width], and `visible` is [rows, length]."""
    keys, values = history.chunk(2, 1)
    grouped = queries.unflatten(1, (keys.shape[1], -1))
    return scaled_dot_product_attention(grouped, keys, values, visible[:, None, None]).flatten(1, 2)
