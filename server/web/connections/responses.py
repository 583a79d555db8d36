"""Speech as the reply to an HTTP request."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from evenvox.server.formats import KINDS, Format, encoded, write_file
from evenvox.server.web.connections.callers import Caller

SPOOL_BYTES = 4 * 2**20


def documented_speech(*other_media_types: str, formats: Iterable[Format] = KINDS) -> dict[int | str, dict[str, Any]]:
    """OpenAPI for the reply of a route that returns a `SpeechResponse`."""
    media_types = [*(KINDS[name].media_type for name in formats), *other_media_types]
    headers = {
        "X-Sample-Rate": {"description": "Samples per second", "schema": {"type": "integer"}},
        "X-Request-Id": {"description": "Names the reply in the server's log", "schema": {"type": "string"}},
    }
    description = "Mono audio. A failure after the first bytes breaks the connection."
    return {200: {"description": description, "headers": headers, "content": {name: {} for name in media_types}}}


class SpeechResponse(Response):
    """Streams `text` as it is spoken, or sends a complete file if `options.stream` is false.

    It holds the status back until there is audio, so that an early failure is a proper error. A later one breaks the
    connection, which clients report; it never looks like a complete, shorter reply.
    """

    def __init__(
        self, caller: Caller, options: Options, text: str, audio_format: Format, bit_rate: int | None = None
    ) -> None:
        """`bit_rate` is for streams only."""
        self._caller, self._options, self._text, self._format = caller, options, text, audio_format
        self._bit_rate, self.background = bit_rate, None
        self.raw_headers = [
            (b"content-type", (self.media_type or KINDS[audio_format].media_type).encode()),
            (b"x-request-id", caller.id.encode()),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._caller.open(self._options, self._format, self._caller.id) as utterance:
            watcher = asyncio.create_task(_close_on_disconnect(receive, utterance))
            try:
                utterance.add_text(self._text, end=True)
                self.headers["x-sample-rate"] = str(utterance.sample_rate)
                body = self._body(utterance)
                await self._reply(send, await anext(body, b""), body)
            finally:
                watcher.cancel()

    async def _reply(self, send: Send, first: bytes, rest: AsyncIterator[bytes]) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": first, "more_body": True})
        with suppress(SpeechError):  # the utterance's line in the log has it
            async for part in rest:
                await send({"type": "http.response.body", "body": part, "more_body": True})
            await send({"type": "http.response.body"})

    def _body(self, utterance: Utterance) -> AsyncIterator[bytes]:
        return self._streamed(utterance) if self._options.stream else self._whole(utterance)

    async def _streamed(self, utterance: Utterance) -> AsyncIterator[bytes]:
        async for audio, _ in encoded(utterance, self._format, self._bit_rate):
            if audio:
                yield audio
        if not utterance.audio_seconds:  # with nothing to say, the reply must still be a file that opens
            async for block in self._whole(utterance):
                yield block

    async def _whole(self, utterance: Utterance) -> AsyncIterator[bytes]:
        spool = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        try:
            await write_file(utterance, self._format, spool)
            self.headers["content-length"] = str(spool.seek(0, os.SEEK_END))
            spool.seek(0)
            while block := spool.read(2**20):
                yield block
                self._caller.activity += 1
                await asyncio.sleep(0)
        finally:  # freeing a book's pages would hold up every listener
            asyncio.get_running_loop().run_in_executor(None, spool.close)


async def _close_on_disconnect(receive: Receive, utterance: Utterance) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    utterance.close()
