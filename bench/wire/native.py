"""`WS /v1/stream`."""

import msgspec

from evenvox.bench.load.target import Options, Text
from evenvox.bench.wire.websocket import WebSocketWire


class NativeWire(WebSocketWire):
    route = "/v1/stream"

    def _send(self, text: Text, options: Options) -> None:
        if isinstance(text, str):
            self._send_json({**options, "type": "start", "text": text, "end": True})
            return
        self._send_json({**options, "type": "start"})
        for piece in text:
            self._send_json({"type": "text", "text": piece})
        self._send_json({"type": "end"})

    def _read_event(self, message: bytearray | memoryview, now: float) -> None:
        event = msgspec.json.decode(message)
        match event["type"]:
            case "started":
                self._sample_rate = event["sample_rate"]
            case "done":
                self._end(event["reason"])
            case "error":
                self._end(event["code"], event["message"])
