"""`WS /v1/speak`."""

from contextlib import closing, suppress
from functools import partial
from typing import Literal

from fastapi import APIRouter, WebSocket
from msgspec import Struct

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from evenvox.server.formats import Format, check_bit_rate
from evenvox.server.routes.deepgram.fields import ENCODINGS, PATH, Query, error_fields
from evenvox.server.routes.deepgram.pronunciations import split_unfinished, with_phoneme_tags
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import error_reply
from evenvox.server.web.connections.requests import read_as
from evenvox.server.web.connections.senders import Sender, Senders
from evenvox.server.web.connections.sockets import JsonSocket
from evenvox.server.web.connections.vendors import read_query

router = APIRouter()


class Input(Struct):
    type: Literal["Speak", "Flush", "Clear", "Close", "KeepAlive"]
    text: str = ""


@router.websocket(PATH)
async def speak_turns(websocket: WebSocket) -> None:
    caller = Caller.of(websocket)
    try:
        query = read_query(Query, websocket)
        audio_format, rate, _, containers = ENCODINGS[query.encoding or "linear16"]
        if "wav" not in containers or query.container not in (None, "none"):
            raise SpeechError("invalid_request", "a socket's encoding must be linear16, mulaw or alaw, in no container")
        options = query.options(caller.catalog, rate)
        check_bit_rate(audio_format, rate, query.bit_rate)
        card, voice = caller.catalog.find_voice(options)
    except SpeechError as error:
        refusal = error_reply(caller, error, error_fields(caller.id, error))
        refusal.headers["dg-error"] = error.message.encode("unicode_escape").decode()  # Pipecat shows only this
        await refusal(websocket.scope, websocket.receive, websocket.send)
        return
    socket = await JsonSocket.accept(websocket, "token", "bearer")
    with suppress(ConnectionError):
        await socket.send("Metadata", request_id=caller.id, model_name=voice, model_version="", model_uuid=card.id)
        await Connection(socket, options, audio_format).run()


class Turn(Sender):
    """Lasts until all of its text is flushed and sent. Text that comes before then joins it, as one listener's."""

    def __init__(self, connection: "Connection", utterance: Utterance) -> None:
        super().__init__(utterance)
        self._connection, self._flushes_owed = connection, 0
        self._is_flushed = self._has_ended = False

    @property
    def takes_more(self) -> bool:
        return self.utterance.is_open and not self._has_ended

    def speak(self, text: str) -> None:
        self._is_flushed = False
        self.utterance.add_text(text)

    def flush(self) -> None:
        self.utterance.mark()
        self._is_flushed, self._flushes_owed = True, self._flushes_owed + 1

    def end(self) -> None:
        self._has_ended = True
        self.utterance.end()

    async def send(self) -> None:
        connection, request_id = self._connection, self.utterance.id
        try:
            async for piece in self.pieces(connection.format):
                if piece.audio:
                    await connection.socket.send_bytes(piece.audio)
                elif piece.is_mark and self._is_flushed and self._flushes_owed == 1:
                    self.end()  # and answer once it has finished, or a client that then hangs up would cancel it
                elif piece.is_mark:
                    self._flushes_owed -= 1
                    await connection.answer("Flushed", request_id=request_id)
        except SpeechError as error:
            await connection.report(error, request_id, loses_text=not self._is_flushed)
        for _ in range(0 if self.utterance.cancelled else self._flushes_owed):
            await connection.answer("Flushed", request_id=request_id)


class Connection:
    def __init__(self, socket: JsonSocket, options: Options, audio_format: Format) -> None:
        self.socket, self._options, self.format = socket, options, audio_format
        self._turns: Senders[Turn] = Senders(socket.caller)
        self._answers = {"Flushed": 0, "Cleared": 0}
        self._held = ""
        """What may be the start of a pronunciation."""
        self._has_lost_text = False
        """Until the next Flush or Clear, since the end of a text must not be spoken without its beginning."""

    async def run(self) -> None:
        with closing(self._turns):
            async for frame in self.socket.frames():
                await self._handle(frame)

    async def answer(self, kind: str, **fields: str) -> None:
        self._answers[kind] += 1
        await self.socket.send(kind, sequence_id=self._answers[kind] - 1, **fields)

    async def report(self, error: SpeechError, request_id: str, loses_text: bool) -> None:
        self._has_lost_text |= loses_text
        await self.socket.send("Error", code=error.code, description=error.message, request_id=request_id)

    async def _handle(self, frame: str | None) -> None:
        try:
            message = read_as(Input, self.socket.parse(frame))
        except SpeechError as error:
            await self.report(error, self.socket.caller.refuse(error), loses_text=False)
            return
        if message.type == "Clear":
            for turn in self._turns:
                turn.utterance.close()
            await self._turns.wait(PATH)
            self._held, self._has_lost_text = "", False
            await self.answer("Cleared")
        elif message.type == "Speak":
            await self._speak(*split_unfinished(self._held + message.text))
        elif message.type != "KeepAlive":
            await self._speak(self._held)
            await (self._flush() if message.type == "Flush" else self._close())

    async def _open_turn(self) -> Turn | None:
        """If the turn has ended, once its last message is sent."""
        if (turn := self._turns.get(PATH)) and turn.takes_more:
            return turn
        await self._turns.wait(PATH)
        return None

    async def _speak(self, text: str, held: str = "") -> None:
        self._held = held
        if not text:
            return
        turn = await self._open_turn()
        if self._has_lost_text:
            return
        try:
            if self._turns.is_finishing:
                raise SpeechError("invalid_request", "text came after Close")
            turn = turn or self._turns.start(PATH, self._options, partial(Turn, self))
            turn.speak(with_phoneme_tags(text))
        except SpeechError as error:
            if turn:
                turn.utterance.fail(error)
            else:
                await self.report(error, self.socket.caller.refuse(error), loses_text=True)

    async def _flush(self) -> None:
        if turn := await self._open_turn():
            try:
                turn.flush()
                return
            except SpeechError as error:
                turn.utterance.fail(error)
                await self._turns.wait(PATH)
        self._has_lost_text = False
        await self.answer("Flushed")

    async def _close(self) -> None:
        if turn := self._turns.get(PATH):
            turn.end()
        self._turns.when_all_are_sent(self.socket.close)
