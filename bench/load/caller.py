"""One simulated user, whose every request ends in bounded time with an outcome."""

import asyncio
import math
import time
from dataclasses import replace

from evenvox.bench.load.target import Options, Target, Text
from evenvox.bench.load.trace import CUT_OFF, FINISHED, Trace
from evenvox.bench.wire import CONNECTION_LOST, Wire, wire_for


class _NotConnected(Exception):
    """Holds an outcome."""


class Caller:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._wire: Wire | None = None
        self.error_message = ""
        """What the server or the system said about the last failure."""

    async def connect(self, options: Options | None = None) -> None:
        """Open a socket for such requests ahead of time. If that fails, the first one tries again and reports it."""
        try:
            async with asyncio.timeout(self.target.timeout_seconds):
                await self._open_wire(self.target.options | (options or {}))
        except (TimeoutError, _NotConnected):
            self.close()

    async def speak(
        self, text: Text, due_at: float | None = None, options: Options | None = None, cut_at: float = math.inf
    ) -> Trace:
        """Make one request, and hang up if it lasts to `cut_at`. Opening a socket counts towards its latency."""
        text = text if isinstance(text, str) or self.target.api.takes_pieces else "".join(text)
        now, timeout_seconds = time.monotonic(), self.target.timeout_seconds
        trace = Trace(sent_at=now, lag_seconds=0.0 if due_at is None else max(now - due_at, 0.0))
        try:
            async with asyncio.timeout(min(timeout_seconds, cut_at - now)):
                trace.outcome = await self._request(text, self.target.options | (options or {}), trace)
        except TimeoutError:
            trace.outcome = CUT_OFF if cut_at - now <= timeout_seconds else "timeout"
            self.close()
        except _NotConnected as failure:
            trace.outcome = str(failure)
            self.close()
        trace.ended_at = time.monotonic()
        if trace.outcome == FINISHED and trace.first_audio_at is None:
            trace.outcome = "no_audio"
        return trace

    def close(self) -> None:
        if self._wire:
            self._wire.abort()
            self._wire = None

    async def _request(self, text: Text, options: Options, trace: Trace) -> str:
        idle_wire = self._wire
        wire = await self._open_wire(options)
        outcome = await wire.request(text, options, trace)
        if outcome == CONNECTION_LOST and wire is idle_wire and wire.expired:
            return await self._request(text, options, trace)
        self.error_message = wire.error_message
        return outcome

    async def _open_wire(self, options: Options) -> Wire:
        if self._wire and not self._wire.suits(options):
            self.close()
        if self._wire and self._wire.is_open:
            return self._wire
        target = replace(self.target, options=options) if self.target.api.has_options_in_address else self.target
        wire = self._wire = wire_for(target)
        if (outcome := await wire.open()) != FINISHED:
            self.error_message = wire.error_message
            raise _NotConnected(outcome)
        return wire
