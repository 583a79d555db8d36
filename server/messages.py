"""JSON messages of other servers' protocols, whose audio travels in base64."""

from collections.abc import AsyncIterator, Mapping
from typing import Any, TypeVar

import msgspec
from fastapi import Request, WebSocket, WebSocketDisconnect
from starlette.websockets import WebSocketState

from evenvox.engine.errors import SpeechError
from evenvox.engine.options import Options, validated
from evenvox.server.service import MAX_MESSAGE_BYTES, parse_object

Message = TypeVar("Message", bound=msgspec.Struct)


async def read_object(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_MESSAGE_BYTES:
            raise SpeechError("too_large", f"a request's body is limited to {MAX_MESSAGE_BYTES:,} bytes")
    return parse_object(body)


def read_as(kind: type[Message], fields: Mapping[str, Any]) -> Message:
    """Unknown fields are ignored, since each release of a client brings more."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise SpeechError("invalid_request", str(error)[:500]) from None


def options_of(**values: Any) -> Options:
    return validated(Options, {name: value for name, value in values.items() if value is not None})


class JsonSocket:
    """A WebSocket that many tasks send on. Once the client has gone, each of them gets a `ConnectionError`."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket

    async def frames(self) -> AsyncIterator[str | None]:
        """Up to the disconnect. None stands for a binary frame."""
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            yield message.get("text")

    @staticmethod
    def parse(frame: str | None) -> dict[str, Any]:
        if frame is None:
            raise SpeechError("invalid_request", "send JSON in text frames, not binary ones")
        return parse_object(frame)

    async def send(self, kind: str, **fields: Any) -> None:
        if self._socket.application_state is WebSocketState.DISCONNECTED:
            raise ConnectionError
        try:
            await self._socket.send_text(msgspec.json.encode({"type": kind, **fields}).decode())  # bytes become base64
        except WebSocketDisconnect:
            raise ConnectionError from None
