"""OpenAI's `POST /v1/audio/speech`, as audio or as events, and its `WS /v1/realtime`."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from evenvox.bench.load.target import Options, Target, Text
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.wire.http import DEFAULT_SAMPLE_RATE, HttpWire
from evenvox.bench.wire.websocket import WebSocketWire

_DATA = b"data: "


class _Event(Struct):
    type: str
    audio: Raw = Raw()
    delta: Raw = Raw()
    error: dict[str, Any] = {}
    response: dict[str, Any] = {}


_decode_event = msgspec.json.Decoder(_Event).decode


class OpenAiWire(HttpWire):
    route = "/v1/audio/speech"

    def _fields(self, text: Text, options: Options) -> dict[str, Any]:
        return {**options, "input": text, "response_format": self._target.api.audio_format}


class SseWire(OpenAiWire):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._line = bytearray()

    def _fields(self, text: Text, options: Options) -> dict[str, Any]:
        return super()._fields(text, options) | {"stream_format": "sse"}

    def _read_body(self, body: bytes) -> None:
        view, start = memoryview(body), 0
        while (end := body.find(b"\n", start)) >= 0:
            line = view[start:end]
            if self._line:
                self._line += line
                line, self._line = memoryview(self._line), bytearray()
            if line[: len(_DATA)] == _DATA:
                self._read_event(_decode_event(line[len(_DATA) :]))
            start = end + 1
        self._line += view[start:]

    def _read_event(self, event: _Event) -> None:
        if event.type == "speech.audio.delta":
            self._trace.hear_base64(event.audio, self._sample_rate, self._read_at)
        elif event.type == "speech.audio.error":
            self._end(event.error["code"], event.error["message"])
            self.abort()  # as the server is about to


class RealtimeWire(WebSocketWire):
    route = "/v1/realtime"

    def _send(self, text: Text, options: Options) -> None:
        self._sample_rate = options.get("sample_rate", DEFAULT_SAMPLE_RATE)
        output = {
            "format": {"type": "audio/pcm", "rate": self._sample_rate},
            "voice": options.get("voice"),
            "speed": options.get("speed"),
        }
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        response = {"model": options.get("model"), "audio": {"output": output}, "input": [item]}
        self._send_json({"type": "response.create", "response": response})

    def _read_event(self, message: bytearray | memoryview, now: float) -> None:
        event = _decode_event(message)
        if event.type == "response.output_audio.delta":
            self._trace.hear_base64(event.delta, self._sample_rate, now)
        elif event.type == "error":
            self._end(event.error["code"], event.error["message"])
        elif event.type == "response.done":
            match event.response:
                case {"status": "completed"}:
                    self._end(FINISHED)
                case {"status_details": {"error": error}}:
                    self._end(error["code"], error["message"])
                case _:
                    self._end(event.response["status"])
