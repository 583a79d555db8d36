"""Limits on what uvicorn handles by itself, and the application never sees, and on how it shuts down.

All that a front end uses of uvicorn's private parts is here and in `uvicorn_frames`.
"""

import asyncio
import math
import socket
import time
from collections import OrderedDict
from typing import Any

import msgspec
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

from evenvox.engine import metrics
from evenvox.server.settings import Limits
from evenvox.server.web.connections.errors import error_body
from evenvox.server.web.connections.limits import BODY_SECONDS, MAX_BYTES_BEFORE_KEY, OWES_KEY, Refusal
from evenvox.server.web.lifespan import drain

MAX_HEAD_BYTES = 128 * 2**10
FRAGMENTS_PER_SECOND = 10_000
PINGS_PER_SECOND = 100
_FULL = msgspec.json.encode({"error": error_body(Refusal("connections", "the server has no room for a connection"))})
NO_ROOM = (
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(_FULL), _FULL)
)


class DrainingServer(uvicorn.Server):
    """Goes on answering while it drains, so that callers are told to go elsewhere."""

    def __init__(self, config: uvicorn.Config, drain_seconds: float) -> None:
        super().__init__(config)
        self._drain_seconds = drain_seconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        give_up_at = time.monotonic() + self._drain_seconds
        await drain(self.lifespan.state["service"], self._drain_seconds, self._is_sending)
        self.config.timeout_graceful_shutdown = max(math.ceil(give_up_at - time.monotonic()), 1)
        await super().shutdown(sockets)

    def _is_sending(self) -> bool:
        """A slow reader is still owed audio, and the frame that ends it, after its utterance has finished."""
        return any(connection.transport.get_write_buffer_size() for connection in self.server_state.connections)


class BoundedHttp(HttpToolsProtocol):
    """uvicorn would wait for ever for a request's head, keep one of any size, and accept until it had no descriptors.

    `resting` is shared by a front end's connections. It holds those with no request under way, oldest first.
    """

    def __init__(self, limits: Limits, resting: OrderedDict["BoundedHttp", None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._idle_seconds, self._most_sockets, self._resting = limits.idle_seconds, limits.sockets, resting
        self._head_timer: asyncio.TimerHandle | None = None
        self._head_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Closing a transport waits until its buffer is read. So the kernel drops a stalled reader, after we have.
        milliseconds = int(min(2000 * self._idle_seconds, 2**31 - 1))
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        self._await_head()
        if len(self.connections) > self._most_sockets and self._resting:
            self._resting.popitem(last=False)[0]._give_way()
        self._resting[self] = None

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self._await_head()
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                metrics.REFUSALS.labels("too_large").inc()
                self.send_400_response(f"A request's head is limited to {MAX_HEAD_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._stop_waiting()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self.connections:
            self._resting[self] = None
        super().on_response_complete()

    def _give_way(self) -> None:
        if self.cycle or self.transport.is_closing():  # it has had its answer
            self.transport.abort()
        else:
            metrics.REFUSALS.labels("connections").inc()
            self.transport.write(NO_ROOM)
            self.transport.close()

    def _await_head(self) -> None:
        seconds = min(BODY_SECONDS, self._idle_seconds)
        self._head_timer = self._head_timer or self.loop.call_later(seconds, self.transport.close)

    def _stop_waiting(self) -> None:
        self._resting.pop(self, None)
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None


class BoundedWebSocket(WebSocketsSansIOProtocol):
    """uvicorn reads pings, pongs and fragments as fast as they come, so a flood of them would hold the event loop."""

    _second = _bytes = 0
    _share_used = 0.0

    def data_received(self, data: bytes) -> None:
        """It would also hold a whole message for a stranger, before the application could refuse it."""
        self._bytes += len(data)
        if self._bytes > MAX_BYTES_BEFORE_KEY and OWES_KEY in self.scope:
            metrics.REFUSALS.labels("too_large").inc()
            self.transport.abort()
        else:
            super().data_received(data)

    def handle_ping(self) -> None:
        if self._allows(PINGS_PER_SECOND):
            super().handle_ping()

    def handle_pong(self, event: Frame) -> None:
        if self._allows(PINGS_PER_SECOND):
            super().handle_pong(event)

    def handle_cont(self, event: Frame) -> None:
        if self._allows(FRAGMENTS_PER_SECOND):
            super().handle_cont(event)

    def _allows(self, per_second: int) -> bool:
        if (second := int(self.loop.time())) != self._second:
            self._second, self._share_used = second, 0.0
        self._share_used += 1 / per_second
        if self._share_used > 1 and not self.transport.is_closing():
            metrics.REFUSALS.labels("flood").inc()
            self.transport.abort()
        return not self.transport.is_closing()
