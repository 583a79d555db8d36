"""A WebSocket whose messages are JSON objects with a `type`."""

from collections.abc import AsyncIterator, Awaitable
from typing import Any, Self

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from evenvox.engine.errors import SpeechError
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.events import event_json
from evenvox.server.web.connections.requests import parse_object

_GONE = WebSocketState.DISCONNECTED


class JsonSocket:
    """Many tasks may send on it. Once the client has gone, each of them gets a `ConnectionError`."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self.caller = Caller.of(socket)

    @classmethod
    async def accept(cls, socket: WebSocket, subprotocol: str | None = None) -> Self:
        """A browser that offers its key as a subprotocol also offers this one, and needs one to be chosen."""
        await socket.accept(subprotocol if subprotocol in socket.scope.get("subprotocols", ()) else None)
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
        return self._send("text", event_json(kind, **fields).decode())

    def send_bytes(self, audio: bytes) -> Awaitable[None]:
        return self._send("bytes", audio)

    async def _send(self, key: str, payload: str | bytes) -> None:
        if self._socket.application_state is _GONE:
            raise ConnectionError
        try:
            await self._socket.send({"type": "websocket.send", key: payload})
        except WebSocketDisconnect:
            raise ConnectionError from None
