"""`WS /v1/stream`, the native protocol: JSON frames for control, binary frames for audio."""

import asyncio
from contextlib import closing, suppress
from typing import Any, Literal

from fastapi import APIRouter, WebSocket
from pydantic import Field

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options, validated
from evenvox.server.formats import Format, encoded
from evenvox.server.web.connections.sockets import JsonSocket

router = APIRouter()


class Start(Options):
    type: Literal["start"]
    format: Format = "pcm"
    text: str = Field("", description="a string")
    end: bool = Field(False, description="true or false")


@router.websocket("/v1/stream")
async def stream(websocket: WebSocket) -> None:
    await Connection(await JsonSocket.accept(websocket, "evenvox")).run()


class Connection:
    """A socket speaks one utterance at a time. Each `start` gets exactly one `done` or `error`."""

    def __init__(self, socket: JsonSocket) -> None:
        self._socket, self._caller = socket, socket.caller
        self._utterance: Utterance | None = None
        self._speaking: asyncio.Task[None] | None = None

    async def run(self) -> None:
        with closing(self), suppress(ConnectionError):
            async for frame in self._socket.frames():
                await self._handle(frame)

    def close(self) -> None:
        if self._utterance and self._speaking:
            self._utterance.close()
            self._speaking.cancel()

    async def _handle(self, frame: str | None) -> None:
        try:
            fields = self._socket.parse(frame)
            if fields.get("type") == "start":
                await self._start(fields)
            else:
                self._steer(fields)
        except SpeechError as error:
            if self._utterance and self._utterance.is_open:
                self._utterance.fail(error)
            else:
                await self._finish_speaking()
                await self._send_error(error, self._caller.refuse(error))

    async def _start(self, fields: dict[str, Any]) -> None:
        await self._finish_speaking()
        start = validated(Start, fields)
        self._utterance = self._caller.open(start, start.format)
        self._speaking = asyncio.create_task(self._speak(self._utterance, start.format))
        self._utterance.add_text(start.text, end=start.end)

    def _steer(self, fields: dict[str, Any]) -> None:
        kind, utterance = fields.get("type"), self._utterance
        if kind not in ("text", "flush", "end", "cancel"):
            raise SpeechError("invalid_request", "type must be start, text, flush, end or cancel", "type")
        if utterance is None or not utterance.is_open:
            return
        if kind == "text" and not isinstance(fields.get("text"), str):
            raise SpeechError("invalid_request", "text must be a string", "text")
        # Ignoring the `text` of an `end` would lose words, and the `end` of a `text` would leave the client waiting.
        allowed = ("type", "text") if kind == "text" else ("type",)
        if len(fields) > len(allowed):
            name = next(name for name in fields if name not in allowed)[:100]
            raise SpeechError("invalid_request", f"{name!r} is not a field; {kind} has {', '.join(allowed)}", name)
        if kind == "text":
            utterance.add_text(fields["text"])
        elif kind == "flush":
            utterance.flush()
        elif kind == "end":
            utterance.end()
        else:
            utterance.close()

    async def _finish_speaking(self) -> None:
        """Cancel the open utterance, if any, and wait until its last frame is sent."""
        if self._utterance and self._speaking:
            self._utterance.close()
            await self._speaking
            self._utterance = self._speaking = None

    async def _speak(self, utterance: Utterance, audio_format: Format) -> None:
        rate = utterance.sample_rate
        with suppress(ConnectionError), utterance:
            try:
                await self._socket.send("started", id=utterance.id, format=audio_format, sample_rate=rate)
                async for audio, words in encoded(utterance, audio_format):
                    if words:
                        await self._socket.send("words", words=words)
                    if audio:
                        await self._socket.send_bytes(audio)
            except SpeechError as error:
                await self._send_error(error, utterance.id)
            else:
                reason = "cancelled" if utterance.cancelled else "finished"
                await self._socket.send("done", reason=reason, audio_seconds=round(utterance.audio_seconds, 6))

    async def _send_error(self, error: SpeechError, request_id: str) -> None:
        retry = {"retry_after": error.retry_seconds} if error.code == "overloaded" else {}
        await self._socket.send("error", id=request_id, code=error.code, message=error.message, **retry)
