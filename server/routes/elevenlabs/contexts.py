"""The contexts of one socket: their text in, and their audio and alignments out."""

from contextlib import closing
from functools import partial
from operator import sub
from typing import Annotated, Any

from fastapi import WebSocket
from msgspec import Meta, Struct
from msgspec.structs import replace

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from evenvox.engine.speech import TimedWord
from evenvox.server.routes.elevenlabs.alignment import WordAligner, audio_with_words
from evenvox.server.routes.elevenlabs.fields import Generation, OutputQuery, socket_error
from evenvox.server.web.connections.callers import Caller, new_request_id
from evenvox.server.web.connections.limits import MAX_OPEN
from evenvox.server.web.connections.requests import read_as
from evenvox.server.web.connections.senders import PIECE_BYTES, Sender, Senders
from evenvox.server.web.connections.sockets import POLICY_VIOLATION, JsonSocket
from evenvox.server.web.connections.vendors import read_query


class SocketQuery(OutputQuery, kw_only=True):
    auto_mode: bool = False
    sync_alignment: bool = False


class Address(Struct):
    context_id: Annotated[str, Meta(max_length=1000)] | None = None


class Input(Struct):
    text: str | None = None
    flush: bool = False
    close_context: bool = False
    close_socket: bool = False


class Settings:
    """What a socket's address says."""

    def __init__(self, websocket: WebSocket) -> None:
        self._catalog, self._voice = Caller.of(websocket).catalog, websocket.path_params["voice_id"]
        self.query, self._generation = read_query(SocketQuery, websocket), read_query(Generation, websocket)
        self._catalog.find_voice(self.options(Generation()))

    def options(self, first_message: Generation) -> Options:
        generation = replace(
            self._generation,
            voice_settings=first_message.voice_settings,
            pronunciation_dictionary_locators=first_message.pronunciation_dictionary_locators,
        )
        return generation.options(self._catalog, self._voice, self.query.output, timestamps=True)


async def give_up(socket: JsonSocket, error: SpeechError, request_id: str) -> None:
    await socket.send_object(**socket_error(error, request_id))
    await socket.close(POLICY_VIOLATION, error.message)


class Context(Sender):
    def __init__(self, connection: "Connection", context_id: str | None, utterance: Utterance) -> None:
        super().__init__(utterance)
        self._connection, self.id = connection, context_id
        # Pipecat adds up the messages' times, and splits even Chinese at spaces. LiveKit, which alone of them asks
        # for `sync_alignment`, does neither.
        is_relative = not connection.query.sync_alignment
        self._aligner = WordAligner(spaces_every_script=is_relative, is_relative=is_relative)
        self._was_flushed = self.is_closed = False

    def take(self, message: Input) -> None:
        if message.text:
            self.utterance.add_text(message.text)
        if message.flush or (self._connection.query.auto_mode and message.text and not message.text.isspace()):
            self.utterance.flush()
        self._was_flushed |= message.flush

    def close(self, as_if_flushed: bool = False) -> None:
        """Clients end a turn by flushing and closing, and interrupt it by closing without that, or once more."""
        if (self._was_flushed or as_if_flushed) and not self.is_closed:
            self.utterance.end()
        else:
            self.utterance.close()
        self.is_closed = True

    async def send(self) -> None:
        connection, output = self._connection, self._connection.query.output
        send = partial(connection.socket.send_object, contextId=self.id)
        try:
            async for audio, words in audio_with_words(self.utterance, output.format, output.bit_rate, PIECE_BYTES):
                alignment = self._alignment(words) if words else None
                await send(audio=audio or None, isFinal=None, alignment=alignment, normalizedAlignment=alignment)
        except SpeechError as error:
            await connection.report(error, self.utterance.id, self.id, more_may_come=not self.is_closed)
        try:
            await send(audio=None, isFinal=True, request_id=self.utterance.id)
        finally:
            connection.forget(self)

    def _alignment(self, words: tuple[TimedWord, ...]) -> dict[str, Any]:
        chars, starts, ends = self._aligner.align(words)
        return {"chars": chars, "charStartTimesMs": starts, "charDurationsMs": list(map(sub, ends, starts))}


class Connection:
    def __init__(self, socket: JsonSocket, settings: Settings) -> None:
        self.socket, self._settings, self.query = socket, settings, settings.query
        self._senders: Senders[Context] = Senders(socket.caller)
        self._latest: dict[str | None, Context] = {}
        """An id may be used again while its earlier context is still being sent."""
        self._failed: dict[str | None, None] = {}
        """The ids that have failed and not been closed, oldest first."""

    async def run(self) -> None:
        with closing(self._senders):
            async for frame in self.socket.frames():
                await self._handle(frame)

    async def report(self, error: SpeechError, request_id: str, context_id: str | None, more_may_come: bool) -> None:
        if more_may_come:
            self._failed[context_id] = None
            if len(self._failed) > 4 * MAX_OPEN:
                del self._failed[next(iter(self._failed))]
        await self.socket.send_object(contextId=context_id, **socket_error(error, request_id))

    def forget(self, context: Context) -> None:
        if self._latest.get(context.id) is context:
            del self._latest[context.id]

    async def _handle(self, frame: str | None) -> None:
        context_id, message = None, Input()
        try:
            fields = self.socket.parse(frame)
            context_id = self._context_id(fields)
            message = self._input(fields)
            self._feed(context_id, message, fields)
        except SpeechError as error:
            if (context := self._latest.get(context_id)) and context.utterance.is_open and not context.is_closed:
                context.utterance.fail(error)
            else:
                await self.report(error, self.socket.caller.refuse(error), context_id, bool(message.text))
        if message.close_context:
            self._failed.pop(context_id, None)
            if context := self._latest.get(context_id):
                context.close()
        if message.close_socket:
            for context in self._senders:
                if not context.is_closed:
                    context.close(as_if_flushed=self.query.auto_mode)
            self._senders.when_all_are_sent(self.socket.close)

    def _context_id(self, fields: dict[str, Any]) -> str | None:
        return read_as(Address, fields).context_id

    def _input(self, fields: dict[str, Any]) -> Input:
        return read_as(Input, fields)

    def _feed(self, context_id: str | None, message: Input, fields: dict[str, Any]) -> None:
        if (context := self._latest.get(context_id)) and not context.is_closed:
            context.take(message)
        elif message.text and not (self._senders.is_finishing and message.text.isspace()):  # a late keep-alive
            if self._senders.is_finishing:
                raise SpeechError("invalid_request", "text came after the socket's end")
            if context_id in self._failed:  # to open it anew would speak the end of a text without its beginning
                raise SpeechError("invalid_request", "this context has failed; send its whole text in a new one")
            options = self._settings.options(read_as(Generation, fields))
            key, make = new_request_id(), partial(Context, self, context_id)
            after = context.utterance.id if context else None
            context = self._latest[context_id] = self._senders.start(key, options, make, key, after)
            context.take(message)


class SingleConnection(Connection):
    """Empty text ends it, and so does any error."""

    async def report(self, error: SpeechError, request_id: str, context_id: str | None, more_may_come: bool) -> None:
        await give_up(self.socket, error, request_id)

    def _context_id(self, fields: dict[str, Any]) -> None:
        return None

    def _input(self, fields: dict[str, Any]) -> Input:
        message = read_as(Input, fields)
        is_last = message.text == ""
        return Input(message.text, flush=message.flush or is_last, close_socket=is_last)
