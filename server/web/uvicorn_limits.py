"""Limits on what uvicorn handles by itself, and the application never sees."""

import asyncio
import socket
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

from evenvox.engine import metrics
from evenvox.server.web.connections.limits import BODY_SECONDS

MAX_HEAD_BYTES = 128 * 2**10
FRAGMENTS_PER_SECOND = 10_000
PINGS_PER_SECOND = 100


class BoundedHttp(HttpToolsProtocol):
    """uvicorn would wait for ever for a request's head, and keep one of any size."""

    def __init__(self, idle_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._idle_seconds = idle_seconds
        self._head_timer: asyncio.TimerHandle | None = None
        self._head_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Closing a transport waits until its buffer is read. So the kernel drops a stalled reader, after we have.
        milliseconds = int(min(2000 * self._idle_seconds, 2**31 - 1))
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        self._await_head()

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

    def _await_head(self) -> None:
        seconds = min(BODY_SECONDS, self._idle_seconds)
        self._head_timer = self._head_timer or self.loop.call_later(seconds, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None


class BoundedWebSocket(WebSocketsSansIOProtocol):
    """uvicorn reads pings, pongs and fragments as fast as they come, so a flood of them would hold the event loop."""

    _second = 0
    _share_used = 0.0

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
