"""OpenAI's `POST /v1/audio/speech`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from tempfile import SpooledTemporaryFile
from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.types import Receive, Scope, Send

from evenvox.engine.errors import SpeechError
from evenvox.engine.utterance import Utterance
from evenvox.server.formats import MEDIA_TYPES, Format, header
from evenvox.server.routes.errors import error_body
from evenvox.server.service import Service, TextRequest, documented_body, read_body

log = logging.getLogger(__name__)

PCM_SAMPLE_RATE = 24_000  # raw samples carry no rate, and OpenAI's clients assume this one
SPOOL_BYTES = 4 * 2**20
MAX_FILE_BYTES = 2**32 - 64  # what a WAV header can state; it also bounds the disk that a request takes

router = APIRouter()


class SpeechRequest(TextRequest):
    response_format: Format = "wav"
    stream_format: Literal["audio", "sse"] = Field("audio", description="audio or sse")


@router.post("/v1/audio/speech", openapi_extra=documented_body(SpeechRequest), response_class=Response)
async def create_speech(request: Request) -> Response:
    """Speak `input`, streaming the audio as it is made."""
    speech = await read_body(request, SpeechRequest)
    if speech.timestamps and speech.stream_format != "sse":
        raise SpeechError("invalid_request", 'timestamps come as events: set stream_format to "sse"', "timestamps")
    if speech.response_format == "pcm" and speech.sample_rate is None:
        speech.sample_rate = PCM_SAMPLE_RATE
    return SpeechResponse(Service.of(request), speech)


class SpeechResponse(Response):
    """Holds the status back until there is audio, so that an early failure is a proper error.

    A later one breaks the connection, which clients report; it never looks like a complete, shorter reply.
    """

    def __init__(self, service: Service, speech: SpeechRequest) -> None:
        self._service, self._speech = service, speech
        self.background = None
        self.raw_headers = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        speech, utterance = self._speech, self._service.open(self._speech)
        watcher = asyncio.create_task(_close_on_disconnect(receive, utterance))
        try:
            utterance.add_text(speech.input, end=True)
            as_events = speech.stream_format == "sse"
            self.headers["content-type"] = "text/event-stream" if as_events else MEDIA_TYPES[speech.response_format]
            self.headers["x-sample-rate"] = str(utterance.sample_rate)
            body = (self._events if as_events else self._audio if speech.stream else self._file)(utterance)
            await self._reply(send, await anext(body, b""), body)
        finally:
            watcher.cancel()
            utterance.close()

    async def _reply(self, send: Send, first: bytes, rest: AsyncIterator[bytes]) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": first, "more_body": True})
        try:
            async for part in rest:
                await send({"type": "http.response.body", "body": part, "more_body": True})
        except SpeechError as error:
            log.warning("A reply was broken off: %s", error.message)
        else:
            await send({"type": "http.response.body"})

    async def _audio(self, utterance: Utterance) -> AsyncIterator[bytes]:
        prefix = header(self._speech.response_format, utterance.sample_rate)
        async for chunk in utterance.chunks():
            yield prefix + chunk.pcm
            prefix = b""
        if prefix:
            yield header(self._speech.response_format, utterance.sample_rate, 0)

    async def _file(self, utterance: Utterance) -> AsyncIterator[bytes]:
        with SpooledTemporaryFile(SPOOL_BYTES) as spool:
            async for chunk in utterance.chunks():
                spool.write(chunk.pcm)
                if spool.tell() > MAX_FILE_BYTES:
                    utterance.fail(SpeechError("too_large", "with stream false, audio is limited to 4 GiB", "input"))
            prefix = header(self._speech.response_format, utterance.sample_rate, spool.tell())
            self.headers["content-length"] = str(len(prefix) + spool.tell())
            spool.seek(0)
            yield prefix
            while block := spool.read(2**18):
                yield block
                await asyncio.sleep(0)

    async def _events(self, utterance: Utterance) -> AsyncIterator[bytes]:
        prefix = header(self._speech.response_format, utterance.sample_rate)
        try:
            async for chunk in utterance.chunks():
                if chunk.words:
                    yield _event("speech.audio.words", words=chunk.words)
                if chunk.pcm:
                    yield _event("speech.audio.delta", audio=prefix + chunk.pcm)
                    prefix = b""
        except SpeechError as error:
            if not utterance.audio_seconds:
                raise
            yield _event("speech.audio.error", error=error_body(error))
        else:
            # Nothing is billed, but clients require the counts: characters in, milliseconds out.
            used = {"input_tokens": len(self._speech.input), "output_tokens": round(1000 * utterance.audio_seconds)}
            yield _event("speech.audio.done", usage=used | {"total_tokens": sum(used.values())})


def _event(kind: str, **fields: Any) -> bytes:
    return b"data: " + msgspec.json.encode({"type": kind, **fields}) + b"\n\n"  # bytes become base64


async def _close_on_disconnect(receive: Receive, utterance: Utterance) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    utterance.close()
