"""The two protocols, cut down to timing audio.

A general client would assemble, copy and queue each message before anyone could read the clock. These read every
socket into one buffer, take the time at once and keep nothing of the audio but its length.
"""

import asyncio
import base64
import random
import time
from abc import ABC, abstractmethod
from typing import cast

import httptools
import msgspec

from evenvox.bench.target import Target
from evenvox.bench.trace import FINISHED, REFUSED, Trace

CONNECTION_LOST = "connection_lost"
OPENAI_SAMPLE_RATE = 24_000

_WAV_HEADER_BYTES = 44
_CONTINUATION, _TEXT, _BINARY, _CLOSE, _PING, _PONG = 0, 1, 2, 8, 9, 10
_FINAL = _MASKED = 0x80

# Each read is parsed before the next begins, so all the sockets of a process can share this.
_BUFFER = memoryview(bytearray(512 * 1024))


def _http_outcome(status: int) -> str:
    return REFUSED if status in (429, 503) else f"http_{status}"


class Wire(asyncio.BufferedProtocol, ABC):
    """One socket, carrying one request at a time."""

    _transport: asyncio.Transport
    _trace: Trace

    def __init__(self, target: Target) -> None:
        self._target = target
        self._outcome: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.error_message = ""

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    @property
    def expired(self) -> bool:
        """Whether the server closed it as idle just as the request left, in which case any client would try again."""
        return False

    async def handshake(self) -> str:
        return FINISHED

    def request(self, text: str, trace: Trace) -> asyncio.Future[str]:
        """Send `text` and record its audio in `trace`. The result is the outcome."""
        self._trace = trace
        self._outcome = asyncio.get_running_loop().create_future()
        self._send(text)
        return self._outcome

    def abort(self) -> None:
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

    def _end(self, outcome: str) -> None:
        if not self._outcome.done():
            self._outcome.set_result(outcome)

    @abstractmethod
    def _send(self, text: str) -> None: ...

    @abstractmethod
    def _receive(self, data: memoryview, now: float) -> None: ...


class WebSocketWire(Wire):
    """`WS /v1/stream`."""

    _sample_rate: int

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._upgraded = False
        self._unparsed = b""
        self._message_opcode = _TEXT
        self._text = b""
        self._audio_bytes_left = 0

    async def handshake(self) -> str:
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(random.randbytes(16)).decode(),
        }
        self._transport.write(self._target.request_head("GET", "/v1/stream", headers) + b"\r\n")
        return await self._outcome

    def _send(self, text: str) -> None:
        start = {**self._target.options, "type": "start", "text": text, "end": True}
        self._send_frame(_TEXT, msgspec.json.encode(start))

    def _send_frame(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        if size < 126:
            length = bytes([_MASKED | size])
        elif size < 1 << 16:
            length = bytes([_MASKED | 126]) + size.to_bytes(2)
        else:
            length = bytes([_MASKED | 127]) + size.to_bytes(8)
        mask = random.randbytes(4)
        masked = int.from_bytes(payload) ^ int.from_bytes((mask * (size // 4 + 1))[:size])
        self._transport.write(bytes([_FINAL | opcode]) + length + mask + masked.to_bytes(size))

    def _receive(self, data: memoryview, now: float) -> None:
        if self._unparsed:
            data, self._unparsed = memoryview(self._unparsed + data), b""
        while data:
            if self._audio_bytes_left:
                used = min(self._audio_bytes_left, len(data))
                self._audio_bytes_left -= used
                self._trace.hear(data[:used], self._sample_rate, now)
            else:
                used = self._read_frame(data) if self._upgraded else self._read_upgrade(data)
                if not used:
                    self._unparsed = bytes(data)
                    return
            data = data[used:]

    def _read_upgrade(self, data: memoryview) -> int:
        head, blank_line, _ = bytes(data).partition(b"\r\n\r\n")
        if not blank_line:
            return 0
        status = int(head.split()[1])
        self._upgraded = status == 101
        self._end(FINISHED if self._upgraded else _http_outcome(status))
        return len(head) + len(blank_line) if self._upgraded else len(data)

    def _read_frame(self, data: memoryview) -> int:
        """Take an audio frame's header or the whole of any other frame. Returns the bytes used: 0 if more must come."""
        if len(data) < 2:
            return 0
        opcode, size = data[0] & 0x0F, data[1]
        start = 2 if size < 126 else 4 if size == 126 else 10
        if len(data) < start:
            return 0
        if start > 2:
            size = int.from_bytes(data[2:start])
        if opcode == _CONTINUATION:
            opcode = self._message_opcode
        elif opcode < _CLOSE:
            self._message_opcode = opcode
        if opcode == _BINARY:
            self._audio_bytes_left = size
            return start
        if len(data) < start + size:
            return 0
        payload = data[start : start + size]
        if opcode == _TEXT:
            self._text += payload
            if data[0] & _FINAL:
                self._read_event()
        elif opcode == _PING:
            self._send_frame(_PONG, bytes(payload))
        elif opcode == _CLOSE:
            self.abort()
        return start + size

    def _read_event(self) -> None:
        event, self._text = msgspec.json.decode(self._text), b""
        match event["type"]:
            case "started":
                self._sample_rate = event["sample_rate"]
            case "done":
                self._end(event["reason"])
            case "error":
                self.error_message = event["message"]
                self._end(event["code"])


class OpenAiWire(Wire):
    """`POST /v1/audio/speech`, kept alive between requests. The `on_` methods are the parser's callbacks."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._parser = httptools.HttpResponseParser(self)
        self._head = target.request_head("POST", "/v1/audio/speech", {"Content-Type": "application/json"})
        self._sample_rate = target.options.get("sample_rate", OPENAI_SAMPLE_RATE)
        self._read_at = 0.0
        self._status = 0
        self._has_length = False

    @property
    def expired(self) -> bool:
        return not self.is_open and self._read_at < self._trace.sent_at

    def _send(self, text: str) -> None:
        self._status, self._has_length, self.error_message = 0, False, ""
        body = msgspec.json.encode({**self._target.options, "input": text, "response_format": "pcm"})
        self._transport.write(b"%bContent-Length: %d\r\n\r\n%b" % (self._head, len(body), body))

    def _receive(self, data: memoryview, now: float) -> None:
        self._read_at = now
        self._parser.feed_data(data)

    def eof_received(self) -> None:
        if self._status and not self._has_length:
            self.on_message_complete()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._has_length |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()

    def on_body(self, body: bytes) -> None:
        if self._status != 200:
            self.error_message += body.decode(errors="replace")
            return
        # Some servers answer a request for PCM with WAV.
        if not self._trace.audio_seconds and body.startswith(b"RIFF"):
            body = body[_WAV_HEADER_BYTES:]
        self._trace.hear(body, self._sample_rate, self._read_at)

    def on_message_complete(self) -> None:
        self._end(FINISHED if self._status == 200 else _http_outcome(self._status))
        if not self._parser.should_keep_alive():
            self._transport.close()
