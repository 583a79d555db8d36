"""A WebSocket whose messages are JSON objects."""

from collections.abc import AsyncIterator, Awaitable
from typing import Any, Self

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from evenvox.engine.errors import SpeechError
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.events import json_parts
from evenvox.server.web.connections.requests import parse_object

NORMAL_CLOSURE, POLICY_VIOLATION = 1000, 1008
TEXT_PARTS = "evenvox.text_parts"
"""An ASGI extension: under this key, a message may have its text as a list of UTF-8 parts."""
_REASON_BYTES = 123  # what a close frame holds
_GONE = WebSocketState.DISCONNECTED


class JsonSocket:
    """Many tasks may send on it. Once the client has gone, each of them gets a `ConnectionError`."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self.caller = Caller.of(socket)
        self._takes_parts = TEXT_PARTS in (socket.scope.get("extensions") or ())

    @classmethod
    async def accept(cls, socket: WebSocket, *subprotocols: str) -> Self:
        """A browser that offers its key as a subprotocol also offers one of these, and needs one to be chosen."""
        await socket.accept(next((name for name in subprotocols if name in socket.scope.get("subprotocols", ())), None))
        return cls(socket)

    async def frames(self) -> AsyncIterator[str | None]:
        """Up to the disconnect or a failed send. None stands for a binary frame."""
        socket = self._socket
        while (
            socket.application_state is not _GONE and (message := await socket.receive())["type"] == "websocket.receive"
        ):
            yield message.get("text")
            await self.caller.after_message(len(message.get("text") or message.get("bytes") or ""))

    @staticmethod
    def parse(frame: str | None) -> dict[str, Any]:
        if frame is None:
            raise SpeechError("invalid_request", "send JSON in text frames, not binary ones")
        return parse_object(frame)

    def send(self, kind: str, **fields: Any) -> Awaitable[None]:
        return self.send_object(type=kind, **fields)

    def send_object(self, **fields: Any) -> Awaitable[None]:
        parts = json_parts(fields)
        if self._takes_parts:
            return self._send({"type": "websocket.send", TEXT_PARTS: parts})
        return self._send({"type": "websocket.send", "text": b"".join(parts).decode()})

    def send_bytes(self, audio: bytes) -> Awaitable[None]:
        return self._send({"type": "websocket.send", "bytes": audio})

    def close(self, code: int = NORMAL_CLOSURE, reason: str = "") -> Awaitable[None]:
        reason = reason.encode(errors="replace")[:_REASON_BYTES].decode(errors="ignore")
        return self._send({"type": "websocket.close", "code": code, "reason": reason})

    async def _send(self, message: dict[str, Any]) -> None:
        if self._socket.application_state is _GONE:
            raise ConnectionError
        try:
            await self._socket.send(message)
        except WebSocketDisconnect:
            raise ConnectionError from None
