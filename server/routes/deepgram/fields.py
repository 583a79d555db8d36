"""Deepgram's names for voices, formats, options and errors."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from pydantic import BaseModel

from evenvox.engine.errors import Code, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options
from evenvox.server.formats import Format
from evenvox.server.web.connections.requests import options_of
from evenvox.server.web.connections.vendors import is_stock_name

PATH = "/v1/speak"
STOCK_MODEL = re.compile(r"aura(-.+)?")
LANGUAGE_SUFFIX = re.compile(r"(?<=-)[a-z]{2}\Z")
Encoding = Literal["linear16", "mulaw", "alaw", "mp3", "opus", "flac", "aac"]
# Each with our name for it, its default sample rate and bit rate, and its containers, the default first.
ENCODINGS: dict[Encoding, tuple[Format, int, int | None, tuple[str, ...]]] = {
    "linear16": ("pcm", 24000, None, ("wav", "none")),
    "mulaw": ("mulaw", 8000, None, ("wav", "none")),
    "alaw": ("alaw", 8000, None, ("wav", "none")),
    "mp3": ("mp3", 22050, 48_000, ("none",)),
    "opus": ("opus", 48000, 12_000, ("ogg",)),
    "flac": ("flac", 48000, None, ("none",)),
    "aac": ("aac", 22050, 48_000, ("none",)),
}


class Query(Struct):
    model: Annotated[
        str | None, Meta(description="a voice's or a model's id, or aura-* for any voice in the language it ends with")
    ] = None
    encoding: Annotated[Encoding | None, Meta(description="by default mp3")] = None
    container: Annotated[
        Literal["wav", "ogg", "none"] | None, Meta(description="by default wav for linear16, mulaw and alaw")
    ] = None
    sample_rate: Annotated[int | None, Meta(description="an integer from 8000 to 48000")] = None
    bit_rate: Annotated[int | None, Meta(description="bits a second, for mp3, opus and aac")] = None
    speed: Annotated[float | None, Meta(description="a number from 0.25 to 4")] = None
    seed: Annotated[int | None, Meta(description="a 64-bit integer")] = None
    callback: Annotated[str | None, Meta(description="refused: the server calls no address")] = None

    def options(self, catalog: Catalog, default_rate: int) -> Options:
        if self.callback:
            raise SpeechError("invalid_request", "callback cannot be used: the audio comes in the reply")
        name: dict[str, str | None] = {"model" if self.model in catalog.cards else "voice": self.model}
        if "voice" in name and is_stock_name(self.model, STOCK_MODEL, catalog):
            name = {"language": found[0]} if (found := LANGUAGE_SUFFIX.search(self.model or "")) else {}
        rate = default_rate if self.sample_rate is None else self.sample_rate
        return catalog.with_language_as_hint(options_of(**name, sample_rate=rate, speed=self.speed, seed=self.seed))


class DeepgramError(BaseModel):
    err_code: Code
    err_msg: str
    request_id: str


def error_fields(request_id: str, error: SpeechError) -> dict[str, Any]:
    return {"err_code": error.code, "err_msg": error.message, "request_id": request_id}
