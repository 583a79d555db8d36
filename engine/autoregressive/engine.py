"""A sequence's way through admission, prefill and decoding."""

import hashlib
from collections.abc import Iterator
from collections.abc import Sequence as Many
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import Lease
from evenvox.engine import metrics
from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.autoregressive.drawing.head import Head
from evenvox.engine.autoregressive.drawing.sampling import Sampling
from evenvox.engine.autoregressive.embedding import Embedding
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.sequence import Sequence
from evenvox.engine.autoregressive.stages.decode_stage import DecodeStage
from evenvox.engine.autoregressive.stages.prefill_stage import MAX_CHUNK, Chunk, PrefillStage
from evenvox.engine.kernels.attention import choose_decode, choose_prefill
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Claim, Speaking, Stage, Step


class Engine:
    """The cache takes the model's share of the GPU's spare memory unless `cache_cells` is given."""

    _unfilled = 0
    """The positions that wait for prefill, or are in it."""

    def __init__(
        self, llama: Llama, embedding: Embedding, heads: Many[Head], runtime: Runtime, cache_cells: int | None = None
    ) -> None:
        self.max_length = llama.max_length
        self._columns = max(len(head.first_rows) for head in heads) + embedding.has_queue
        self._embedding = embedding
        prefill, decode = choose_prefill(llama.heads, runtime), choose_decode(llama.heads, runtime)
        self.cache = cache = Cache(llama, self._columns, decode.page_size, runtime, cache_cells)
        self.prefill = PrefillStage(llama, embedding, cache, prefill, runtime)
        self.decoders = {head: DecodeStage(llama, embedding, head, cache, decode, runtime) for head in heads}
        self.stages: list[Stage[Any, Any]] = [self.prefill, *self.decoders.values()]
        self._used_pages, self._counted_pages = metrics.CACHE_PAGES.labels("used"), 0
        metrics.CACHE_PAGES.labels("total").inc(cache.pool.capacity)

    @property
    def feed_seconds(self) -> float:
        """What the next batch of prompts will take."""
        buckets = self.prefill.buckets
        return buckets.cost(min(self._unfilled, buckets.largest)) if self._unfilled else 0.0

    def single(self, tokens: Many[int]) -> NDArray[np.int32]:
        """Rows of the table that stand alone, such as text, in the form that prompts take."""
        rows = np.full((len(tokens), self._columns), self._embedding.blank, np.int32)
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
        queued: NDArray[np.int32] | None = None,
        common: int = 0,
    ) -> Iterator[Sequence]:
        """A sequence that frees its pages when the block ends. It reserves room for `expected` more tokens.

        Other prompts are likely to begin with its first `common` positions, so whole pages of those are shared.
        """
        length = len(prompt)
        # The first step writes the prompt's last position again.
        names = _page_names(prompt[: min(common, length - 1)], vector, self.cache.page_size)
        lease = Lease(self.cache.pool, names=names)
        try:
            lengths = length, length + expected, length + at_least
            yield Sequence(prompt, head, sampling, end_token, lease, *lengths, vector, queued)
        finally:
            self.cache.pool.release(lease)
            self._count_pages()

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
                self._count_pages()
                sequence.prefilled = max(sequence.prefilled, lease.filled * cache.page_size)
            elif sequence.prefilled < len(sequence.tokens):
                chunk = self._next_chunk(sequence)
                self._unfilled += chunk.size
                try:
                    yield Step(self.prefill, chunk, chunk.size, later_seconds + steps * step_seconds)
                finally:
                    self._unfilled -= chunk.size
                sequence.prefilled += len(chunk.tokens)
                cache.pool.share(lease, sequence.prefilled // cache.page_size)
            else:
                fitting = min(steps, len(lease.pages) * cache.page_size - len(sequence.tokens))
                rest_seconds = later_seconds + (steps - fitting) * step_seconds
                yield Step(decoder, decoder.seat(sequence), fitting, rest_seconds)
                decoder.unseat(sequence)

    def hidden_cells(self, sequence: Sequence, count: int) -> NDArray[np.int64]:
        """The rows of `cache.hidden` from which the first `count` tokens were drawn. Valid until the next `extend`."""
        last = sequence.prompt_length - 1
        return self.cache.cells(sequence.lease.pages, last, last + count)

    def _count_pages(self) -> None:
        """By the change, since other models count theirs on the same gauge."""
        self._used_pages.inc(self.cache.pool.used - self._counted_pages)
        self._counted_pages = self.cache.pool.used

    def _next_chunk(self, sequence: Sequence) -> Chunk:
        start, vector = sequence.prefilled, sequence.vector
        end = min(start + MAX_CHUNK, len(sequence.tokens))
        inside = (vector[0] - start, vector[1]) if vector and start <= vector[0] < end else None
        return Chunk(sequence.tokens[start:end], self.cache.cells(sequence.lease.pages, 0, end), inside)


def _page_names(tokens: NDArray[np.int32], vector: tuple[int, NDArray[np.float32]] | None, size: int) -> list[bytes]:
    """For each whole page, a digest of all that its keys and values depend on."""
    digest, names = hashlib.sha256(), []
    for start in range(0, len(tokens) - size + 1, size):
        digest.update(tokens[start : start + size].tobytes())
        if vector and start <= vector[0] < start + size:
            digest.update(vector[0].to_bytes(4, "little") + vector[1].tobytes())
        names.append(digest.digest())
    return names
