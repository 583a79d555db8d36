"""The engine without a server: blocking calls for a program's own threads."""

import asyncio
import io
import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Self, get_args

from evenvox.engine.bridge import Bridge
from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.models import DEFAULT_SPEC, Source, check_quantisation, prepare
from evenvox.engine.options import Options, validated
from evenvox.engine.processes.tuning import CacheFormat, Tuning, WeightFormat
from evenvox.engine.speech import Speech, TimedWord
from evenvox.engine.voices.stocking import Opened, first_shelf
from evenvox.engine.worker.recruit import recruited

Item = Speech | SpeechError | None
"""A chunk, or how the utterance ended."""

FILE_CHUNKS_AHEAD = 128


class Synthesizer:
    """Calls from several threads share batches. Options are those of the server; a bad one is a `SpeechError`."""

    def __init__(
        self,
        *models: str,
        device: str = "auto",
        voices: str | None = None,
        lexicon: Mapping[str, str] | None = None,
        compile: bool = True,
        kv_cache: CacheFormat = "full",
        weights: WeightFormat = "full",
        warm_up: bool = True,
    ) -> None:
        for name, value, formats in (("kv_cache", kv_cache, CacheFormat), ("weights", weights, WeightFormat)):
            if value not in get_args(formats):
                raise SetupError(f"{name} must be one of {', '.join(get_args(formats))}, not {value!r}")
        check_quantisation(models or [DEFAULT_SPEC], kv_cache, weights)
        with recruited() as worker:
            sources, opened = [prepared(spec, voices) for spec in models or [DEFAULT_SPEC]], Opened()
            shelf = first_shelf(sources, voices, opened=opened)
            self._front_end = FrontEnd(shelf, lexicon, opened=opened)
        tuning = Tuning(device, compile=compile, kv_cache=kv_cache, weights=weights, warm_up=warm_up)
        self._bridge = Bridge(self._front_end, worker, shelf.sources, tuning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop its threads and processes. Calls in progress, and any later ones, raise a `SpeechError`."""
        self._bridge.close()

    def voices(self) -> list[str]:
        return [voice for voice, _ in self._front_end.catalog.voices()]

    def speak(self, text: str | Iterable[str], **options: Any) -> Speech:
        """The whole audio. Its sentences are made side by side."""
        outbox = self._bridge.call(self._open({"stream": False} | options))
        pcm = io.BytesIO()  # grows in place and gives up its buffer, where joining chunks would hold a book twice
        words: list[TimedWord] = []
        for chunk in self._chunks(outbox, text):
            pcm.write(chunk.pcm)
            words += chunk.words
        return Speech(pcm.getvalue(), outbox.utterance.sample_rate, tuple(words))

    def stream(self, text: str | Iterable[str], **options: Any) -> Generator[Speech, None, None]:
        """Chunks as they are made. Pieces of text are read on another thread. Leaving early cancels the rest."""
        return self._chunks(self._bridge.call(self._open(options)), text)

    def _chunks(self, outbox: "_Outbox", text: str | Iterable[str]) -> Generator[Speech, None, None]:
        utterance = outbox.utterance
        text_errors: list[BaseException] = []

        def feed(pieces: Iterator[str]) -> None:
            try:
                for piece in pieces:
                    if not self._bridge.call(_add_text(utterance, piece, end=False)):
                        return
                self._bridge.call(_add_text(utterance, "", end=True))
            except BaseException as error:
                text_errors.append(error)
                self._bridge.soon(utterance.close)

        try:
            self._bridge.check_process()
            if isinstance(text, str):
                self._bridge.call(_add_text(utterance, text, end=True))
            else:
                threading.Thread(target=feed, args=(iter(text),), name="evenvox-text", daemon=True).start()
            items: deque[Item] = deque()
            while item := (items := items or self._bridge.call(outbox.take())).popleft():
                if isinstance(item, SpeechError):
                    raise item
                yield item
                self._bridge.check_process()  # or a fork would first repeat the chunks that were in hand
        finally:
            self._bridge.soon(outbox.close)
        if text_errors:
            raise text_errors[0]

    async def _open(self, fields: Mapping[str, Any]) -> "_Outbox":
        options = validated(Options, fields)
        return _Outbox(Utterance(self._front_end, options), 1 if options.stream else FILE_CHUNKS_AHEAD)


class _Outbox:
    """Takes an utterance's chunks on the event loop, so that one trip between threads carries all that are ready."""

    def __init__(self, utterance: Utterance, most_chunks: int) -> None:
        self.utterance = utterance
        self._items: asyncio.Queue[Item] = asyncio.Queue(most_chunks)
        self._filling: asyncio.Task[None] | None = None

    async def take(self) -> deque[Item]:
        self._filling = self._filling or asyncio.create_task(self._fill())
        first = await self._items.get()
        return deque([first, *(self._items.get_nowait() for _ in range(self._items.qsize()))])

    def close(self) -> None:
        self.utterance.close()
        if self._filling:
            self._filling.cancel()
            self._filling = None

    async def _fill(self) -> None:
        try:
            async for chunk in self.utterance.chunks():
                await self._items.put(chunk)
        except SpeechError as error:
            await self._items.put(error)
        else:
            await self._items.put(None)


def prepared(spec: str, voices: str | None = None) -> Source:
    """With random weights if the server's variable for benchmarks asks for them."""
    return prepare(spec, voices, seeded=os.environ.get("EVENVOX_SEEDED_WEIGHTS", "").lower() in ("1", "true"))


async def _add_text(utterance: Utterance, text: str, *, end: bool) -> bool:
    """Returns whether the utterance wants more."""
    if not isinstance(text, str):
        raise TypeError(f"a piece of text must be a str, not {type(text).__name__}")
    if utterance.is_open:
        utterance.add_text(text, end=end)
    return utterance.is_open
