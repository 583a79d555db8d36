"""The speaking subset of OpenAI's `WS /v1/realtime`: a response reads its input aloud, word for word."""

from collections.abc import Awaitable
from contextlib import closing, suppress
from functools import partial
from itertools import count
from typing import Annotated, Any, Literal

from fastapi import APIRouter, WebSocket
from msgspec import Meta, Struct, field, to_builtins

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options, check_length
from evenvox.server.formats import Format
from evenvox.server.routes.openai import PCM_SAMPLE_RATE
from evenvox.server.web.connections.callers import new_request_id
from evenvox.server.web.connections.errors import error_body
from evenvox.server.web.connections.requests import VoiceObject, options_of, read_as, voice_name
from evenvox.server.web.connections.senders import Sender, Senders
from evenvox.server.web.connections.sockets import JsonSocket

FORMATS: dict[str, tuple[Format, int]] = {
    "audio/pcm": ("pcm", PCM_SAMPLE_RATE),
    "audio/pcmu": ("mulaw", 8000),
    "audio/pcma": ("alaw", 8000),
}

# OpenAI's own limits. A response keeps its metadata until it ends.
Metadata = Annotated[
    dict[Annotated[str, Meta(max_length=64)], Annotated[str, Meta(max_length=512)]], Meta(max_length=16)
]

router = APIRouter()


class AudioFormat(Struct, omit_defaults=True):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"]
    rate: int | None = None


class Output(Struct):
    format: AudioFormat | None = None
    voice: VoiceObject | str | None = None
    speed: float | None = None


class Audio(Struct):
    output: Output = field(default_factory=Output)


class Content(Struct):
    text: str


class Item(Struct):
    content: list[Content]
    role: str = "user"

    @property
    def text(self) -> str:
        """What to speak. Instructions are for a language model, and there is none."""
        return "" if self.role in ("system", "developer") else "".join(f"{part.text}\n" for part in self.content)


class Changes(Struct):
    """What `session.update` and `response.create` can set."""

    model: str | None = None
    audio: Audio = field(default_factory=Audio)
    output_modalities: list[Literal["audio"]] | None = None
    input: list[Item] | None = None
    metadata: Metadata | None = None


class Event(Struct):
    type: str
    session: Changes = field(default_factory=Changes)
    response: Changes = field(default_factory=Changes)
    item: Item | None = None
    response_id: str | None = None


class Settings(Struct, frozen=True):
    model: str | None
    format: AudioFormat
    voice: str | None = None
    speed: float = 1.0

    def changed(self, changes: Changes) -> "Settings":
        output = changes.audio.output
        voice = voice_name(output.voice)
        speed = self.speed if output.speed is None else output.speed
        return Settings(changes.model or self.model, output.format or self.format, voice or self.voice, speed)

    def options(self) -> Options:
        rate = self.format.rate or FORMATS[self.format.type][1]
        return options_of(model=self.model, voice=self.voice, speed=self.speed, sample_rate=rate)

    def described(self) -> dict[str, Any]:
        output = {"format": to_builtins(self.format), "voice": self.voice, "speed": self.speed}
        return {"output_modalities": ["audio"], "audio": {"output": output}}


@router.websocket("/v1/realtime")
async def realtime(websocket: WebSocket) -> None:
    await Connection(await EventSocket.accept(websocket, "realtime"), websocket.query_params.get("model")).run()


def _new_id(prefix: str) -> str:
    return f"{prefix}_{new_request_id()}"


class EventSocket(JsonSocket):
    def __init__(self, socket: WebSocket) -> None:
        super().__init__(socket)
        self._event_ids = map(f"{_new_id('event')}_{{}}".format, count())

    def send(self, kind: str, **fields: Any) -> Awaitable[None]:
        return super().send(kind, event_id=next(self._event_ids), **fields)


