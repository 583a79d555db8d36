"""`POST /v1/text-to-speech/{voice_id}`, with `/stream` and `/with-timestamps`."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

import msgspec
import pybase64
from fastapi import APIRouter, Request, Response
from msgspec import Meta

from evenvox.engine.frontend.utterance import Utterance
from evenvox.server.routes.elevenlabs.alignment import Characters, TextAligner, WordAligner, audio_with_words
from evenvox.server.routes.elevenlabs.fields import (
    OUTPUTS,
    PATH,
    VOICE_PARAMETER,
    ElevenLabsError,
    Generation,
    OutputQuery,
    http_error,
)
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.events import object_json
from evenvox.server.web.connections.requests import check_text, documented_body, read_as, read_object
from evenvox.server.web.connections.responses import SpeechResponse, documented_speech
from evenvox.server.web.connections.vendors import documented_query, read_query

POST_PATHS = tuple(PATH + end for end in ("", "/stream", "/with-timestamps", "/stream/with-timestamps"))
LINE_AUDIO_BYTES = 48 * 2**10  # aiohttp refuses a line of 128 KiB
ALIGNMENTS = ("alignment", "normalized_alignment")
COLUMNS = ("characters", "character_start_times_seconds", "character_end_times_seconds")

router = APIRouter()


class SpeechRequest(Generation, kw_only=True):
    """Unknown fields are ignored."""

    text: Annotated[str, Meta(description="the text to speak")]


class LinesResponse(SpeechResponse):
    """A JSON object on each line."""

    media_type: str = "application/json"

    async def _body(self, utterance: Utterance) -> AsyncIterator[bytes]:
        async for audio, alignments in self._parts(utterance):
            fields = {name: _columns(each) for name, each in zip(ALIGNMENTS, alignments, strict=True)}
            yield object_json(audio_base64=audio, **fields) + b"\n"

    async def _parts(self, utterance: Utterance) -> AsyncIterator[tuple[bytes, tuple[Characters, Characters]]]:
        written, spoken = TextAligner(self._text), WordAligner()
        async for audio, words in audio_with_words(utterance, self._format, self._bit_rate, LINE_AUDIO_BYTES):
            yield audio, (written.align(words), spoken.align(words))
        if (rest := written.rest(utterance.audio_seconds)).chars:
            yield b"", (rest, Characters([], [], []))


class ObjectResponse(LinesResponse):
    """One JSON object. Its audio is sent as it is made, so only the alignments are held."""

    async def _body(self, utterance: Utterance) -> AsyncIterator[bytes]:
        opening, left = b'{"audio_base64":"', b""
        held = {name: {column: bytearray() for column in COLUMNS} for name in ALIGNMENTS}
        async for audio, alignments in self._parts(utterance):
            for columns, characters in zip(held.values(), alignments, strict=True):
                for column, values in (_columns(characters) or {}).items():
                    columns[column] += b"," + msgspec.json.encode(values)[1:-1]
            left += audio
            if whole := len(left) - len(left) % 3:  # base64 can be cut only after three bytes
                yield opening + pybase64.b64encode(left[:whole])
                opening, left = b"", left[whole:]
        arrays = {
            name: {column: msgspec.Raw(b"[" + values[1:] + b"]") for column, values in columns.items()}
            for name, columns in held.items()
        }
        yield b'%b%b",%b' % (opening, pybase64.b64encode(left), msgspec.json.encode(arrays)[1:])


def _columns(characters: Characters) -> dict[str, Any] | None:
    if not characters.chars:
        return None
    starts, ends = ([ms / 1000 for ms in times] for times in (characters.starts, characters.ends))
    return dict(zip(COLUMNS, (characters.chars, starts, ends), strict=True))


async def _speak(request: Request, reply: type[SpeechResponse], whole_wav: bool = False) -> Response:
    request.state.error_shape = http_error
    caller, body = Caller.of(request), read_as(SpeechRequest, await read_object(request))
    check_text(body.text, "text")
    output, voice = read_query(OutputQuery, request).output, request.path_params["voice_id"]
    stream = not (whole_wav and output.format == "wav")  # only a WAV's header depends on what follows it
    options = body.options(caller.catalog, voice, output, timestamps=reply is not SpeechResponse, stream=stream)
    return reply(caller, options, body.text, output.format, output.bit_rate)


def _post(path: str) -> Callable[[Any], Any]:
    replies = documented_speech(formats=dict.fromkeys(output.format for output in OUTPUTS.values()))
    if path.endswith("/with-timestamps"):
        replies[200]["content"] = {LinesResponse.media_type: {"schema": {"type": "object"}}}
    return router.post(
        path,
        openapi_extra=documented_body(SpeechRequest) | documented_query(OutputQuery, VOICE_PARAMETER),
        response_class=Response,
        responses=replies | documented_errors(ElevenLabsError),
    )


@_post(PATH)
async def convert(request: Request) -> Response:
    """ElevenLabs' request: speak `text`. The audio is sent as it is made, except that a WAV is a complete file."""
    return await _speak(request, SpeechResponse, whole_wav=True)


@_post(f"{PATH}/stream")
async def stream(request: Request) -> Response:
    """ElevenLabs' request: speak `text`, streaming the audio as it is made."""
    return await _speak(request, SpeechResponse)


@_post(f"{PATH}/with-timestamps")
async def convert_with_timestamps(request: Request) -> Response:
    """ElevenLabs' request: speak `text` as `audio_base64`, with each character's times in `alignment`."""
    return await _speak(request, ObjectResponse)


@_post(f"{PATH}/stream/with-timestamps")
async def stream_with_timestamps(request: Request) -> Response:
    """ElevenLabs' request: speak `text` as lines of JSON, with `audio_base64` and each character's `alignment`."""
    return await _speak(request, LinesResponse)
