"""All of a sequence's device state, in pages. A *cell* is one position of one page."""

import logging

import numpy as np
import torch
from numpy.typing import NDArray

from evenvox.batching import PagePool
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.errors import SetupError
from evenvox.engine.runtime.runtime import GIB, Runtime

log = logging.getLogger(__name__)

HEADROOM_BYTES = 3 * GIB // 2  # for the graphs that are captured afterwards, and other models' streams
CPU_CELLS = 16_384


class Cache:
    """Page 0 belongs to no sequence: padding reads and writes there."""

    def __init__(self, llama: Llama, codebooks: int, page_size: int, runtime: Runtime, cells: int | None) -> None:
        self.page_size = page_size
        kv_shape = (2 * llama.heads.kv, llama.heads.width)
        cell_bytes = (len(llama.layers) * kv_shape[0] * kv_shape[1] + llama.width) * runtime.half.itemsize
        if cells is None:
            cells = (runtime.spare_gpu_bytes() - HEADROOM_BYTES) // cell_bytes if runtime.on_gpu else CPU_CELLS
        self.pages = cells // page_size
        if self.pages <= self.pages_for(llama.max_length):
            short = ((llama.max_length + 2 * page_size) - cells) * cell_bytes / GIB
            raise SetupError(f"the KV cache needs {short:.1f} GiB more: raise --gpu-memory or free the card")
        cells = self.pages * page_size
        log.info("KV cache: %s tokens in %.1f GiB", f"{cells:,}", cells * cell_bytes / GIB)

        self.pool = PagePool(range(1, self.pages))
        self.kv = torch.empty(
            len(llama.layers), self.pages, page_size, *kv_shape, dtype=runtime.half, device=runtime.device
        )
        self.hidden = self.kv.new_zeros(cells, llama.width)
        """Each position's final hidden state: the one from which the next token was drawn."""
        self.tokens = self.kv.new_zeros(cells, codebooks, dtype=torch.int32)
        """Kept on the device, so that a step needs nothing from the host about the step before."""

    def pages_for(self, length: int) -> int:
        return -(-length // self.page_size)

    def cells(self, pages: list[int], start: int, end: int) -> NDArray[np.int64]:
        every = np.array(pages[: self.pages_for(end)], np.int64)[:, None] * self.page_size + np.arange(self.page_size)
        return every.ravel()[start:end]