class Response(Sender):
    """From `response.created` to exactly one `response.done`, whose status is the outcome."""

    def __init__(
        self,
        socket: EventSocket,
        described: dict[str, Any],
        audio_format: Format,
        text: str,
        utterance: Utterance,
    ) -> None:
        super().__init__(utterance)
        self._socket, self._described, self._format, self._text = socket, described, audio_format, text

    async def send(self) -> None:
        send, item_id = self._socket.send, _new_id("item")
        place = {"response_id": self._described["id"], "item_id": item_id, "output_index": 0, "content_index": 0}
        await self._report("response.created", "in_progress")
        try:
            async for piece in self.pieces(self._format):
                await send("response.output_audio.delta", delta=piece.audio, **place)
        except SpeechError as error:
            await self._report("response.done", "failed", status_details={"type": "failed", "error": error_body(error)})
            return
        await send("response.output_audio.done", **place)
        if self.utterance.cancelled:
            details = {"type": "cancelled", "reason": "client_cancelled"}
            await self._report("response.done", "cancelled", status_details=details)
            return
        await send("response.output_audio_transcript.done", transcript=self._text, **place)
        content = [{"type": "output_audio", "transcript": self._text}]
        item = {"id": item_id, "type": "message", "role": "assistant", "status": "completed", "content": content}
        await self._report("response.done", "completed", output=[item])

    async def _report(self, kind: str, status: str, **fields: Any) -> None:
        await self._socket.send(kind, response=self._described | {"status": status, "output": []} | fields)


class Connection:
    def __init__(self, socket: EventSocket, model: str | None) -> None:
        self._socket, self._catalog, self._id = socket, socket.caller.catalog, _new_id("sess")
        self._settings = Settings(model, AudioFormat("audio/pcm", PCM_SAMPLE_RATE))
        self._responses: Senders[Response] = Senders(socket.caller)
        self._unspoken = ""  # the conversation's items since its last response

    async def run(self) -> None:
        with closing(self._responses), suppress(ConnectionError):
            await self._report("session.created")
            async for frame in self._socket.frames():
                fields: dict[str, Any] = {}
                try:
                    fields = self._socket.parse(frame)
                    await self._handle(read_as(Event, fields), fields)
                except SpeechError as error:
                    await self._send_error(error, fields)

    async def _handle(self, event: Event, fields: dict[str, Any]) -> None:
        if event.type == "session.update":
            settings = self._settings.changed(event.session)
            self._catalog.choose(settings.options())  # a refused update changes nothing
            self._settings = settings
            await self._report("session.updated")
        elif event.type == "conversation.item.create":
            if event.item is None:
                raise SpeechError("invalid_request", "item is required", "item")
            check_length(len(self._unspoken) + len(event.item.text))
            self._unspoken += event.item.text
            await self._socket.send("conversation.item.added", item={"id": _new_id("item")} | fields["item"])
        elif event.type == "response.create":
            self._respond(event.response)
        elif event.type == "response.cancel":
            if not self._cancel(event.response_id):
                # Clients know this code as a cancel that crossed a `response.done`, and ignore it.
                error = SpeechError("invalid_request", "no such response is in progress", "response_id")
                await self._send_error(error, fields, code="response_cancel_not_active")
        else:
            known = "session.update, conversation.item.create, response.create or response.cancel"
            raise SpeechError("invalid_request", f"this server only speaks: type must be {known}", "type")

    def _respond(self, request: Changes) -> None:
        text = (self._unspoken if request.input is None else "".join(item.text for item in request.input)).strip()
        if not text:
            raise SpeechError("invalid_request", "there is no text to speak: put it in response.input", "input")
        check_length(len(text))
        self._socket.caller.check_room(len(text))
        settings, response_id = self._settings.changed(request), _new_id("resp")
        described = {"id": response_id, "object": "realtime.response", "metadata": request.metadata}
        make = partial(Response, self._socket, described | settings.described(), FORMATS[settings.format.type][0], text)
        self._responses.start(response_id, settings.options(), make, response_id).utterance.add_text(text, end=True)
        if request.input is None:
            self._unspoken = ""

    def _cancel(self, response_id: str | None) -> bool:
        """All of them if there is no id. False if none was in progress."""
        named = self._responses if response_id is None else [self._responses.get(response_id)]
        utterances = [response.utterance for response in named if response and response.utterance.is_open]
        for utterance in utterances:
            utterance.close()
        return bool(utterances)

    async def _report(self, kind: str) -> None:
        session = {"id": self._id, "object": "realtime.session", "type": "realtime", "model": self._settings.model}
        await self._socket.send(kind, session=session | self._settings.described())

    async def _send_error(self, error: SpeechError, cause: dict[str, Any], **changes: str) -> None:
        ids = {"event_id": cause.get("event_id"), "request_id": self._socket.caller.refuse(error)}
        await self._socket.send("error", error=error_body(error) | ids | changes)
