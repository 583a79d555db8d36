"""Wyoming: a line of JSON, then optionally more JSON and a payload."""

from typing import Any

import msgspec

from evenvox.bench.load.target import Options, Text
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.base import FramedWire

_MAX_HEADER_BYTES = 1024


class WyomingWire(FramedWire):
    _sample_rate: int

    def _endpoint(self) -> tuple[int, bool]:
        assert self._target.wyoming_port
        return self._target.wyoming_port, False

    def _send(self, text: Text, options: Options) -> None:
        voice = {"voice": {"name": options.get("voice")}}
        self._result = FINISHED
        if isinstance(text, str):
            self._last_event = "audio-stop"
            self._send_event("synthesize", voice | {"text": text})
            return
        self._last_event = "synthesize-stopped"
        self._send_event("synthesize-start", voice)
        for piece in text:
            self._send_event("synthesize-chunk", {"text": piece})
        self._send_event("synthesize-stop", {})

    def _send_event(self, kind: str, data: dict[str, Any]) -> None:
        body = msgspec.json.encode(data)
        self._write(b"%b\n%b" % (msgspec.json.encode({"type": kind, "data_length": len(body)}), body))

    def _read_header(self, data: memoryview, now: float) -> int:
        start = bytes(data[:_MAX_HEADER_BYTES]).find(b"\n") + 1
        if not start:
            if len(data) >= _MAX_HEADER_BYTES:
                raise ValueError("no end of line")
            return 0
        header = msgspec.json.decode(data[:start])
        end: int = start + header.get("data_length", 0)
        if len(data) < end:
            return 0
        self._payload_bytes_left = header.get("payload_length", 0)
        if header["type"] == "audio-start":
            self._sample_rate = msgspec.json.decode(data[start:end])["rate"]
        elif header["type"] == "error":  # the usual last events still follow
            error = msgspec.json.decode(data[start:end])
            self._result, self.error_message = error["code"], error["text"]
        elif header["type"] == self._last_event:
            self._end(self._result)
        return end

    def _read_payload(self, part: memoryview, now: float) -> None:
        self._trace.hear(part, self._sample_rate, now)
