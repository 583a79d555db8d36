"""`POST /v1/speak`."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.server.formats import check_bit_rate
from evenvox.server.formats.plain import g711_wav_header
from evenvox.server.routes.deepgram.fields import ENCODINGS, PATH, DeepgramError, Query, error_fields
from evenvox.server.routes.deepgram.pronunciations import with_phoneme_tags
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.requests import check_text, documented_body, parse_object, read_as, read_body
from evenvox.server.web.connections.responses import SpeechResponse, documented_speech
from evenvox.server.web.connections.vendors import documented_query, read_query

router = APIRouter()


class SpeakRequest(Struct):
    text: Annotated[str, Meta(description="the text to speak")]


class G711WavResponse(SpeechResponse):
    media_type: str = "audio/wav"

    async def _body(self, utterance: Utterance) -> AsyncIterator[bytes]:
        audio = super()._body(utterance)
        yield g711_wav_header(self._format, utterance.sample_rate) + await anext(audio, b"")
        async for part in audio:
            yield part


async def _read_text(request: Request) -> str:
    """A browser's `fetch` calls JSON plain text too, unless it is told otherwise."""
    body = await read_body(request)
    if not request.headers.get("content-type", "").lower().startswith("text/plain") or body.startswith(b"{"):
        return read_as(SpeakRequest, parse_object(body)).text
    try:
        return body.decode("utf-8-sig")
    except UnicodeError:
        raise SpeechError("invalid_request", "a text/plain body must be in UTF-8") from None


@router.post(
    PATH,
    openapi_extra=documented_body(SpeakRequest) | documented_query(Query),
    response_class=Response,
    responses=documented_speech(formats=("wav", *(each[0] for each in ENCODINGS.values())))
    | documented_errors(DeepgramError),
)
async def speak(request: Request) -> Response:
    """Deepgram's request: speak `text`, streaming the audio as it is made."""
    caller = Caller.of(request)
    request.state.error_shape = partial(error_fields, caller.id)
    text, query = await _read_text(request), read_query(Query, request)
    check_text(text, "text")
    audio_format, rate, bit_rate, containers = ENCODINGS[encoding := query.encoding or "mp3"]
    if (container := query.container or containers[0]) not in containers:
        raise SpeechError("invalid_request", f"container must be {' or '.join(containers)} for {encoding}")
    options, reply = query.options(caller.catalog, rate), SpeechResponse
    check_bit_rate(audio_format, options.sample_rate or rate, query.bit_rate)
    if container == "wav":
        audio_format, reply = ("wav", reply) if audio_format == "pcm" else (audio_format, G711WavResponse)
    response = reply(caller, options, with_phoneme_tags(text), audio_format, query.bit_rate or bit_rate)
    response.raw_headers.append((b"dg-request-id", caller.id.encode()))
    return response
