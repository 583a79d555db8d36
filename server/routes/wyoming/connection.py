"""A connection's requests, and the speech that answers them."""

import asyncio
import socket
from contextlib import closing, suppress
from functools import partial
from typing import Any

from msgspec import Struct

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import check_length
from evenvox.server.routes.wyoming.events import Events
from evenvox.server.routes.wyoming.voices import Voice, describe
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import Refusal
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES, read_as
from evenvox.server.web.connections.senders import Sender, Senders
from evenvox.server.web.connections.service import Service

ONLY = ""  # the key of a connection's one utterance: events carry no id


class Start(Struct):
    voice: Voice | None = None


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
            options = (read_as(Start, data).voice or Voice()).options(self._catalog)
            synthesis = self._syntheses.start(ONLY, options, partial(Synthesis, self._events, streamed))
        except SpeechError as error:
            request_id = self._caller.refuse(error)
            await self._events.send_error(error, request_id)
            await self._events.send_end(streamed, request_id)
        else:
            if not streamed:
                _end(synthesis.utterance, text)

    def _end_text(self) -> None:
        if self._streaming and self._utterance:
            _end(self._utterance)
        self._streaming = False


def _end(utterance: Utterance, text: str = "") -> None:
    """Commands often lack a full stop, and voices then trail off. The reader gives one to the end of a paragraph."""
    try:
        utterance.add_text(text, end=True, ends_paragraph=True)
    except SpeechError as error:
        utterance.fail(error)
