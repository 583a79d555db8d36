"""The engine in the caller's process: one worker and one front end, each on a thread."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Self, TypeVar

import numpy as np

from evenvox.engine.catalog import Catalog
from evenvox.engine.devices import plan_workers
from evenvox.engine.models import DEFAULT_SPEC, open_card, prepare
from evenvox.engine.options import Options, validated
from evenvox.engine.pool import WorkerPool
from evenvox.engine.speech import Speech
from evenvox.engine.tuning import Tuning
from evenvox.engine.utterance import Utterance
from evenvox.engine.worker import Worker

Result = TypeVar("Result")


class Synthesizer:
    """Calls from several threads share batches. Options are those of the server; a bad one is a `SpeechError`."""

    def __init__(
        self,
        *models: str,
        device: str = "auto",
        voices: str | None = None,
        lexicon: Mapping[str, str] | None = None,
        compile: bool = True,
    ) -> None:
        tuning = plan_workers([device], 1, Tuning(compile=compile))[0]
        cards = [open_card(prepare(spec, voices)) for spec in models or [DEFAULT_SPEC]]
        self._catalog = Catalog(cards, lexicon)
        self._stop = threading.Event()
        address = f"inproc://evenvox-{id(self)}"
        warmed_up: Future[None] = Future()

        def work() -> None:
            # CUDA's current device and torch's thread pool belong to a thread, so loading happens here too.
            try:
                worker = Worker(cards, tuning)
            except BaseException as error:
                warmed_up.set_exception(error)
                return
            warmed_up.set_result(None)
            try:
                worker.serve(address, self._stop)
            finally:
                self._loop.call_soon_threadsafe(lambda: self._pool.close())  # fails whatever is in progress

        self._loop = asyncio.new_event_loop()
        self._worker_thread = threading.Thread(target=work, name="evenvox-worker", daemon=True)
        self._worker_thread.start()
        warmed_up.result()
        self._loop_thread = threading.Thread(target=self._loop.run_forever, name="evenvox-front-end", daemon=True)
        self._loop_thread.start()
        self._pool: WorkerPool = self._call(_connect(address))

    def voices(self) -> list[str]:
        return [voice for voice, _ in self._catalog.voices()]

    def speak(self, text: str, **options: Any) -> Speech:
        """The whole audio. Its sentences are made side by side."""
        options = {"stream": False} | options
        chunks = list(self.stream(text, **options))
        checked = validated(Options, options)
        rate = checked.sample_rate or self._catalog.choose(checked)[0].sample_rate
        words = tuple(word for chunk in chunks for word in chunk.words)
        return Speech(b"".join(chunk.pcm for chunk in chunks), rate, words)

    def stream(self, text: str | Iterable[str], **options: Any) -> Iterator[Speech]:
        """Chunks as they are made. Pieces of text are read on another thread. Leaving the loop cancels."""
        utterance = self._call(self._open(validated(Options, options)))
        chunks = utterance.chunks()
        failures: list[Exception] = []

        def feed(pieces: Iterable[str]) -> None:
            try:
                for piece in pieces:
                    if not utterance.is_open:
                        return
                    self._call(_add_text(utterance, piece, end=False))
                self._call(_add_text(utterance, "", end=True))
            except Exception as error:
                failures.append(error)
                self._loop.call_soon_threadsafe(utterance.close)

        async def next_chunk() -> Speech | None:
            return await anext(chunks, None)

        try:
            if isinstance(text, str):
                self._call(_add_text(utterance, text, end=True))
            else:
                threading.Thread(target=feed, args=(text,), daemon=True).start()
            while chunk := self._call(next_chunk()):
                yield chunk
        finally:
            self._loop.call_soon_threadsafe(utterance.close)
        if failures:
            raise failures[0]

    def close(self) -> None:
        self._stop.set()
        self._worker_thread.join()
        self._loop.call_soon_threadsafe(self._loop.call_later, 0, self._loop.stop)
        self._loop_thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _open(self, options: Options) -> Utterance:
        return Utterance(self._catalog, self._pool, options)

    def _call(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        if self._stop.is_set() or not self._worker_thread.is_alive():
            coroutine.close()
            raise RuntimeError("the Synthesizer is closed")
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


async def _connect(address: str) -> WorkerPool:
    pool = WorkerPool([address], np.zeros((1, 1), np.int64))
    await pool.ready.wait()
    return pool


async def _add_text(utterance: Utterance, text: str, end: bool) -> None:
    utterance.add_text(text, end=end)
