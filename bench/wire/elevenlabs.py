"""ElevenLabs' `WS /v1/text-to-speech/{voice_id}/multi-stream-input` and `POST /v1/text-to-speech/{voice_id}/stream`."""

from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct

from evenvox.bench.load.target import Options, Text
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.base import query_of
from evenvox.bench.wire.http import DEFAULT_SAMPLE_RATE, HttpWire
from evenvox.bench.wire.websocket import WebSocketWire

ANY_VOICE = "JBFqnCBsd6RMkjVDRZzb"
_NULL = Raw(b"null")


class _Event(Struct, rename="camel"):
    context_id: str | None = None
    audio: Raw = _NULL
    is_final: bool | None = None
    error: str = ""
    message: str = ""


_decode_event = msgspec.json.Decoder(_Event).decode


def _address(options: Options, ending: str, **query: object) -> str:
    voice, rate = quote(options.get("voice") or ANY_VOICE, safe=""), options.get("sample_rate", DEFAULT_SAMPLE_RATE)
    return f"/v1/text-to-speech/{voice}/{ending}?{query_of(output_format=f'pcm_{rate}', **query)}"


def _generation(options: Options) -> dict[str, Any]:
    return {"model_id": options.get("model"), "language_code": options.get("language"), "seed": options.get("seed")}


class ElevenLabsRestWire(HttpWire):
    def _address(self, options: Options) -> str:
        return _address(options, "stream")

    def _fields(self, text: Text, options: Options) -> dict[str, Any]:
        return _generation(options) | {"text": text, "voice_settings": {"speed": options.get("speed")}}


class ElevenLabsWire(WebSocketWire):
    _contexts = 0

    def _address(self, options: Options) -> str:
        return _address(options, "multi-stream-input", **_generation(options))

    def _send(self, text: Text, options: Options) -> None:
        """The first message has the settings, and the last one flushes and closes."""
        self._contexts += 1
        self._sample_rate = options.get("sample_rate", DEFAULT_SAMPLE_RATE)
        pieces = [text] if isinstance(text, str) else text
        messages: list[dict[str, Any]] = [{"context_id": str(self._contexts), "text": piece} for piece in pieces]
        messages[0]["voice_settings"] = {"speed": options.get("speed")}
        messages[-1] |= {"flush": True, "close_context": True}
        for message in messages:
            self._send_json(message)

    def _read_event(self, message: bytearray | memoryview, now: float) -> None:
        event = _decode_event(message)
        if event.context_id not in (None, str(self._contexts)):
            return  # what is left of a refused request
        if event.error:
            self._end(event.error, event.message)
        elif event.is_final:
            self._end(FINISHED)
        elif event.audio != _NULL:
            self._trace.hear_base64(event.audio, self._sample_rate, now)
