"""One simulated user, whose every request ends in bounded time with an outcome."""

import asyncio
import time

from evenvox.bench.target import Target
from evenvox.bench.trace import FINISHED, Trace
from evenvox.bench.wire import CONNECTION_LOST, OpenAiWire, WebSocketWire, Wire


class _NotConnected(Exception):
    """Holds an outcome."""


class Caller:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._wire: Wire | None = None
        self.error_message = ""
        """What the server or the system said about the last failure."""

    async def connect(self) -> None:
        """Open the socket ahead of time. If that fails, the first request tries again and reports it."""
        try:
            async with asyncio.timeout(self._target.timeout_seconds):
                await self._open_wire()
        except (TimeoutError, _NotConnected):
            self.close()

    async def speak(self, text: str, due_at: float | None = None) -> Trace:
        """Make one request. A socket that has to be opened first counts towards its latency."""
        now = time.monotonic()
        trace = Trace(sent_at=now, lag_seconds=0.0 if due_at is None else max(now - due_at, 0.0))
        try:
            async with asyncio.timeout(self._target.timeout_seconds):
                trace.outcome = await self._request(text, trace)
        except TimeoutError:
            trace.outcome = "timeout"
            self.close()
        except _NotConnected as failure:
            trace.outcome = str(failure)
            self.close()
        if trace.outcome == FINISHED and trace.first_audio_at is None:
            trace.outcome = "no_audio"
        return trace

    def close(self) -> None:
        if self._wire:
            self._wire.abort()
            self._wire = None

    async def _request(self, text: str, trace: Trace) -> str:
        idle_wire = self._wire
        wire = await self._open_wire()
        outcome = await wire.request(text, trace)
        if outcome == CONNECTION_LOST and wire is idle_wire and wire.expired:
            return await self._request(text, trace)
        self.error_message = wire.error_message
        return outcome

    async def _open_wire(self) -> Wire:
        if self._wire and self._wire.is_open:
            return self._wire
        target = self._target
        wire = WebSocketWire(target) if target.api == "websocket" else OpenAiWire(target)
        try:
            await asyncio.get_running_loop().create_connection(
                lambda: wire, target.address.hostname or "", target.port, ssl=target.secure or None
            )
        except OSError as error:
            self.error_message = str(error)
            raise _NotConnected("connection_failed") from error
        self._wire = wire
        outcome = await wire.handshake() if wire.is_open else CONNECTION_LOST
        if outcome != FINISHED:
            raise _NotConnected(outcome)
        return wire
