"""OpenAI's `POST /v1/audio/speech`."""

from collections.abc import AsyncIterator
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import MAX_VOLUME
from evenvox.server.formats import Format, encoded
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors, error_body
from evenvox.server.web.connections.events import event_json
from evenvox.server.web.connections.requests import TextRequest, documented_body, read_text_request
from evenvox.server.web.connections.responses import SpeechResponse, documented_speech

PATH = "/v1/audio/speech"
PCM_SAMPLE_RATE = 24_000  # raw samples carry no rate, and OpenAI's clients assume this one

router = APIRouter()


class SpeechRequest(TextRequest):
    response_format: Format = "mp3"
    stream_format: Literal["audio", "sse"] = Field("audio", description="audio or sse")
    volume_multiplier: float | None = Field(
        None,
        ge=0,
        le=MAX_VOLUME,
        description=f"a number from 0 to {MAX_VOLUME}; it is Kokoro-FastAPI's name for volume",
    )


class EventsResponse(SpeechResponse):
    media_type: str = "text/event-stream"

    async def _body(self, utterance: Utterance) -> AsyncIterator[bytes]:
        has_begun = False
        try:
            async for audio, words in encoded(utterance, self._format):
                has_begun = True
                if words:
                    yield _event("speech.audio.words", words=words)
                if audio:
                    yield _event("speech.audio.delta", audio=audio)
        except SpeechError as error:
            if has_begun:
                yield _event("speech.audio.error", error=error_body(error))
            raise  # break the connection as well, since LiveKit skips events that it does not know
        else:
            # Nothing is billed, but clients require the counts: characters in, milliseconds out.
            used = {"input_tokens": len(self._text), "output_tokens": round(1000 * utterance.audio_seconds)}
            yield _event("speech.audio.done", usage=used | {"total_tokens": sum(used.values())})


@router.post(
    PATH,
    openapi_extra=documented_body(SpeechRequest),
    response_class=Response,
    responses=documented_speech(EventsResponse.media_type) | documented_errors(),
)
async def create_speech(request: Request) -> Response:
    """Speak `input`, streaming the audio as it is made.

    Unknown fields are ignored, and so is `instructions` where the model takes none.
    """
    speech = await read_text_request(request, SpeechRequest)
    if speech.timestamps and speech.stream_format != "sse":
        raise SpeechError("invalid_request", 'timestamps come as events: set stream_format to "sse"', "timestamps")
    if speech.response_format in ("pcm", "pcm_f32le") and speech.sample_rate is None:
        speech.sample_rate = PCM_SAMPLE_RATE
    if speech.volume is None:
        speech.volume = speech.volume_multiplier
    reply = EventsResponse if speech.stream_format == "sse" else SpeechResponse
    return reply(Caller.of(request), speech, speech.input, speech.response_format)


def _event(kind: str, **fields: Any) -> bytes:
    return b"data: %b\n\n" % event_json(kind, **fields)
