"""The engine in the caller's process: one worker and one front end, each on a thread."""

import asyncio
import threading
import uuid
from collections.abc import AsyncIterator, Coroutine, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Self, TypeVar

import numpy as np

from evenvox.engine.admission import COLUMNS, Ledger
from evenvox.engine.catalog import Catalog
from evenvox.engine.devices import plan_workers
from evenvox.engine.errors import SpeechError
from evenvox.engine.models import DEFAULT_SPEC, open_card, prepare
from evenvox.engine.models.card import Card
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
        self._admitting = threading.Lock()
        self._worker_error: Exception | None = None
        address = f"inproc://evenvox-{uuid.uuid4()}"

        self._loop = asyncio.new_event_loop()
        self._front_end = threading.Thread(target=self._run_front_end, name="evenvox-front-end", daemon=True)
        self._front_end.start()
        self._pool = self._call(_connect(address, list(self._catalog.cards)))
        self._worker = threading.Thread(
            target=self._run_worker, args=(cards, tuning, address), name="evenvox-worker", daemon=True
        )
        self._worker.start()
        try:
            self._call(self._pool.ready.wait())
        except BaseException as error:
            self.close()
            raise self._worker_error or error from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the threads. Calls in progress, and any later ones, raise a `SpeechError`."""
        self._stop.set()
        self._worker.join()
        self._front_end.join()

    def voices(self) -> list[str]:
        return [voice for voice, _ in self._catalog.voices()]

    def speak(self, text: str | Iterable[str], **options: Any) -> Speech:
        """The whole audio. Its sentences are made side by side."""
        utterance = self._call(self._open({"stream": False} | options))
        chunks = list(self._chunks(utterance, text))
        words = tuple(word for chunk in chunks for word in chunk.words)
        return Speech(b"".join(chunk.pcm for chunk in chunks), utterance.sample_rate, words)

    def stream(self, text: str | Iterable[str], **options: Any) -> Generator[Speech, None, None]:
        """Chunks as they are made. Pieces of text are read on another thread. Leaving early cancels the rest."""
        return self._chunks(self._call(self._open(options)), text)

    def _chunks(self, utterance: Utterance, text: str | Iterable[str]) -> Generator[Speech, None, None]:
        text_errors: list[BaseException] = []

        def feed(pieces: Iterator[str]) -> None:
            try:
                for piece in pieces:
                    if not self._call(_add_text(utterance, piece, end=False)):
                        return
                self._call(_add_text(utterance, "", end=True))
            except BaseException as error:
                text_errors.append(error)
                self._cancel(utterance)

        try:
            if isinstance(text, str):
                self._call(_add_text(utterance, text, end=True))
            else:
                threading.Thread(target=feed, args=(iter(text),), name="evenvox-text", daemon=True).start()
            chunks = utterance.chunks()
            while chunk := self._call(_next(chunks)):
                yield chunk
        finally:
            self._cancel(utterance)
        if text_errors:
            raise text_errors[0]

    async def _open(self, options: Mapping[str, Any]) -> Utterance:
        return Utterance(self._catalog, self._pool, validated(Options, options))

    def _cancel(self, utterance: Utterance) -> None:
        # Takes no lock and does not wait, since the garbage collector may end an abandoned stream on any thread.
        with suppress(RuntimeError):  # the loop is closed, and with it every utterance
            self._loop.call_soon_threadsafe(utterance.close)

    def _call(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run it on the front end's thread. The lock puts it ahead of the shutdown, so it always gets an answer."""
        with self._admitting:
            if self._stop.is_set():
                coroutine.close()
                raise self._closed_error()
            future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        except CancelledError:
            raise self._closed_error() from None

    def _closed_error(self) -> SpeechError:
        cause = f": its worker failed with {self._worker_error!r}" if self._worker_error else ""
        return SpeechError("internal", f"the Synthesizer is closed{cause}")

    def _run_front_end(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # on the way out, cancels the calls still waiting
            self._loop.run_forever()

    def _run_worker(self, cards: Sequence[Card], tuning: Tuning, address: str) -> None:
        try:
            # CUDA's current device and torch's thread pool belong to a thread, so loading happens here too.
            Worker(cards, tuning).serve(address, self._stop)
        except Exception as error:
            self._worker_error = error
        finally:
            with self._admitting:
                self._stop.set()
                self._loop.call_soon_threadsafe(self._stop_front_end)

    def _stop_front_end(self) -> None:
        self._pool.fail_streams(self._closed_error())
        self._pool.close()
        self._loop.stop()


async def _connect(address: str, models: Sequence[str]) -> WorkerPool:
    ledger = Ledger(models, np.zeros((1, len(models), COLUMNS), np.int64), row=0, refusing=False)  # callers wait
    return WorkerPool([address], ledger, np.zeros((1, 1), np.int64))


async def _add_text(utterance: Utterance, text: str, *, end: bool) -> bool:
    """Returns whether the utterance wants more."""
    if not isinstance(text, str):
        raise TypeError(f"a piece of text must be a str, not {type(text).__name__}")
    if utterance.is_open:
        utterance.add_text(text, end=end)
    return utterance.is_open


async def _next(chunks: AsyncIterator[Speech]) -> Speech | None:
    return await anext(chunks, None)
