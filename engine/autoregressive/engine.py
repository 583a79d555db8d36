"""A sequence's way through admission, prefill and decoding."""

from collections.abc import Iterator
from collections.abc import Sequence as Many
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from evenvox.batching import Lease
from evenvox.engine import metrics
from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.autoregressive.decode_stage import DecodeStage
from evenvox.engine.autoregressive.embedding import Embedding
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.prefill_stage import MAX_CHUNK, MAX_SIZE, MIN_SIZE, Chunk, PrefillStage
from evenvox.engine.autoregressive.sampling import Head, Sampling
from evenvox.engine.autoregressive.sequence import Sequence
from evenvox.engine.kernels.attention import choose_decode, choose_prefill
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Claim, Speaking, Stage, Step


class Engine:
    """`table` holds every token's embedding. The cache takes the GPU's spare memory unless `cache_cells` is given."""

    def __init__(
        self, llama: Llama, table: Tensor, heads: Many[Head], runtime: Runtime, cache_cells: int | None = None
    ) -> None:
        self.max_length = llama.max_length
        self._codebooks = max(len(head.first_rows) for head in heads)
        self._embedding = embedding = Embedding(table, MAX_SIZE // MIN_SIZE, runtime)
        prefill, decode = choose_prefill(llama.heads, runtime), choose_decode(llama.heads, runtime)
        self.cache = cache = Cache(llama, self._codebooks, decode.page_size, runtime, cache_cells)
        self.prefill = PrefillStage(llama, embedding, cache, prefill, runtime)
        self.decoders = {head: DecodeStage(llama, embedding, head, cache, decode, runtime) for head in heads}
        self.stages: list[Stage[Any, Any]] = [self.prefill, *self.decoders.values()]
        self._used_pages = metrics.CACHE_PAGES.labels("used")
        metrics.CACHE_PAGES.labels("total").set(cache.pool.capacity)

    def single(self, tokens: Many[int]) -> NDArray[np.int32]:
        """Rows of the table that stand alone, such as text, in the form that prompts take."""
        rows = np.full((len(tokens), self._codebooks), self._embedding.blank, np.int32)
        rows[:, 0] = tokens
        return rows

    @contextmanager
    def sequence(
        self,
        prompt: NDArray[np.int32],
        head: Head,
        sampling: Sampling,
        *,
        end_token: int,
        expected: int,
        at_least: int = 0,
        vector: tuple[int, NDArray[np.float32]] | None = None,
    ) -> Iterator[Sequence]:
        """A sequence that frees its pages when the block ends. It reserves room for `expected` more tokens."""
        lease, length = Lease(self.cache.pool), len(prompt)
        try:
            lengths = length, length + expected, length + at_least
            yield Sequence(prompt, head, sampling, end_token, lease, *lengths, vector)
        finally:
            self.cache.pool.release(lease)
            self._used_pages.set(self.cache.pool.used)

    def extend(self, sequence: Sequence, generated: int, later_seconds: float = 0.0) -> Speaking:
        """Go on until `generated` tokens follow the prompt, the model ends, or `max_length` is reached."""
        cache, lease, decoder = self.cache, sequence.lease, self.decoders[sequence.head]
        target, step_seconds = min(sequence.prompt_length + generated, self.max_length), decoder.slowest_seconds
        while (steps := target - len(sequence.tokens)) > 0 and not sequence.ended:
            if lease.evicted:
                cache.pool.release(lease)
                sequence.prefilled = 0
                metrics.PREEMPTIONS.inc()
            if len(lease.pages) * cache.page_size <= len(sequence.tokens):
                # At first the estimate; past it, a page at a time.
                length = max(sequence.expected_length, len(sequence.tokens) + 1)
                yield Claim(lease, cache.pages_for(min(length, self.max_length)))
                self._used_pages.set(cache.pool.used)
            elif sequence.prefilled < len(sequence.tokens):
                chunk = self._next_chunk(sequence)
                yield Step(self.prefill, chunk, chunk.size, later_seconds + steps * step_seconds)
                sequence.prefilled += len(chunk.tokens)
            else:
                fitting = min(steps, len(lease.pages) * cache.page_size - len(sequence.tokens))
                rest_seconds = later_seconds + (steps - fitting) * step_seconds
                yield Step(decoder, decoder.seat(sequence), fitting, rest_seconds)
                decoder.unseat(sequence)

    def hidden_cells(self, sequence: Sequence, count: int) -> NDArray[np.int64]:
        """The rows of `cache.hidden` from which the first `count` tokens were drawn. Valid until the next `extend`."""
        last = sequence.prompt_length - 1
        return self.cache.cells(sequence.lease.pages, last, last + count)

    def _next_chunk(self, sequence: Sequence) -> Chunk:
        start, vector = sequence.prefilled, sequence.vector
        end = min(start + MAX_CHUNK, len(sequence.tokens))
        inside = (vector[0] - start, vector[1]) if vector and start <= vector[0] < end else None
        return Chunk(sequence.tokens[start:end], self.cache.cells(sequence.lease.pages, 0, end), inside)
