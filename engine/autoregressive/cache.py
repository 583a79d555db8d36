"""All of a sequence's device state, in pages."""

import logging

import numpy as np
import torch
from numpy.typing import NDArray

from evenvox.batching import PagePool
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.attention import Paged
from evenvox.engine.processes.devices import GIB
from evenvox.engine.runtime import Runtime

log = logging.getLogger(__name__)

HEADROOM_BYTES = 3 * GIB // 2  # for the graphs that are captured afterwards, and other models' streams
HEADROOM_BYTES_PER_CHANNEL = 800 * 2**10  # a wide model's prefill needs more than that


def room_bytes(llama: Llama, runtime: Runtime) -> int:
    """What this model may still take of a GPU for its streams."""
    return runtime.share_of_spare_bytes(max(HEADROOM_BYTES, HEADROOM_BYTES_PER_CHANNEL * llama.width))


def token_bytes(llama: Llama, runtime: Runtime) -> int:
    """Of one position's keys and values."""
    return len(llama.layers) * Paged.empty((1, 2 * llama.heads.kv, 1, llama.heads.width), runtime).nbytes


class Cache:
    """Page 0 belongs to no sequence: padding reads and writes there."""

    def __init__(self, llama: Llama, columns: int, page_size: int, runtime: Runtime, cells: int | None) -> None:
        self.page_size = page_size
        page_shape = (2 * llama.heads.kv, page_size, llama.heads.width)
        self.token_bytes = token_bytes(llama, runtime)
        cell_bytes = self.token_bytes + llama.width * runtime.half.itemsize
        cells = cells or runtime.profile.cache_cells
        if cells is None:
            cells = room_bytes(llama, runtime) // cell_bytes
        self.pages = cells // page_size
        if self.pages <= self.pages_for(llama.max_length):
            short = ((llama.max_length + 2 * page_size) - cells) * cell_bytes / GIB
            remedy = "raise --gpu-memory, free the card, or load fewer models"
            raise SetupError(f"the KV cache needs {short:.1f} GiB more: {remedy}")
        cells = self.pages * page_size
        log.info("KV cache: %s tokens in %.1f GiB", f"{cells:,}", cells * cell_bytes / GIB)

        self.pool = PagePool(range(1, self.pages))
        self._cells = np.arange(cells).reshape(self.pages, page_size)
        self.kv = [Paged.empty((self.pages, *page_shape), runtime) for _ in llama.layers]
        self.hidden = torch.zeros(cells, llama.width, dtype=runtime.half, device=runtime.device)
        """Each position's final hidden state: the one from which the next token was drawn."""
        self.tokens = self.hidden.new_zeros(cells, columns, dtype=torch.int32)
        """Kept on the device, so that a step needs nothing from the host about the step before."""

    def pages_for(self, length: int) -> int:
        return -(-length // self.page_size)

    def cells(self, pages: list[int], start: int, end: int) -> NDArray[np.int64]:
        return self._cells.take(pages, 0).ravel()[start:end]
