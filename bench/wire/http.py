"""A POST whose reply is audio, on a socket that is kept alive between requests."""

from abc import abstractmethod
from typing import Any

import httptools
import msgspec

from evenvox.bench.load.target import Options, Target, Text
from evenvox.bench.load.trace import FINISHED, REFUSED
from evenvox.bench.wire.base import SocketWire
from evenvox.bench.wire.meters import meter_for

DEFAULT_SAMPLE_RATE = 24_000
"""OpenAI's, which is also asked for where a protocol needs a rate and none is given."""


def outcome_of(status: int) -> str:
    """Of a reply that is not what was asked for."""
    return REFUSED if status in (429, 503) else f"http_{status}"


class HttpWire(SocketWire):
    """The `on_` methods are the parser's callbacks."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._parser = httptools.HttpResponseParser(self)
        self._heads: dict[str, bytes] = {}
        self._read_at = 0.0
        self._status = 0
        self._has_length = False

    @property
    def expired(self) -> bool:
        return not self.is_open and self._read_at < self._trace.sent_at

    @abstractmethod
    def _fields(self, text: Text, options: Options) -> dict[str, Any]: ...

    def _send(self, text: Text, options: Options) -> None:
        self._status, self._has_length = 0, False
        self._sample_rate: int = options.get("sample_rate", DEFAULT_SAMPLE_RATE)
        body = msgspec.json.encode(self._fields(text, options))
        if (address := self._address(options)) not in self._heads:
            self._heads = {address: self._target.request_head("POST", address, {"Content-Type": "application/json"})}
        self._write(b"%bContent-Length: %d\r\n\r\n%b" % (self._heads[address], len(body), body))

    def _receive(self, data: memoryview, now: float) -> None:
        self._read_at = now
        self._parser.feed_data(data)

    def _read_body(self, body: bytes) -> None:
        seconds = self._meter.seconds(body)
        if seconds:
            is_first = self._trace.first_audio_at is None and self._meter.is_audible(body)
            self._trace.count(seconds, self._sample_rate, self._read_at, is_first)

    def eof_received(self) -> None:
        if self._status and not self._has_length:
            self.on_message_complete()

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        self._has_length |= name in (b"content-length", b"transfer-encoding")
        if name == b"x-sample-rate":
            self._sample_rate = int(value)

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()
        self._meter = meter_for(self._target.api.audio_format, self._sample_rate)

    def on_body(self, body: bytes) -> None:
        if self._status == 200:
            self._read_body(body)
        else:
            self.error_message += body.decode(errors="replace")

    def on_message_complete(self) -> None:
        self._end(FINISHED if self._status == 200 else outcome_of(self._status))
        if self._transport and not self._parser.should_keep_alive():
            self._transport.close()
