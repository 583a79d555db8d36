"""ElevenLabs' names for voices, formats, options and errors."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, field
from pydantic import BaseModel

from evenvox.engine.errors import Code, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options
from evenvox.server.formats import Format
from evenvox.server.web.connections.errors import status_of
from evenvox.server.web.connections.requests import options_of
from evenvox.server.web.connections.vendors import is_stock_name

PATH = "/v1/text-to-speech/{voice_id}"
VOICE_PARAMETER = {
    "name": "voice_id",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "description": "an id from /v1/voices, or one of ElevenLabs' for any"},
}
STOCK_VOICE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9]{20}")


class Output(NamedTuple):
    format: Format
    sample_rate: int
    bit_rate: int | None = None


_RATES = (8000, 16000, 22050, 24000, 32000, 44100, 48000)
_KILOBITS = (32, 64, 96, 128, 192)
OUTPUTS = {
    "mp3_22050_32": Output("mp3", 22050, 32_000),
    "mp3_24000_48": Output("mp3", 24000, 48_000),
    **{f"mp3_44100_{kilobits}": Output("mp3", 44100, 1000 * kilobits) for kilobits in _KILOBITS},
    **{f"opus_48000_{kilobits}": Output("opus", 48000, 1000 * kilobits) for kilobits in _KILOBITS},
    **{f"pcm_{rate}": Output("pcm", rate) for rate in _RATES},
    **{f"wav_{rate}": Output("wav", rate) for rate in _RATES},
    "ulaw_8000": Output("mulaw", 8000),
    "alaw_8000": Output("alaw", 8000),
}


class OutputQuery(Struct, kw_only=True):
    output_format: Annotated[
        str, Meta(description="codec, sample rate and kilobits a second", extra_json_schema={"enum": list(OUTPUTS)})
    ] = "mp3_44100_128"

    @property
    def output(self) -> Output:
        if self.output_format not in OUTPUTS:
            raise SpeechError("invalid_request", f"output_format must be one of {', '.join(OUTPUTS)}")
        return OUTPUTS[self.output_format]


class VoiceSettings(Struct):
    speed: Annotated[float | None, Meta(description="a number from 0.25 to 4")] = None


class Generation(Struct, kw_only=True):
    """How to speak. It is in a POST's body. On a socket, some is in the query and some in a context's first message."""

    model_id: Annotated[str | None, Meta(description="an id from /v1/models, or eleven_* for any")] = None
    language_code: Annotated[str | None, Meta(description="a language tag; en leaves a voice its own")] = None
    apply_text_normalization: Annotated[
        Literal["auto", "on", "off"], Meta(description="off turns off the text rules")
    ] = "auto"
    seed: Annotated[int | None, Meta(description="a 64-bit integer")] = None
    voice_settings: VoiceSettings = field(default_factory=VoiceSettings)
    pronunciation_dictionary_locators: Annotated[list[Any], Meta(description="empty: use --lexicon")] = []

    def options(self, catalog: Catalog, voice: str, output: Output, **more: Any) -> Options:
        if self.pronunciation_dictionary_locators:
            message = "pronunciation_dictionary_locators cannot be followed: start the server with --lexicon"
            raise SpeechError("invalid_request", message)
        options = options_of(
            model=self.model_id,
            voice=served_voice(voice, catalog),
            language=self.language_code or None,
            sample_rate=output.sample_rate,
            speed=self.voice_settings.speed,
            normalize=self.apply_text_normalization != "off",
            seed=self.seed,
            **more,
        )
        return catalog.with_language_as_hint(options)


def served_voice(voice_id: str, catalog: Catalog) -> str | None:
    return None if is_stock_name(voice_id, STOCK_VOICE, catalog) else voice_id


class ElevenLabsDetail(BaseModel):
    status: Code
    message: str


class ElevenLabsError(BaseModel):
    detail: ElevenLabsDetail


def http_error(error: SpeechError) -> dict[str, Any]:
    return {"detail": {"status": error.code, "message": error.message}}


def socket_error(error: SpeechError, request_id: str) -> dict[str, Any]:
    return {"error": error.code, "message": error.message, "code": status_of(error), "request_id": request_id}
