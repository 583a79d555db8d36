"""Wyoming, Home Assistant's protocol over TCP. An event is a line of JSON, then optionally more JSON and a payload."""

import asyncio
import socket
from contextlib import closing, suppress
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from evenvox.engine.catalog import Catalog
from evenvox.engine.errors import SpeechError
from evenvox.engine.options import Options, check_length
from evenvox.engine.utterance import Utterance
from evenvox.server.routes.common.languages import code_of, settle_language
from evenvox.server.routes.common.requests import MAX_MESSAGE_BYTES, options_of, parse_object, read_as
from evenvox.server.routes.common.senders import Sender, Senders
from evenvox.server.routes.common.service import Service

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
        return settle_language(catalog, options_of(voice=name, language=voice.language))


class Text(Struct):
    text: str


async def listen(service: Service, listener: socket.socket, backlog: int) -> asyncio.Server:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await Connection(Events(reader, writer), service).run()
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
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def receive(self) -> tuple[str, dict[str, Any]]:
        """An event's type and data. After a `SpeechError`, the next can still be read."""
        try:
            header = read_as(Header, parse_object(bytearray(await self._reader.readuntil())))
            if header.data_length + header.payload_length > MAX_MESSAGE_BYTES:
                raise asyncio.LimitOverrunError("", 0)
            rest = await self._reader.readexactly(header.data_length + header.payload_length)
        except asyncio.IncompleteReadError:
            raise ConnectionError from None
        except asyncio.LimitOverrunError:
            await self.send_error(SpeechError("too_large", f"an event is limited to {MAX_MESSAGE_BYTES:,} bytes"))
            raise ConnectionError from None  # finding the next event would mean reading all of this one
        return header.type, header.data | parse_object(bytearray(rest[: header.data_length] or b"{}"))

    async def send(self, kind: str, data: dict[str, Any] | None = None, payload: bytes = b"") -> None:
        if self._writer.is_closing():
            raise ConnectionError
        body = msgspec.json.encode(data or {})
        header = {"type": kind, "data_length": len(body)} | ({"payload_length": len(payload)} if payload else {})
        self._writer.writelines((msgspec.json.encode(header), b"\n", body, payload))
        await self._writer.drain()

    async def send_error(self, error: SpeechError) -> None:
        await self.send("error", {"text": error.message, "code": error.code})

    async def send_end(self, streamed: bool) -> None:
        """Also follows an error, since Home Assistant reads on until it comes."""
        await self.send("audio-stop")
        if streamed:
            await self.send("synthesize-stopped")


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
            await self._events.send_error(error)
        await self._events.send_end(self._streamed)


class Connection:
    """Answers requests in order."""

    def __init__(self, events: Events, service: Service) -> None:
        self._events, self._catalog = events, service.catalog
        self._syntheses: Senders[Synthesis] = Senders(service)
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
                        await self._events.send_error(error)
                await asyncio.sleep(0)  # reading events that are already buffered would never let others run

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
            await self._events.send_error(error)
            await self._events.send_end(streamed)
        else:
            synthesis.utterance.add_text(text, end=not streamed)

    def _end_text(self) -> None:
        self._streaming = False
        if self._utterance:
            self._utterance.end()
