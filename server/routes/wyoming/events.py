"""An event is a line of JSON, then optionally more JSON and a payload."""

import asyncio
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from evenvox.engine.errors import SpeechError
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import Refusal
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES, parse_object, read_as

Length = Annotated[int, Meta(ge=0)]


class Header(Struct):
    type: str
    data: dict[str, Any] = field(default_factory=dict)
    data_length: Length = 0
    payload_length: Length = 0


class Events:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, caller: Caller) -> None:
        self._reader, self._writer, self._caller = reader, writer, caller
        self._has_begun = False
        self._unpaced_bytes = 0

    async def receive(self) -> tuple[str, dict[str, Any]]:
        """An event's type and data. After a `SpeechError`, the next can still be read."""
        await self._caller.after_message(self._unpaced_bytes)
        try:
            header = self._read_header(await self._reader.readuntil())
            if header.data_length + header.payload_length > MAX_MESSAGE_BYTES:
                raise asyncio.LimitOverrunError("", 0)
            rest = await self._reader.readexactly(header.data_length + header.payload_length)
            self._unpaced_bytes += len(rest)
        except asyncio.IncompleteReadError:
            raise ConnectionError from None
        except asyncio.LimitOverrunError:
            self.refuse(SpeechError("too_large", f"an event is limited to {MAX_MESSAGE_BYTES:,} bytes"))
            raise ConnectionError from None  # finding the next event would mean reading all of this one
        return header.type, header.data | parse_object(bytearray(rest[: header.data_length] or b"{}"))

    async def send(self, kind: str, data: dict[str, Any] | None = None, payload: bytes = b"") -> None:
        if self._writer.is_closing():
            raise ConnectionError
        self._write(kind, data or {}, payload)
        await self._writer.drain()

    async def send_error(self, error: SpeechError, request_id: str) -> None:
        await self.send("error", _error_data(error, request_id))

    def refuse(self, error: SpeechError) -> None:
        """The connection's last event."""
        data = _error_data(error, self._caller.refuse(error))
        if not self._writer.is_closing():
            self._write("error", data)

    async def send_end(self, streamed: bool, request_id: str) -> None:
        """Also follows an error, since Home Assistant reads on until it comes."""
        await self.send("audio-stop", {"request_id": request_id})
        if streamed:
            await self.send("synthesize-stopped")

    def _read_header(self, line: bytes) -> Header:
        self._unpaced_bytes = len(line)
        try:
            header = read_as(Header, parse_object(bytearray(line)))
        except SpeechError:
            if self._has_begun:
                raise
            # A web page can POST to this port. Reading on past its request line would reach the events in its body.
            self.refuse(Refusal("origin", "this port speaks Wyoming, whose first line is an event's header in JSON"))
            raise ConnectionError from None
        self._has_begun = True
        return header

    def _write(self, kind: str, data: dict[str, Any], payload: bytes = b"") -> None:
        body = msgspec.json.encode(data)
        header = {"type": kind, "data_length": len(body)} | ({"payload_length": len(payload)} if payload else {})
        self._writer.writelines((msgspec.json.encode(header), b"\n", body, payload))


def _error_data(error: SpeechError, request_id: str) -> dict[str, Any]:
    return {"text": error.message, "code": error.code, "request_id": request_id}
