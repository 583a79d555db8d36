"""Cartesia's `WS /tts/websocket` and `POST /tts/bytes`."""

import asyncio
import re
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response, WebSocket
from msgspec import Meta, Struct, field
from pydantic import BaseModel

from evenvox.engine.errors import Code, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import MAX_VOLUME, Options
from evenvox.server.formats import Format
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors, status_of
from evenvox.server.web.connections.limits import MAX_OPEN
from evenvox.server.web.connections.requests import (
    VoiceObject,
    check_text,
    documented_body,
    options_of,
    read_as,
    read_object,
    voice_name,
)
from evenvox.server.web.connections.responses import SpeechResponse, documented_speech
from evenvox.server.web.connections.senders import Sender, Senders
from evenvox.server.web.connections.sockets import JsonSocket
from evenvox.server.web.connections.vendors import is_stock_name

BYTES_PATH = "/tts/bytes"
CARTESIA_VOICE = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
ENCODINGS: dict[str, Format] = {"pcm_s16le": "pcm", "pcm_f32le": "pcm_f32le", "pcm_mulaw": "mulaw", "pcm_alaw": "alaw"}
NAMED_SPEEDS = {"slow": 0.8, "normal": 1.0, "fast": 1.25}
IDLE_MS = Options().idle_ms

router = APIRouter()


class OutputFormat(Struct):
    sample_rate: Annotated[int, Meta(description="an integer from 8000 to 48000")]
    container: Literal["raw", "wav", "mp3"] = "raw"
    encoding: Annotated[
        Literal["pcm_s16le", "pcm_f32le", "pcm_mulaw", "pcm_alaw"], Meta(description="for raw; wav is always 16-bit")
    ] = "pcm_s16le"
    bit_rate: (
        Annotated[int, Meta(ge=8000, le=320_000, description="for mp3, which takes the nearest it has")] | None
    ) = None

    @property
    def format(self) -> Format:
        return ENCODINGS[self.encoding] if self.container == "raw" else self.container


class GenerationConfig(Struct):
    speed: Annotated[float | None, Meta(description="a number from 0.25 to 4")] = None
    volume: Annotated[float | None, Meta(description=f"a number from 0 to {MAX_VOLUME}")] = None


class Generation(Struct, kw_only=True):
    """How to speak."""

    output_format: OutputFormat
    model_id: Annotated[str | None, Meta(description="an id from /v1/models, or sonic-* for any")] = None
    voice: Annotated[VoiceObject | str | None, Meta(description="an id from /v1/audio/voices, or a UUID for any")] = (
        None
    )
    language: Annotated[str | None, Meta(description="a language tag; en leaves a voice its own")] = None
    locale: Annotated[str | None, Meta(description="takes the place of language")] = None
    normalization: Annotated[str, Meta(description="off turns off the text rules")] = "auto"
    generation_config: GenerationConfig = field(default_factory=GenerationConfig)
    speed: Annotated[Literal["slow", "normal", "fast"], Meta(description="unless generation_config has one")] = "normal"
    seed: Annotated[int | None, Meta(description="a 64-bit integer")] = None

    def options(self, catalog: Catalog, **more: Any) -> Options:
        voice = voice_name(self.voice)
        speed = self.generation_config.speed
        options = options_of(
            model=self.model_id,
            voice=None if is_stock_name(voice, CARTESIA_VOICE, catalog) else voice,
            language=self.locale or self.language,
            sample_rate=self.output_format.sample_rate,
            speed=NAMED_SPEEDS[self.speed] if speed is None else speed,
            volume=self.generation_config.volume,
            normalize=self.normalization != "off",
            seed=self.seed,
            **more,
        )
        return catalog.with_language_as_hint(options)


class BytesRequest(Generation, kw_only=True):
    """Unknown fields are ignored."""

    transcript: Annotated[str, Meta(description="the text to speak")]


class Opening(Generation, kw_only=True):
    """A context's first message, which decides for all of it."""

    add_timestamps: bool = False
    max_buffer_delay_ms: Annotated[int, Meta(ge=0, le=5000)] = 3000


class Input(Struct):
    transcript: str = ""
    more: bool = field(default=False, name="continue")
    flush: bool = False


class Address(Struct):
    context_id: Annotated[str, Meta(max_length=1000)]
    cancel: bool = False


class CartesiaError(BaseModel):
    status_code: int
    error_code: Code
    title: str
    message: str


def _error_fields(error: SpeechError) -> dict[str, Any]:
    status = HTTPStatus(status_of(error))
    return {"status_code": status.value, "error_code": error.code, "title": status.phrase, "message": error.message}


@router.post(
    BYTES_PATH,
    openapi_extra=documented_body(BytesRequest),
    response_class=Response,
    responses=documented_speech(formats=("wav", "mp3", *ENCODINGS.values())) | documented_errors(CartesiaError),
)
async def speak_bytes(request: Request) -> Response:
    """Cartesia's request: speak `transcript`, streaming the audio as it is made."""
    request.state.error_shape = _error_fields
    caller, body = Caller.of(request), read_as(BytesRequest, await read_object(request))
    check_text(body.transcript, "transcript")
    options, output = body.options(caller.catalog), body.output_format
    # Its clients send 128000 whatever the sample rate, so one that is too high for that is not refused.
    bit_rate = output.bit_rate if output.container == "mp3" else None
    return SpeechResponse(caller, options, body.transcript, output.format, bit_rate)


