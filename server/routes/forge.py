"""Speech-AI-Forge's `GET /v1/tts`."""

import re
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options, validated
from evenvox.server.formats import Format
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.requests import check_text
from evenvox.server.web.connections.responses import SpeechResponse, documented_speech
from evenvox.server.web.guard.keys import KEY_PARAMETERS

CHATTTS = "chattts"
CHATTTS_TOP_P = 0.5  # Forge's default; its other sampling defaults are ours too
RANDOM_SEED = -1
FORMATS: dict[str, Format] = {
    "raw": "wav", "wav": "wav", "mp3": "mp3", "ogg": "opus", "flac": "flac", "aac": "aac", "acc": "aac"  # sic
}  # fmt: skip
# Clients often send every parameter, so those that we cannot honour pass as long as they ask for nothing.
FIXED = ("style", "prompt1", "prompt2", "eos", "thr", "bitrate", "enhance", "denoise", "pitch")

router = APIRouter()


class Query(BaseModel):
    """A blank parameter means the same as an absent one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    text: str = Field(description="the text to speak")
    spk: str | None = Field(None, max_length=2000, description="an id from /v1/audio/voices, or a speaker's seed")
    model: str | None = Field(None, max_length=200, description="chat-tts, or an id from /v1/models")
    format: Literal["raw", "wav", "mp3", "ogg", "flac", "aac", "acc"] = Field(
        "raw", description="raw (which is WAV), wav, mp3, ogg, flac or aac"
    )
    stream: bool = Field(False, description="true or false")
    seed: int = Field(42, description="an integer, or -1 for a random one")
    speed: float = Field(1.0, description="a number")
    volume_gain: float = Field(0, le=20, description="a number of decibels, up to 20; 0 leaves the server's volume")
    temperature: float | None = Field(None, description="a number")
    top_p: float | None = Field(None, description="a number")
    top_k: int | None = Field(None, description="an integer")
    prompt: str = Field("", description="style tags, such as [speed_5]")
    prefix: str = Field("", description="style tags, which are added to prompt")

    bs: int = Field(8, description="an integer; it has no effect, since the server sizes its batches")
    chunk_size: int = Field(64, description="an integer; it has no effect, since the server sizes its chunks")
    no_cache: bool = Field(False, description="true or false; speech is never cached")

    style: str = Field("chat", description="chat: Forge's styles are not available, so put their tags in prompt")
    prompt1: str = Field("", description="blank: text cannot be put around each sentence")
    prompt2: str = Field("", description="blank: text cannot be put around each sentence")
    eos: str = Field("[uv_break]", description="[uv_break]: the ending of sentences cannot be chosen")
    thr: int = Field(100, description="100: the length of sentences cannot be chosen")
    bitrate: str = Field("64k", description="64k: bit rates cannot be chosen")
    enhance: bool = Field(False, description="false: there is no enhancer")
    denoise: bool = Field(False, description="false: there is no denoiser")
    pitch: float = Field(0, description="0: pitch cannot be shifted")

    def options(self, catalog: Catalog) -> Options:
        voice = f"seed:{self.spk}" if self.spk and re.fullmatch("[0-9]{1,20}", self.spk) else self.spk
        by_default = self.model is None and voice is None and CHATTTS in catalog.cards
        model = CHATTTS if by_default or self.model == "chat-tts" else self.model
        fields = self.model_dump(include={"stream", "speed", "temperature", "top_p", "top_k"}) | {
            "model": model,
            "voice": voice,
            "volume": 10 ** (self.volume_gain / 20) if self.volume_gain else None,
            "seed": None if self.seed == RANDOM_SEED else self.seed,
            "prompt": self.prompt + self.prefix or None,
        }
        if self.top_p is None and catalog.find_voice(validated(Options, fields))[0].id == CHATTTS:
            fields["top_p"] = CHATTTS_TOP_P
        return validated(Options, fields)


_PARAMETERS = [
    {"name": name, "in": "query", "required": Query.model_fields[name].is_required(), "schema": schema}
    for name, schema in Query.model_json_schema()["properties"].items()
]


@router.get(
    "/v1/tts",
    openapi_extra={"parameters": _PARAMETERS},
    response_class=Response,
    responses=documented_speech(formats=FORMATS.values()) | documented_errors(),
)
async def forge_speech(request: Request) -> Response:
    """Speak `text`, as Speech-AI-Forge does. A parameter that cannot be honoured is refused by name."""
    given = {name: value for name, value in request.query_params.items() if value and name not in KEY_PARAMETERS}
    request.state.field_names = {"voice": "spk", "prompt": "prompt" if "prompt" in given else "prefix"}
    query = validated(Query, given)
    check_text(query.text, "text")
    for name in FIXED:
        if getattr(query, name) != (field := Query.model_fields[name]).default:
            raise SpeechError("invalid_request", f"{name} must be {field.description}", name)
    caller = Caller.of(request)
    return SpeechResponse(caller, query.options(caller.catalog), query.text, FORMATS[query.format])
