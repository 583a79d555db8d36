"""Our own Python libraries, called as their users call them. What they cost is part of what is measured."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, closing
from functools import cache
from typing import TYPE_CHECKING, ClassVar

from evenvox.bench.load.target import Options, Target, Text
from evenvox.bench.load.trace import FINISHED, Trace
from evenvox.bench.wire.base import Wire
from evenvox.clients import AsyncClient, Chunk, Client, EvenvoxError
from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import DEFAULT_SPEC
from evenvox.engine.speech import Speech

if TYPE_CHECKING:
    from evenvox.engine import Synthesizer


class _LibraryWire(Wire):
    _aborted = False

    @property
    def is_open(self) -> bool:
        return not self._aborted

    async def open(self) -> str:
        """Saying nothing opens the library's socket."""
        return await self.request("", self._target.options, Trace(time.monotonic()))

    def _failure(self, error: Exception) -> str:
        self.error_message = str(error)
        return error.code if isinstance(error, EvenvoxError | SpeechError) else "invalid_request"


class AsyncClientWire(_LibraryWire):
    _closing: ClassVar[set[asyncio.Task[None]]] = set()

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._client = AsyncClient(target.root, target.api_key)

    async def request(self, text: Text, options: Options, trace: Trace) -> str:
        try:
            async with aclosing(self._client.stream(text, **options)) as chunks:
                async for chunk in chunks:
                    trace.hear(chunk.pcm, chunk.sample_rate, time.monotonic())
        except (EvenvoxError, TypeError) as error:
            return self._failure(error)
        return FINISHED

    def abort(self) -> None:
        self._aborted = True
        task = asyncio.create_task(self._client.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)


class _BlockingWire(_LibraryWire):
    """A thread for each caller. An aborted one can only stop at its next chunk."""

    _stopping: ClassVar[list[Future[None]]] = []

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._thread = ThreadPoolExecutor(1)

    @abstractmethod
    def _stream(self, text: Text, options: Options) -> Generator[Chunk | Speech, None, None]: ...

    def _close(self) -> None:
        pass

    async def open(self) -> str:
        while self._stopping:  # or the last run's work would weigh on this one
            await asyncio.wrap_future(self._stopping.pop())
        return await super().open()

    def request(self, text: Text, options: Options, trace: Trace) -> Awaitable[str]:
        return asyncio.wrap_future(self._thread.submit(self._listen, text, options, trace))

    def abort(self) -> None:
        self._aborted = True
        self._stopping.append(self._thread.submit(self._close))
        self._thread.shutdown(wait=False)

    def _listen(self, text: Text, options: Options, trace: Trace) -> str:
        try:
            with closing(self._stream(text, options)) as chunks:
                for chunk in chunks:
                    if self._aborted:
                        break
                    trace.hear(chunk.pcm, chunk.sample_rate, time.monotonic())
        except (EvenvoxError, SpeechError, TypeError) as error:
            return self._failure(error)
        return FINISHED


class ClientWire(_BlockingWire):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._client = Client(target.root, target.api_key)

    def _stream(self, text: Text, options: Options) -> Generator[Chunk, None, None]:
        return self._client.stream(text, **options)

    def _close(self) -> None:
        self._client.close()


class InProcessWire(_BlockingWire):
    """The target's `model` is what to load, as for `evenvox serve`. A process loads it once, before any timing."""

    async def open(self) -> str:
        try:
            self._synthesizer = _load(self._target.options.get("model", DEFAULT_SPEC), self._target.device)
        except SetupError as error:
            return self._failure(error)
        return await super().open()

    def _stream(self, text: Text, options: Options) -> Generator[Speech, None, None]:
        return self._synthesizer.stream(text, **{**options, "model": None})


@cache
def _load(spec: str, device: str) -> "Synthesizer":
    from evenvox.engine import Synthesizer

    return Synthesizer(spec, device=device)
