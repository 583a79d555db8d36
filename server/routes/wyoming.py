"""Wyoming, Home Assistant's protocol over TCP. An event is a line of JSON, then optionally more JSON and a payload."""

import asyncio
import socket
from contextlib import closing, suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog, code_of
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options, check_length
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import Refusal
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES, options_of, parse_object, read_as
from evenvox.server.web.connections.senders import Sender, Senders
from evenvox.server.web.connections.service import Service

ONLY = ""  # the key of a connection's one utterance: events carry no id

Length = Annotated[int, Meta(ge=0)]


class Header(Struct):
    type: str
    data: dict[str, Any] = field(default_factory=dict)
    data_length: Length = 0
    payload_length: Length = 0


class Voice(Struct):
    name: str | None = None
    speaker: str | None = None
    language: str | None = None


class Start(Struct):
    voice: Voice | None = None

    def options(self, catalog: Catalog) -> Options:
        voice = self.voice or Voice()
        name = f"{voice.name or next(iter(catalog.cards))}:{voice.speaker}" if voice.speaker else voice.name
        return catalog.with_language_as_hint(options_of(voice=name, language=voice.language))


class Text(Struct):
    text: str


async def listen(service: Service, listener: socket.socket, backlog: int) -> asyncio.Server:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = Caller(service, "wyoming")
        events = Events(reader, writer, caller)
        try:
            await caller.attend(Connection(events, caller).run)
        except Refusal as error:
            events.refuse(error)
            asyncio.get_running_loop().call_later(1, writer.transport.abort)  # `close` waits for a stalled reader
        finally:
            writer.close()

    return await asyncio.start_server(serve, sock=listener, limit=MAX_MESSAGE_BYTES, backlog=backlog)


def describe(catalog: Catalog) -> dict[str, Any]:
    def artifact(name: str, description: str) -> dict[str, Any]:
        attribution = {"name": "Evenvox", "url": ""}
        return {
            "name": name,
            "description": description,
            "attribution": attribution,
            "installed": True,
            "version": None,
        }

    # Without regions, or Home Assistant would offer only the voices of the one region that fits its own best.
    voices = [
        artifact(voice, voice) | {"languages": [code_of(card.language_of(voice))]} for voice, card in catalog.voices()
    ]
    program = artifact("Evenvox", "Streaming text to speech")
    return {"tts": [program | {"voices": voices, "supports_synthesize_streaming": True}]}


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


class Synthesis(Sender):
    def __init__(self, events: Events, streamed: bool, utterance: Utterance) -> None:
        super().__init__(utterance)
        self._events, self._streamed = events, streamed

    async def send(self) -> None:
        layout = {"rate": self.utterance.sample_rate, "width": 2, "channels": 1}
        await self._events.send("audio-start", layout)
        try:
            async for piece in self.pieces("pcm"):
                await self._events.send("audio-chunk", layout, piece.audio)
        except SpeechError as error:
            await self._events.send_error(error, self.utterance.id)
        await self._events.send_end(self._streamed, self.utterance.id)


class Connection:
    """Answers requests in order."""

    def __init__(self, events: Events, caller: Caller) -> None:
        self._events, self._caller, self._catalog = events, caller, caller.catalog
        self._syntheses: Senders[Synthesis] = Senders(caller)
        self._streaming = False  # from `synthesize-start` to `synthesize-stop`, even if the stream has failed

    @property
    def _utterance(self) -> Utterance | None:
        synthesis = self._syntheses.get(ONLY)
        return synthesis.utterance if synthesis and synthesis.utterance.is_open else None

    async def run(self) -> None:
        with closing(self._syntheses), suppress(OSError):
            while True:
                try:
                    await self._handle(*await self._events.receive())
                except SpeechError as error:
                    if self._streaming and self._utterance:
                        self._utterance.fail(error)  # it may have lost words
                    else:
                        await self._events.send_error(error, self._caller.refuse(error))

    async def _handle(self, kind: str, data: dict[str, Any]) -> None:
        """Events for other kinds of service are ignored, as the protocol asks."""
        if kind == "describe":
            await self._events.send("info", describe(self._catalog))
        elif kind == "ping":
            await self._events.send("pong", data)
        elif kind == "synthesize-start":
            await self._start(data, streamed=True)
        elif kind == "synthesize" and not self._streaming:  # within a stream it repeats the text, for older servers
            await self._start(data, streamed=False)
        elif kind in ("synthesize-chunk", "synthesize-stop") and not self._streaming:
            raise SpeechError("invalid_request", f"{kind} must follow a synthesize-start")
        elif kind == "synthesize-chunk" and self._utterance:
            self._utterance.add_text(read_as(Text, data).text)
        elif kind == "synthesize-stop":
            self._end_text()

    async def _start(self, data: dict[str, Any], streamed: bool) -> None:
        self._end_text()
        await self._syntheses.wait(ONLY)
        self._streaming = streamed
        try:
            text = "" if streamed else read_as(Text, data).text
            check_length(len(text))
            options = read_as(Start, data).options(self._catalog)
            synthesis = self._syntheses.start(ONLY, options, partial(Synthesis, self._events, streamed))
        except SpeechError as error:
            request_id = self._caller.refuse(error)
            await self._events.send_error(error, request_id)
            await self._events.send_end(streamed, request_id)
        else:
            synthesis.utterance.add_text(text, end=not streamed)

    def _end_text(self) -> None:
        self._streaming = False
        if self._utterance:
            self._utterance.end()
