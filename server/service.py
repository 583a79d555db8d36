"""What every route shares: the engine, and how requests are read."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
from pydantic import ConfigDict, Field, field_validator
from starlette.requests import HTTPConnection, Request

from evenvox.engine.catalog import Catalog
from evenvox.engine.errors import SpeechError
from evenvox.engine.options import MAX_TEXT_CHARS, Options, validated
from evenvox.engine.pool import WorkerPool
from evenvox.engine.utterance import Utterance
from evenvox.server.formats import KINDS, Format

# The longest text still fits when every character is escaped as a surrogate pair.
MAX_MESSAGE_BYTES = 16 * 2**20

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


@dataclass(frozen=True)
class Service:
    catalog: Catalog
    pool: WorkerPool

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.scope["state"]["service"]
        return service

    def open(self, options: Options, audio_format: Format = "pcm") -> Utterance:
        """An utterance at a sample rate that the format can carry."""
        return Utterance(self.catalog, self.pool, options, KINDS[audio_format].rate_for)


class TextRequest(Options):
    """The body of a POST."""

    model_config = ConfigDict(extra="ignore")  # clients send fields of other servers, such as `instructions`

    input: str = Field(description="a string with the text to speak")

    @field_validator("voice", mode="before", json_schema_input_type=str | dict[Literal["id"], str] | None)
    @classmethod
    def _id_of_voice_object(cls, voice: Any) -> Any:
        return voice.get("id", voice) if isinstance(voice, dict) else voice


Body = TypeVar("Body", bound=TextRequest)


def parse_object(message: bytearray | str) -> dict[str, Any]:
    """A JSON object's fields, less those that are null, which means the same as absent."""
    try:
        return {name: value for name, value in _decode_object(message).items() if value is not None}
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SpeechError("invalid_request", f"expected a JSON object in UTF-8 ({error})") from None


async def read_body(request: Request, kind: type[Body]) -> Body:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_MESSAGE_BYTES:
            raise SpeechError("too_large", f"a request's body is limited to {MAX_MESSAGE_BYTES:,} bytes")
    parsed = validated(kind, parse_object(body))
    check_text(parsed.input, "input")
    return parsed


def check_text(text: str, name: str) -> None:
    """For the field `name`, which holds all of a request's text."""
    if not text or text.isspace():
        raise SpeechError("invalid_request", f"{name} must not be blank", name)
    if len(text) > MAX_TEXT_CHARS:
        raise SpeechError("too_large", f"{name} is limited to {MAX_TEXT_CHARS:,} characters", name)


def documented_body(kind: type[TextRequest]) -> dict[str, Any]:
    """OpenAPI for a body that a route reads itself, to bound its size and word its errors."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": kind.model_json_schema()}}}}
