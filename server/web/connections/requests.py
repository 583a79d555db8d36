"""Reading what a client sends, within limits and with errors in our own words."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

import msgspec
from pydantic import BaseModel, Field, field_validator
from starlette.requests import Request

from evenvox.engine.errors import SpeechError
from evenvox.engine.options import MAX_TEXT_CHARS, Options, validated
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import BODY_SECONDS, Refusal

# The longest text still fits when every character is escaped as a surrogate pair.
MAX_MESSAGE_BYTES = 16 * 2**20

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


class TextRequest(Options):
    """The body of a POST."""

    input: str = Field(description="a string with the text to speak")

    @field_validator("voice", mode="before", json_schema_input_type=str | dict[Literal["id"], str] | None)
    @classmethod
    def _id_of_voice_object(cls, voice: Any) -> Any:
        return voice.get("id", voice) if isinstance(voice, dict) else voice


class VoiceObject(msgspec.Struct):
    id: str


Body = TypeVar("Body", bound=TextRequest)
Message = TypeVar("Message", bound=msgspec.Struct)


def parse_object(message: bytearray | str) -> dict[str, Any]:
    """A JSON object's fields, less those that are null, which means the same as absent."""
    try:
        return {name: value for name, value in _decode_object(message).items() if value is not None}
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SpeechError("invalid_request", f"expected a JSON object in UTF-8 ({error})") from None


async def read_object(request: Request) -> dict[str, Any]:
    return parse_object(await read_body(request))


async def read_body(request: Request) -> bytearray:
    _check_size(int(request.headers.get("content-length", 0)))
    body, seconds = bytearray(), min(BODY_SECONDS, Caller.of(request).limits.idle_seconds)
    try:
        async with asyncio.timeout(seconds):
            async for part in request.stream():
                body += part
                _check_size(len(body))
    except TimeoutError:
        raise Refusal("slow_body", f"a request's body must arrive within {seconds:g} seconds") from None
    return body


def _check_size(body_bytes: int) -> None:
    if body_bytes > MAX_MESSAGE_BYTES:
        raise SpeechError("too_large", f"a request's body is limited to {MAX_MESSAGE_BYTES:,} bytes")


async def read_text_request(request: Request, kind: type[Body]) -> Body:
    """Fields that no family knows are ignored, since clients send those of other servers.

    So is `instructions` where the model takes none, since OpenAI's clients send it whatever the model.
    """
    fields, catalog = await read_object(request), Caller.of(request).catalog
    common, own = kind.model_fields, catalog.option_families
    body = validated(kind, {name: value for name, value in fields.items() if name in common or name in own})
    check_text(body.input, "input")
    if "instructions" in body.own and "instructions" not in catalog.find_voice(body)[0].own_options.model_fields:
        del body.own["instructions"]
    return body


def read_as(kind: type[Message], fields: Mapping[str, Any]) -> Message:
    """Unknown fields are ignored, since each release of a client brings more."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise SpeechError("invalid_request", str(error)[:500]) from None


def options_of(**values: Any) -> Options:
    return validated(Options, {name: value for name, value in values.items() if value is not None})


def voice_name(voice: VoiceObject | str | None) -> str | None:
    return voice.id if isinstance(voice, VoiceObject) else voice


def check_text(text: str, name: str) -> None:
    """For the field `name`, which holds all of a request's text."""
    if not text or text.isspace():
        raise SpeechError("invalid_request", f"{name} must not be blank", name)
    if len(text) > MAX_TEXT_CHARS:
        raise SpeechError("too_large", f"{name} is limited to {MAX_TEXT_CHARS:,} characters", name)


def documented_body(kind: type[TextRequest] | type[msgspec.Struct]) -> dict[str, Any]:
    """OpenAPI for a body that a route reads itself, to bound its size and word its errors."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema_of(kind)}}}}


def schema_of(kind: type[BaseModel] | type[msgspec.Struct]) -> Any:
    schema = kind.model_json_schema() if issubclass(kind, BaseModel) else msgspec.json.schema(kind)
    return _inline(schema, schema.pop("$defs", {}))


def _inline(node: Any, definitions: Mapping[str, Any]) -> Any:
    """A schema's references to its own definitions would dangle once it is part of the OpenAPI document."""
    if isinstance(node, list):
        return [_inline(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    whole = definitions.get(node.get("$ref", "").rpartition("/")[2], {}) | node
    return {name: _inline(value, definitions) for name, value in whole.items() if name != "$ref"}
