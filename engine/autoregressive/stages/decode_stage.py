"""One more token for each of a batch of sequences.

A step needs nothing from the step before but what is on the device, so it is launched while that one runs. The host
keeps a table with a row for each sequence and handles a whole batch of rows at once.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.autoregressive.drawing.head import Draw, Head
from evenvox.engine.autoregressive.embedding import Embedding
from evenvox.engine.autoregressive.layers.choice import FEW_ROWS
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.sequence import Sequence
from evenvox.engine.autoregressive.stages.seats import (
    END_TOKEN,
    PAGES,
    POSITION,
    QUEUED,
    SETTINGS,
    Seating,
    begin_step,
    end_step,
)
from evenvox.engine.kernels.attention import DecodeBackend, Paged
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.stage import Stage


class DecodeStage(Stage[int, int]):
    """Its input is a sequence's seat, and its outputs are the rows whose sequence has ended."""

    repeats = True

    def __init__(
        self, llama: Llama, embedding: Embedding, head: Head, cache: Cache, backend: DecodeBackend, runtime: Runtime
    ) -> None:
        self.name = head.name
        self.lane = runtime.lane(head.name, urgent=1)
        self._llama, self._embedding, self._head, self._cache, self._backend = llama, embedding, head, cache, backend
        first_rows = torch.tensor(head.first_rows, dtype=torch.int32, device=runtime.device)
        self._leading_rows = np.array(head.first_rows[: head.leading])
        self._seating = Seating(cache, embedding, first_rows, head.leading, head.window)
        self._begin, self._choose, self._end = begin_step, head.chooser(runtime), end_step
        if runtime.compiled:
            from evenvox.engine.autoregressive.stages import triton_seats

            self._begin = Twins(triton_seats.begin_step, self._begin)
            self._end = Twins(triton_seats.end_step, self._end)
        few = llama.for_few if cache.kv[0].peaks is None else None  # its attention reads only 16 bits
        self._step_for_few = Twins(few.step, self._step) if few else self._step

        # Seat 0 is padding.
        self._seats = np.zeros((cache.pages, PAGES + cache.pages_for(llama.max_length)), np.int32)
        self._seats[:, SETTINGS] = np.float32(1).view(np.int32)
        self._lengths, self._ended = np.zeros(cache.pages, np.int64), np.zeros(cache.pages, bool)
        self._tokens = np.zeros(cache.tokens.shape, np.int32)

        most = min(head.most_rows, backend.most_rows)
        self.sizes = (*runtime.profile.few_rows, *runtime.profile.sizes(8, most, per_octave=4, needed=16))
        self._table = torch.from_numpy(self._seats[[0] * self.sizes[-1]]).to(runtime.device)
        self._sampled = cache.tokens.new_full((self.sizes[-1], cache.tokens.shape[1]), embedding.blank)
        self._program = Program(runtime, self.lane, self._run, self.sizes)
        self.buckets = self.measure(runtime.max_batch_seconds, at_least=min(8, most))

    def seat(self, sequence: Sequence) -> int:
        """Enter a prefilled sequence in the table."""
        pages, seat, length = sequence.lease.pages, sequence.seat, len(sequence.tokens)
        row = self._seats[seat]
        row[:END_TOKEN] = length - 1, sequence.prompt_length, sequence.min_length
        row[END_TOKEN:QUEUED] = sequence.end_token, *divmod(sequence.sampling.seed, 2**31)
        row[SETTINGS].view(np.float32).reshape(2, -1)[:] = sequence.sampling.settings()
        row[PAGES : PAGES + len(pages)] = pages
        self._lengths[seat], self._ended[seat] = length, False
        if sequence.queued is not None:
            cells = self._cache.cells(pages, length, len(pages) * self._cache.page_size)
            self._tokens[cells, -1] = sequence.queued.take(sequence.generated + np.arange(len(cells)), mode="clip")
        return seat

    def unseat(self, sequence: Sequence) -> None:
        """Give the sequence what its steps have made."""
        pages, seat = sequence.lease.pages, sequence.seat
        made = self._tokens[self._cache.cells(pages, len(sequence.tokens), int(self._lengths[seat]))]
        sequence.tokens = np.concatenate([sequence.tokens, made])
        sequence.prefilled, sequence.ended = len(sequence.tokens), bool(self._ended[seat])

    def launch(self, inputs: list[int], bucket: int) -> Callable[[], list[int]]:
        padded = np.zeros(bucket, np.int64)
        padded[: len(inputs)] = inputs
        table, seats = self._seats[padded], padded[: len(inputs)]
        page, offset = np.divmod(table[: len(seats), POSITION] + 1, self._cache.page_size)
        next_cells = table[np.arange(len(seats)), PAGES + page] * self._cache.page_size + offset
        if self._embedding.has_queue:
            table[: len(seats), QUEUED] = self._tokens[next_cells, -1]
        self.lane.upload(self._table[:bucket], table)
        self._program(bucket)
        sampled = self.lane.download(self._sampled[: len(seats)])
        self._seats[seats, POSITION] += 1

        def record() -> list[int]:
            self._tokens[next_cells] = sampled
            # A sequence takes one step past its end, which was launched before the end was known.
            end_tokens = table[: len(seats), END_TOKEN, None] + self._leading_rows
            ended = self._ended[seats] | (sampled[:, : end_tokens.shape[1]] == end_tokens).any(1)
            self._ended[seats] = ended
            self._lengths[seats] += ~ended
            return np.flatnonzero(ended).tolist()

        return record

    def example(self, size: int) -> list[int]:
        """Sequences of a typical length, spread over the cache as real ones are."""
        self._cache.pool.forget_idle()  # they are about to be written over
        length = min(self._head.usual_length, self._llama.max_length - 1)
        count = self._cache.pages_for(length + 1)
        pages = 1 + np.arange(size * count).reshape(size, count) % (self._cache.pages - 1)
        self._seats[pages[:, 0], POSITION] = length - 1
        self._seats[pages[:, 0], PAGES : PAGES + count] = pages
        return pages[:, 0].tolist()  # type: ignore[no-any-return]

    def _run(self, size: int) -> None:
        table, sampled, cache = self._table[:size], self._sampled[:size], self._cache
        positions, pages = table[:, POSITION], table[:, PAGES:]
        embeddings, recent, banned, keys = self._begin(self._seating, table)
        step = self._step_for_few if size <= FEW_ROWS else self._step
        hidden = step(embeddings, cache.kv, pages, positions)
        draw = Draw(recent, table[:, SETTINGS].view(torch.float32).unflatten(1, (2, -1)), banned, keys)
        self._end(self._seating, table, hidden, self._choose(hidden, *draw), sampled)

    def _step(self, embeddings: Tensor, caches: list[Paged], pages: Tensor, positions: Tensor) -> Tensor:
        def attend(layer: int, queries: Tensor, kv: Tensor) -> Tensor:
            return self._backend.attend(queries, kv, caches[layer], pages, positions)

        return self._llama(embeddings, positions, attend)
