"""The client for asyncio."""

import asyncio
import contextlib
import itertools
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from typing import Any, Self, Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from evenvox.clients.audio import Chunk, Speech
from evenvox.clients.endpoint import CANCEL_SECONDS, DEFAULT_URL, Endpoint, Recording, voice_id, voice_ids
from evenvox.clients.options import Options
from evenvox.clients.pool import Pool
from evenvox.clients.protocol import CANCEL_FRAME, END_FRAME, Exchange, text_frame

Text = str | Iterable[str] | AsyncIterable[str]


class _LoopPool(Pool[ClientConnection]):
    """The sockets of one event loop, which no other loop can use."""

    def __init__(self) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self.lifetime = self._until_loop_ends()
        """Once begun, it is closed by `asyncio.run` on its way out. The loop's own reference is weak."""

    def is_ours(self) -> bool:
        return super().is_ours() and asyncio.get_running_loop() is self._loop

    async def _until_loop_ends(self) -> AsyncGenerator[None, None]:
        try:
            yield
        finally:
            if self.is_ours():
                for socket in self.take_all():
                    socket.transport.abort()


class AsyncClient:
    """Talks to an Evenvox server. Any number of tasks, event loops and forked processes can share one client."""

    def __init__(self, url: str = DEFAULT_URL, api_key: str | None = None) -> None:
        self._endpoint = Endpoint(url, api_key)
        self._pools: dict[tuple[int, asyncio.AbstractEventLoop], _LoopPool] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close this event loop's sockets, which ends any utterance in progress on them."""
        pool = await self._pool()
        await asyncio.gather(*(socket.close() for socket in pool.take_all()))

    async def voices(self) -> list[str]:
        return voice_ids(
            await self._request(method="GET", url=self._endpoint.voices_url, headers=self._endpoint.headers)
        )

    async def add_voice(self, name: str, recording: Recording, transcript: str | None = None) -> str:
        """Uploads a file, or its bytes, for the models that clone. Returns the voice's id once it can speak."""
        return voice_id(await self._request(**self._endpoint.upload(name, recording, transcript)))

    async def delete_voice(self, voice: str) -> None:
        voice_id(await self._request(**self._endpoint.deletion(voice)))

    async def _request(self, **arguments: Any) -> httpx.Response:
        with self._endpoint.connecting():
            async with httpx.AsyncClient() as http:
                return await http.request(**arguments)

    async def speak(self, text: Text, **options: Unpack[Options]) -> Speech:
        """All the audio for `text`, or an `EvenvoxError`."""
        exchange = Exchange(text, options)
        chunks = [chunk async for chunk in self._chunks(exchange, text)]
        return Speech.join(chunks, exchange.sample_rate)

    def stream(self, text: Text, **options: Unpack[Options]) -> AsyncGenerator[Chunk, None]:
        """Audio as it is made. Pieces of text are read in a task meanwhile. Leaving early cancels the rest."""
        return self._chunks(Exchange(text, options), text)

    async def _chunks(self, exchange: Exchange, text: Text) -> AsyncGenerator[Chunk, None]:
        pool = await self._pool()
        socket = pool.take_idle() or pool.add_busy(await self._connect())
        sender = None
        try:
            with self._endpoint.speaking():
                await socket.send(exchange.start_frame)
                if not isinstance(text, str):
                    sender = asyncio.create_task(_send_all(socket, exchange, text))
                while not exchange.ended:
                    if chunk := exchange.receive(await socket.recv()):
                        yield chunk
                        pool.check_ours()
        finally:
            if pool.is_ours():
                if sender:
                    sender.cancel()
                await _release(pool, socket, exchange)

    async def _pool(self) -> _LoopPool:
        owner = os.getpid(), asyncio.get_running_loop()
        if owner not in self._pools:
            for pid, loop in list(self._pools):
                if loop.is_closed():
                    self._pools.pop((pid, loop), None)  # another thread may be doing the same
            self._pools[owner] = _LoopPool()
            await anext(self._pools[owner].lifetime)
        return self._pools[owner]

    async def _connect(self) -> ClientConnection:
        with self._endpoint.connecting():
            return await connect(self._endpoint.stream_url, **self._endpoint.socket_settings)


async def _release(pool: _LoopPool, socket: ClientConnection, exchange: Exchange) -> None:
    try:
        if not exchange.ended:
            await _cancel(socket, exchange)
    finally:
        if not pool.release(socket, reusable=exchange.ended):
            socket.transport.abort()


async def _send_all(socket: ClientConnection, exchange: Exchange, text: Iterable[str] | AsyncIterable[str]) -> None:
    task = asyncio.current_task()
    assert task

    async def send(frame: str) -> bool:
        # A source may swallow its cancellation, and by then the socket can be carrying another utterance.
        if not task.cancelling():
            with contextlib.suppress(ConnectionClosed):  # For the receiving side to report.
                await socket.send(frame)
                return True
        return False

    try:
        async for piece in text if isinstance(text, AsyncIterable) else _without_blocking(text):
            if not await send(text_frame(piece)):
                return
            await asyncio.sleep(0)  # A source that never waits must not keep the audio waiting.
    except (Exception, asyncio.CancelledError) as error:
        await send(exchange.text_failed(error))
    else:
        await send(END_FRAME)


async def _without_blocking(text: Iterable[str]) -> AsyncIterator[str]:
    if isinstance(text, list | tuple):  # These cannot block, and a trip to a thread costs more than sending a piece.
        for piece in text:
            yield piece
        return
    pieces = iter(text)
    while batch := await asyncio.to_thread(list, itertools.islice(pieces, 1)):
        yield batch[0]


async def _cancel(socket: ClientConnection, exchange: Exchange) -> None:
    with contextlib.suppress(ConnectionClosed, TimeoutError):
        async with asyncio.timeout(CANCEL_SECONDS):
            await socket.send(CANCEL_FRAME)
            while not exchange.ended:
                exchange.discard(await socket.recv())
