"""Fills the cache from known tokens, packed end to end. It samples nothing: the first decode step does that."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.autoregressive.embedding import VECTORS, Embedding
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.kernels.attention import Bounds, PrefillBackend
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.stage import Stage

MAX_CHUNK = 512  # longer prompts go in turns, so that they hold up nobody
MIN_SIZE = 16  # bounds the sequences in a batch
KEY_ROOM = 2  # a batch has room for this many keys for each query, since a later chunk attends to earlier ones
MAX_SIZE = VECTORS * MIN_SIZE


class Chunk(NamedTuple):
    tokens: NDArray[np.int32]
    cells: NDArray[np.int64]
    """Of every position from the sequence's start to the chunk's end."""
    vector: tuple[int, NDArray[np.float32]] | None = None
    """An index in `tokens`, and the embedding that replaces the one there."""

    @property
    def size(self) -> int:
        return max(len(self.tokens), -(-len(self.cells) // KEY_ROOM), MIN_SIZE)


class PrefillStage(Stage[Chunk, None]):
    name = "prefill"

    def __init__(
        self, llama: Llama, embedding: Embedding, cache: Cache, backend: PrefillBackend, runtime: Runtime
    ) -> None:
        self.lane = runtime.lane("text", urgent=1)
        self._llama, self._embedding, self._cache, self._backend = llama, embedding, cache, backend
        self._columns = cache.tokens.shape[1]
        longest = max(MAX_CHUNK, -(-llama.max_length // KEY_ROOM))
        self.sizes = runtime.profile.sizes(64, MAX_SIZE, per_octave=2, needed=longest, least=MIN_SIZE)
        self._table = cache.tokens.new_zeros(sum(self._lengths(self.sizes[-1])))
        self._program = Program(runtime, self.lane, self._run, self.sizes)
        self.buckets = self.measure(runtime.max_batch_seconds, at_least=longest)

    def launch(self, inputs: list[Chunk], bucket: int) -> Callable[[], list[None]]:
        ends = np.cumsum(self._lengths(bucket))
        table = np.zeros(ends[-1], np.int32)
        tokens, positions, cells, key_cells, query_bounds, key_bounds = np.split(table, ends[:-1])
        tokens = tokens.reshape(bucket, -1)
        key_cells[:] = inputs[0].cells[0]  # padding must read a written cell: NaN would survive a zero weight
        vectors: list[NDArray[np.float32]] = []
        queries = keys = 0
        for index, chunk in enumerate(inputs, 1):
            count, length = len(chunk.tokens), len(chunk.cells)
            rows = slice(queries, queries + count)
            tokens[rows], cells[rows] = chunk.tokens, chunk.cells[-count:]
            positions[rows] = np.arange(length - count, length)
            key_cells[keys : keys + length] = chunk.cells
            if chunk.vector:
                tokens[queries + chunk.vector[0], 0] = self._embedding.first_vector + len(vectors)
                vectors.append(chunk.vector[1])
            query_bounds[index:] = queries = queries + count
            key_bounds[index:] = keys = keys + length

        if vectors:
            self.lane.upload(self._embedding.table[self._embedding.first_vector :][: len(vectors)], np.stack(vectors))
        self.lane.upload(self._table[: len(table)], table)
        self._program(bucket)
        return lambda: [None] * len(inputs)

    def example(self, size: int) -> list[Chunk]:
        counts = np.diff(np.r_[0 : size : min(256, self._llama.max_length), size])
        return [Chunk(np.zeros((count, self._columns), np.int32), np.zeros(count, np.int64)) for count in counts]

    def _lengths(self, size: int) -> list[int]:
        """Of the parts of the table that describes a batch."""
        bounds = size // MIN_SIZE + 1
        return [size * self._columns, size, size, KEY_ROOM * size, bounds, bounds]

    def _run(self, size: int) -> None:
        lengths, cache = self._lengths(size), self._cache
        tokens, positions, cells, key_cells, query_bounds, key_bounds = self._table[: sum(lengths)].split(lengths)
        tokens = tokens.view(size, -1)
        bounds = Bounds(query_bounds, key_bounds, min(size, MAX_CHUNK), min(KEY_ROOM * size, self._llama.max_length))

        def attend(layer: int, queries: Tensor, kv: Tensor) -> Tensor:
            return self._backend.attend(queries, kv, cache.kv[layer], cells, key_cells, bounds)

        cache.tokens[cells] = tokens
        cache.hidden[cells] = self._llama(self._embedding(tokens), positions, attend)