@router.websocket("/tts/websocket")
async def speak_contexts(websocket: WebSocket) -> None:
    await Connection(await JsonSocket.accept(websocket)).run()


async def _send_error(socket: JsonSocket, context_id: str | None, request_id: str, error: SpeechError) -> None:
    # LiveKit takes any message with `done: true` for success.
    await socket.send("error", context_id=context_id, request_id=request_id, done=False, **_error_fields(error))


class Context(Sender):
    """Ends with `done` or `error`, or silently if cancelled: Cartesia's SDK would hand a `done` to another context."""

    def __init__(self, socket: JsonSocket, context_id: str, opening: Opening, utterance: Utterance) -> None:
        super().__init__(utterance)
        self._socket, self._id, self._format = socket, context_id, opening.output_format.format
        self._buffer_seconds = opening.max_buffer_delay_ms / 1000
        self._buffer_timer: asyncio.TimerHandle | None = None
        self._ended = False

    def take(self, message: Input) -> None:
        if self._ended and not message.transcript.strip():
            return
        self._ended = not message.more
        if message.transcript:
            self.utterance.add_text(message.transcript, end=self._ended and not message.flush)
            self._limit_buffering()
        if message.flush:
            self.utterance.mark()
        if self._ended:
            self.utterance.end()

    async def send(self) -> None:
        flush_id = 1
        try:
            async for piece in self.pieces(self._format):
                if piece.audio:
                    await self._send("chunk", flush_id=flush_id, data=piece.audio, step_time=0.0)
                elif piece.words:
                    words, starts, ends = zip(*((word.text, word.start, word.end) for word in piece.words), strict=True)
                    times = {"words": words, "start": starts, "end": ends}
                    await self._send("timestamps", flush_id=flush_id, word_timestamps=times)
                elif piece.is_mark:
                    await self._send("flush_done", flush_id=flush_id, flush_done=True)
                    flush_id += 1
        except SpeechError as error:
            await _send_error(self._socket, self._id, self.utterance.id, error)
        else:
            if not self.utterance.cancelled:
                await self._socket.send(
                    "done", context_id=self._id, request_id=self.utterance.id, done=True, status_code=200
                )

    def _limit_buffering(self) -> None:
        """The delay runs from the latest text, because a flush while text is flowing would cut a word in two."""
        if self._buffer_timer:
            self._buffer_timer.cancel()
        if not self._buffer_seconds:
            self.utterance.flush()
        elif not self._ended:
            self._buffer_timer = asyncio.get_running_loop().call_later(self._buffer_seconds, self.utterance.flush)

    async def _send(self, kind: str, **fields: Any) -> None:
        await self._socket.send(kind, context_id=self._id, done=False, status_code=206, **fields)


class Connection:
    def __init__(self, socket: JsonSocket) -> None:
        self._socket, self._catalog = socket, socket.caller.catalog
        self._contexts: Senders[Context] = Senders(socket.caller)
        self._continuing: dict[str, None] = {}
        """The ids whose latest message promised more, oldest first."""

    async def run(self) -> None:
        with closing(self._contexts), suppress(ConnectionError):
            async for frame in self._socket.frames():
                await self._handle(frame)

    async def _handle(self, frame: str | None) -> None:
        context_id = context = None
        try:
            fields = self._socket.parse(frame)
            address = read_as(Address, fields)
            context_id, context = address.context_id, self._contexts.get(address.context_id)
            continues = self._note(context_id, more=fields.get("continue") is True and not address.cancel)
            if address.cancel:
                if context:
                    context.utterance.close()
                return
            if not context or not context.utterance.is_open:
                if continues:  # to open it anew would speak the end of a text without its beginning
                    raise SpeechError("invalid_request", "this context has failed; send its whole text in a new one")
                context = await self._open(context_id, read_as(Opening, fields))
            context.take(read_as(Input, fields))
        except SpeechError as error:
            if context and context.utterance.is_open:
                context.utterance.fail(error)
            else:
                await _send_error(self._socket, context_id, self._socket.caller.refuse(error), error)

    def _note(self, context_id: str, more: bool) -> bool:
        """Returns whether the id's previous message promised more."""
        promised = context_id in self._continuing
        self._continuing.pop(context_id, None)
        if more:
            self._continuing[context_id] = None
            if len(self._continuing) > 4 * MAX_OPEN:
                del self._continuing[next(iter(self._continuing))]
        return promised

    async def _open(self, context_id: str, opening: Opening) -> Context:
        if opening.output_format.container != "raw":
            raise SpeechError("invalid_request", "on a WebSocket, output_format.container must be raw")
        await self._contexts.wait(context_id)  # for the last message of an earlier context of that name
        make = partial(Context, self._socket, context_id, opening)
        idle_ms = min(opening.max_buffer_delay_ms, IDLE_MS)
        options = opening.options(self._catalog, timestamps=opening.add_timestamps, idle_ms=idle_ms)
        return self._contexts.start(context_id, options, make)
