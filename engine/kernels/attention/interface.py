"""What a back end is. Keys and values travel together: `kv` is [..., 2 * kv heads, width], keys first."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from evenvox.engine.kernels.attention.paged import Paged

PAGE_SIZE = 32


class Heads(NamedTuple):
    queries: int
    kv: int
    width: int


class Bounds(NamedTuple):
    """Where each packed sequence starts: int32 [sequences + 1]. Its queries are its last keys."""

    queries: Tensor
    keys: Tensor
    most_queries: int
    most_keys: int


class PrefillBackend(NamedTuple):
    name: str
    attend: Callable[[Tensor, Tensor, Paged, Tensor, Tensor, Bounds], Tensor]
    """(queries [n, heads, width], kv, cache, cells [n], key cells, bounds) to [n, heads, width].
    Stores `kv` in `cells` and attends to the key cells. Rows past the last bound are undefined."""

    @classmethod
    def gathering(cls, name: str, packed: Callable[[Tensor, Tensor, Bounds], Tensor]) -> "PrefillBackend":
        """For attention that takes all its keys and values packed end to end."""

        def attend(queries: Tensor, kv: Tensor, cache: Paged, cells: Tensor, keys: Tensor, bounds: Bounds) -> Tensor:
            cache.write(cells // cache.page_size, cells % cache.page_size, cache.encode(kv))
            return packed(queries, cache.read(keys // cache.page_size, keys % cache.page_size), bounds)

        return cls(name, attend)


class DecodeBackend(NamedTuple):
    name: str
    attend: Callable[[Tensor, Tensor, Paged, Tensor, Tensor], Tensor]
    """(queries [rows, heads, width], kv, cache, pages [rows, most pages], positions [rows]) to [rows, heads, width].
    Stores each row's `kv` at its position and attends up to there."""
    page_size: int = PAGE_SIZE
    most_rows: int = 1024
