"""What a back end is. Keys and values travel together: `kv` is [..., 2 * kv heads, width], keys first."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from evenvox.engine.kernels.attention.paged import Paged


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
    attend: Callable[[Tensor, Tensor, Bounds], Tensor]
    """(queries [n, heads, width], kv, bounds) to [n, heads, width]. Rows past the last bound are undefined."""


class DecodeBackend(NamedTuple):
    name: str
    attend: Callable[[Tensor, Tensor, Paged, Tensor, Tensor], Tensor]
    """(queries [rows, heads, width], kv, cache, pages [rows, most pages], positions [rows]) to [rows, heads, width].
    Stores each row's `kv` at its position and attends up to there."""
    page_size: int = 32
    most_rows: int = 1024
