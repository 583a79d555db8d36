"""Writes WebSocket frames without copying them. Through uvicorn, audio in base64 is copied five times."""

import struct
from typing import Any

from uvicorn.protocols.utils import ClientDisconnected
from websockets.protocol import OPEN

from evenvox.server.web.connections.sockets import TEXT_PARTS
from evenvox.server.web.uvicorn_limits import BoundedWebSocket

_WHOLE_TEXT, _WHOLE_BINARY = 0x81, 0x82


class DirectWebSocket(BoundedWebSocket):
    async def run_asgi(self) -> None:
        self.scope["extensions"][TEXT_PARTS] = {}
        await super().run_asgi()

    async def send(self, message: Any) -> None:
        if TEXT_PARTS in message:
            await self._write(_WHOLE_TEXT, message[TEXT_PARTS])
        elif message.get("bytes") is not None:
            await self._write(_WHOLE_BINARY, [message["bytes"]])
        else:
            await super().send(message)

    async def _write(self, kind: int, parts: list[bytes]) -> None:
        await self.writable.wait()
        if self.disconnected or self.close_sent or self.conn.state is not OPEN:
            raise ClientDisconnected
        self.transport.writelines([_header(kind, sum(map(len, parts))), *parts])


def _header(kind: int, size: int) -> bytes:
    if size < 126:
        return struct.pack("!BB", kind, size)
    return struct.pack("!BBH", kind, 126, size) if size < 2**16 else struct.pack("!BBQ", kind, 127, size)
