"""What every interface is to a caller, and what those that own a socket share."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import ClassVar, cast
from urllib.parse import urlencode

import httptools
import msgspec

from evenvox.bench.load.target import Options, Target, Text
from evenvox.bench.load.trace import FINISHED, Trace

CONNECTION_FAILED = "connection_failed"
CONNECTION_LOST = "connection_lost"

# Each read is parsed before the next begins, so all the sockets of a process can share this.
_BUFFER = memoryview(bytearray(512 * 1024))


def query_of(**parameters: object) -> str:
    return urlencode({name: value for name, value in parameters.items() if value is not None})


class Wire(ABC):
    """One connection, carrying one request at a time. Failures are outcomes, as in `Trace`, and not exceptions."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.error_message = ""

    @property
    @abstractmethod
    def is_open(self) -> bool: ...

    @property
    def expired(self) -> bool:
        """Whether the server closed it as idle just as the request left, in which case any client would try again."""
        return False

    def suits(self, options: Options) -> bool:
        return not self._target.api.has_options_in_address or options == self._target.options

    @abstractmethod
    async def open(self) -> str: ...

    @abstractmethod
    def request(self, text: Text, options: Options, trace: Trace) -> Awaitable[str]:
        """Send `text` and record its audio in `trace`. It comes in pieces only if the interface takes them."""

    @abstractmethod
    def abort(self) -> None: ...


class SocketWire(Wire, asyncio.BufferedProtocol):
    route: ClassVar[str]
    _trace: Trace

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._transport: asyncio.Transport | None = None
        self._outcome: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    @property
    def is_open(self) -> bool:
        return self._transport is not None and not self._transport.is_closing()

    async def open(self) -> str:
        host, (port, secure) = self._target.address.hostname or "", self._endpoint()
        try:
            await asyncio.get_running_loop().create_connection(lambda: self, host, port, ssl=secure or None)
        except OSError as error:
            self.error_message = str(error)
            return CONNECTION_FAILED
        return await self._handshake() if self.is_open else CONNECTION_LOST

    def request(self, text: Text, options: Options, trace: Trace) -> asyncio.Future[str]:
        self._trace, self.error_message = trace, ""
        self._outcome = asyncio.get_running_loop().create_future()
        self._send(text, options)
        return self._outcome

    def abort(self) -> None:
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(CONNECTION_LOST)

    def get_buffer(self, sizehint: int) -> memoryview:
        return _BUFFER

    def buffer_updated(self, nbytes: int) -> None:
        try:
            self._receive(_BUFFER[:nbytes], time.monotonic())
        except (ValueError, LookupError, AttributeError, msgspec.DecodeError, httptools.HttpParserError):
            self._end("bad_response")
            self.abort()

    def _endpoint(self) -> tuple[int, bool]:
        """The port, and whether it speaks TLS."""
        return self._target.port, self._target.secure

    def _address(self, options: Options) -> str:
        """The route, with whatever options the protocol puts there."""
        return self.route

    async def _handshake(self) -> str:
        return FINISHED

    def _write(self, data: bytes) -> None:
        if self._transport and self.is_open:
            self._transport.write(data)

    def _end(self, outcome: str, error_message: str = "") -> None:
        if not self._outcome.done():
            self.error_message = error_message or self.error_message
            self._outcome.set_result(outcome)

    @abstractmethod
    def _send(self, text: Text, options: Options) -> None: ...

    @abstractmethod
    def _receive(self, data: memoryview, now: float) -> None: ...


class FramedWire(SocketWire):
    """A protocol of short headers and long payloads. A payload is passed on as it comes, and never assembled here."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._unparsed = b""
        self._payload_bytes_left = 0

    def _receive(self, data: memoryview, now: float) -> None:
        if self._unparsed:
            data, self._unparsed = memoryview(self._unparsed + data), b""
        while data:
            if self._payload_bytes_left:
                used = min(self._payload_bytes_left, len(data))
                self._payload_bytes_left -= used
                self._read_payload(data[:used], now)
            elif not (used := self._read_header(data, now)):
                self._unparsed = bytes(data)
                return
            data = data[used:]

    @abstractmethod
    def _read_header(self, data: memoryview, now: float) -> int:
        """Sets `_payload_bytes_left`, and returns the bytes used: 0 if more must come."""

    @abstractmethod
    def _read_payload(self, part: memoryview, now: float) -> None: ...
