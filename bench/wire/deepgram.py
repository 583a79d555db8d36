"""Deepgram's `/v1/speak`, as a WebSocket and as a POST."""

from typing import Any

import msgspec

from evenvox.bench.load.target import Options, Text
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.base import query_of
from evenvox.bench.wire.http import DEFAULT_SAMPLE_RATE, HttpWire
from evenvox.bench.wire.websocket import WebSocketWire


def _address(options: Options) -> str:
    return "/v1/speak?" + query_of(
        model=options.get("voice") or options.get("model"),
        encoding="linear16",
        container="none",
        sample_rate=options.get("sample_rate", DEFAULT_SAMPLE_RATE),
        speed=options.get("speed"),
        seed=options.get("seed"),
    )


class DeepgramRestWire(HttpWire):
    def _address(self, options: Options) -> str:
        return _address(options)

    def _fields(self, text: Text, options: Options) -> dict[str, Any]:
        return {"text": text}


class DeepgramWire(WebSocketWire):
    def _address(self, options: Options) -> str:
        return _address(options)

    def _send(self, text: Text, options: Options) -> None:
        self._sample_rate, self._result = options.get("sample_rate", DEFAULT_SAMPLE_RATE), FINISHED
        for piece in [text] if isinstance(text, str) else text:
            self._send_json({"type": "Speak", "text": piece})
        self._send_json({"type": "Flush"})

    def _read_event(self, message: bytearray | memoryview, now: float) -> None:
        event = msgspec.json.decode(message)
        if event["type"] == "Error":
            self._result, self.error_message = event["code"], event["description"]
        elif event["type"] == "Flushed":  # which follows an error too
            self._end(self._result)
