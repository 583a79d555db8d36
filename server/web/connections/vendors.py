"""What the protocols of other services have in common: names of their own, and settings in the query string."""

import re
from typing import Any, TypeVar

import msgspec
from starlette.requests import HTTPConnection

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.server.web.connections.requests import schema_of

Query = TypeVar("Query", bound=msgspec.Struct)


def is_stock_name(name: str | None, theirs: re.Pattern[str], catalog: Catalog) -> bool:
    """Whether it has the form of the service's own voices, and so means none in particular. A served voice wins."""
    return bool(name and theirs.fullmatch(name) and not any(card.has_voice(name) for card in catalog.cards.values()))


def read_query(kind: type[Query], connection: HTTPConnection) -> Query:
    """A blank parameter means the same as an absent one, and unknown ones are ignored."""
    given = {name: value for name, value in connection.query_params.multi_items() if value}
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise SpeechError("invalid_request", f"in the query, {error}"[:500]) from None


def documented_query(kind: type[msgspec.Struct], *others: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI for `read_query`."""
    fields = schema_of(kind)["properties"].items()
    return {"parameters": [*others, *({"name": name, "in": "query", "schema": schema} for name, schema in fields)]}
