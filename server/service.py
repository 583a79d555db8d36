"""What every route shares: the engine, and how requests are read."""

from dataclasses import dataclass
from typing import Any

import msgspec
from starlette.requests import HTTPConnection, Request

from evenvox.engine.catalog import Catalog
from evenvox.engine.errors import SpeechError
from evenvox.engine.options import Options
from evenvox.engine.pool import WorkerPool
from evenvox.engine.utterance import Utterance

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

    def open(self, options: Options) -> Utterance:
        return Utterance(self.catalog, self.pool, options)


def parse_object(message: bytes | str) -> dict[str, Any]:
    """A JSON object's fields, less those that are null, which means the same as absent."""
    try:
        return {name: value for name, value in _decode_object(message).items() if value is not None}
    except (ValueError, RecursionError) as error:
        raise SpeechError("invalid_request", f"expected a JSON object in UTF-8 ({error})") from None


async def read_object(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_MESSAGE_BYTES:
            raise SpeechError("too_large", f"a request's body is limited to {MAX_MESSAGE_BYTES:,} bytes")
    return parse_object(bytes(body))


def documented_body(kind: type[Options]) -> dict[str, Any]:
    """OpenAPI for a body that a route reads itself, to bound its size and word its errors."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": kind.model_json_schema()}}}}
