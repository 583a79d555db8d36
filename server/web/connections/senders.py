"""The open utterances of one connection, each with the task that sends it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from evenvox.engine.speech import TimedWord
from evenvox.server.formats import Format
from evenvox.server.formats.plain import CONVERTERS
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import MAX_OPEN

PIECE_BYTES = 2**18  # even as floats in base64, it stays under the 1 MiB that most WebSocket clients take


class Piece(NamedTuple):
    """One message's worth: audio, words or a mark, never two of them."""

    audio: bytes = b""
    words: tuple[TimedWord, ...] = ()
    is_mark: bool = False


class Sender(ABC):
    """Sends one utterance in a protocol's terms."""

    def __init__(self, utterance: Utterance) -> None:
        self.utterance = utterance

    @abstractmethod
    async def send(self) -> None:
        """Send it all, up to its outcome. A `ConnectionError` means that nobody is listening."""

    async def pieces(self, audio_format: Format) -> AsyncIterator[Piece]:
        """In a format of raw samples. It ends or raises as `utterance.chunks()` does."""
        async for chunk in self.utterance.chunks():
            if chunk.words:
                yield Piece(words=chunk.words)
            for start in range(0, len(chunk.pcm), PIECE_BYTES):
                if self.utterance.is_open:
                    yield Piece(CONVERTERS[audio_format](chunk.pcm[start : start + PIECE_BYTES]))
            if chunk.at_mark and self.utterance.is_open:
                yield Piece(is_mark=True)


S = TypeVar("S", bound=Sender)


class Senders(Generic[S]):
    """A sender is listed until its last message is sent, so the limit also bounds a client that never reads."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._listed: dict[str, tuple[S, asyncio.Task[None]]] = {}
        self._finishing: asyncio.Task[None] | None = None

    def __iter__(self) -> Iterator[S]:
        return (sender for sender, _ in self._listed.values())

    def get(self, key: str) -> S | None:
        return self._listed[key][0] if key in self._listed else None

    def start(
        self, key: str, options: Options, make: Callable[[Utterance], S], request_id: str = "", after: str | None = None
    ) -> S:
        """Open an utterance under a key that is not in use, and begin to send it, once the key `after` is free."""
        if len(self._listed) >= MAX_OPEN:
            raise SpeechError("too_large", f"a connection is limited to {MAX_OPEN} utterances at once")
        sender = make(self._caller.open(options, request_id=request_id))
        self._listed[key] = sender, asyncio.create_task(self._run(key, sender, after))
        return sender

    async def wait(self, key: str) -> None:
        """Until the key is free."""
        if key in self._listed:
            await self._listed[key][1]

    def when_all_are_sent(self, last_step: Callable[[], Awaitable[None]]) -> None:
        """Returns at once, so that the connection is still read, and a disconnect is seen."""

        async def finish() -> None:
            while self._listed:
                await self.wait(next(iter(self._listed)))
            with suppress(ConnectionError):
                await last_step()

        self._finishing = self._finishing or asyncio.create_task(finish())

    @property
    def is_finishing(self) -> bool:
        return self._finishing is not None

    def close(self) -> None:
        if self._finishing:
            self._finishing.cancel()
        for sender, task in self._listed.values():
            sender.utterance.close()
            task.cancel()

    async def _run(self, key: str, sender: S, after: str | None) -> None:
        try:
            with sender.utterance, suppress(ConnectionError):
                if after is not None:
                    await self.wait(after)
                await sender.send()
        finally:
            del self._listed[key]
