"""Cartesia's `WS /tts/websocket` and `POST /tts/bytes`."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from evenvox.bench.load.target import Options, Text
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.http import DEFAULT_SAMPLE_RATE, HttpWire
from evenvox.bench.wire.websocket import WebSocketWire


class _Event(Struct):
    type: str
    context_id: str | None = None
    data: Raw = Raw()
    error_code: str = ""
    message: str = ""


_decode_event = msgspec.json.Decoder(_Event).decode


def _generation(options: Options) -> dict[str, Any]:
    rate = options.get("sample_rate", DEFAULT_SAMPLE_RATE)
    return {
        "model_id": options.get("model"),
        "voice": options.get("voice"),
        "language": options.get("language"),
        "seed": options.get("seed"),
        "generation_config": {"speed": options.get("speed")},
        "output_format": {"container": "raw", "encoding": "pcm_s16le", "sample_rate": rate},
    }


class CartesiaBytesWire(HttpWire):
    route = "/tts/bytes"

    def _fields(self, text: Text, options: Options) -> dict[str, Any]:
        return _generation(options) | {"transcript": text}


class CartesiaWire(WebSocketWire):
    route = "/tts/websocket"
    _contexts = 0

    def _send(self, text: Text, options: Options) -> None:
        """Every message repeats the settings, as those of Cartesia's SDK do."""
        self._contexts += 1
        fields = _generation(options) | {"context_id": str(self._contexts)}
        self._sample_rate = options.get("sample_rate", DEFAULT_SAMPLE_RATE)
        for piece in () if isinstance(text, str) else text:
            self._send_json(fields | {"transcript": piece, "continue": True})
        self._send_json(fields | {"transcript": text if isinstance(text, str) else "", "continue": False})

    def _read_event(self, message: bytearray | memoryview, now: float) -> None:
        event = _decode_event(message)
        if event.context_id not in (None, str(self._contexts)):
            return  # each piece of a refused request gets an error of its own
        if event.type == "chunk":
            self._trace.hear_base64(event.data, self._sample_rate, now)
        elif event.type == "done":
            self._end(FINISHED)
        elif event.type == "error":
            self._end(event.error_code, event.message)
