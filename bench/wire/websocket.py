"""A WebSocket client's handshake and frames."""

import base64
import random
from abc import abstractmethod

import msgspec

from evenvox.bench.load.target import Target
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.base import FramedWire
from evenvox.bench.wire.http import outcome_of

_CONTINUATION, _TEXT, _BINARY, _CLOSE, _PING, _PONG = 0, 1, 2, 8, 9, 10
_FINAL = _MASKED = 0x80


class WebSocketWire(FramedWire):
    """Binary messages are PCM, and text messages are events."""

    _sample_rate: int

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._upgraded = False
        self._is_audio = self._is_final = False
        self._text = bytearray()

    @abstractmethod
    def _read_event(self, message: bytearray | memoryview, now: float) -> None: ...

    async def _handshake(self) -> str:
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(random.randbytes(16)).decode(),
        }
        self._write(self._target.request_head("GET", self._address(self._target.options), headers) + b"\r\n")
        return await self._outcome

    def _send_json(self, message: object) -> None:
        self._send_frame(_TEXT, msgspec.json.encode(message))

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
        self._write(bytes([_FINAL | opcode]) + length + mask + masked.to_bytes(size))

    def _read_header(self, data: memoryview, now: float) -> int:
        if not self._upgraded:
            return self._read_upgrade(data)
        if len(data) < 2:
            return 0
        opcode, size = data[0] & 0x0F, data[1]
        start = 2 if size < 126 else 4 if size == 126 else 10
        if len(data) < start:
            return 0
        if start > 2:
            size = int.from_bytes(data[2:start])
        if opcode >= _CLOSE:
            if len(data) < start + size:
                return 0
            if opcode == _PING:
                self._send_frame(_PONG, bytes(data[start : start + size]))
            elif opcode == _CLOSE:
                self.abort()
            return start + size
        if opcode != _CONTINUATION:
            self._is_audio = opcode == _BINARY
        self._is_final, self._payload_bytes_left = bool(data[0] & _FINAL), size
        if not size and not self._is_audio:
            self._read_payload(data[:0], now)
        return start

    def _read_upgrade(self, data: memoryview) -> int:
        head, blank_line, _ = bytes(data).partition(b"\r\n\r\n")
        if not blank_line:
            return 0
        status = int(head.split()[1])
        self._upgraded = status == 101
        self._end(FINISHED if self._upgraded else outcome_of(status))
        return len(head) + len(blank_line) if self._upgraded else len(data)

    def _read_payload(self, part: memoryview, now: float) -> None:
        if self._is_audio:
            self._trace.hear(part, self._sample_rate, now)
        elif self._payload_bytes_left or not self._is_final:
            self._text += part
        elif self._text:
            message, self._text = self._text, bytearray()
            message += part
            self._read_event(message, now)
        else:
            self._read_event(part, now)
