"""The OpenAPI document, with the served models' own options, and `/docs`, which shows it as a plain page.

FastAPI's own page loads its scripts from another site.
"""

import inspect
from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import iter_route_contexts
from starlette.routing import WebSocketRoute

from evenvox.engine.errors import some_of
from evenvox.engine.options import Options, OwnOptions
from evenvox.server.routes import openai
from evenvox.server.routes.reference_page import Node, page
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.requests import schema_of

OwnersOfOptions = tuple[tuple[type[OwnOptions], tuple[str, ...]], ...]

SPEECH_EVENTS = {
    "speech.audio.delta": "`audio`: the next bytes of the file, in base64",
    "speech.audio.words": "`words`, if `timestamps` is set: each has its `text`, and its `start` and `end` in seconds",
    "speech.audio.done": "`usage`, whose `input_tokens` are characters and `output_tokens` milliseconds",
    "speech.audio.error": "`error`, as in an error's reply. It comes instead of `done`, and the connection is broken.",
}

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
async def openapi(request: Request) -> JSONResponse:
    return JSONResponse(_document(request.app, _owners(request)))


@router.get("/docs")
async def reference(request: Request) -> HTMLResponse:
    voice = next((name for name, _ in Caller.of(request).catalog.voices()), "VOICE")  # it may have none yet
    document, url = _document(request.app, _owners(request)), str(request.base_url).removesuffix("/")
    return HTMLResponse(page(document, dict(_sockets(request.app)), url, voice))


def _owners(request: Request) -> OwnersOfOptions:
    """Each set of options that only some models have, and those that are served now."""
    models: dict[type[OwnOptions], list[str]] = {}
    for card in Caller.of(request).catalog.cards.values():
        models.setdefault(card.own_options, []).append(card.id)
    return tuple((kind, tuple(ids)) for kind, ids in models.items() if kind.model_fields)


@lru_cache(maxsize=1)
def _document(app: FastAPI, owners: OwnersOfOptions) -> Node:
    """`x-options` tells a program, such as the playground, which options each model takes."""
    document = deepcopy(app.openapi())
    own = [{"models": ids, "properties": schema_of(kind)["properties"]} for kind, ids in owners]
    document["x-options"] = {"common": schema_of(Options)["properties"], "own": own}
    for operations in document["paths"].values():
        for body in operations.get("post", {}).get("requestBody", {}).get("content", {}).values():
            if body["schema"].get("properties", {}).keys() >= Options.model_fields.keys():
                body["schema"]["properties"] |= _merged(own)
    replies = document["paths"][openai.PATH]["post"]["responses"]["200"]["content"]
    replies[openai.EventsResponse.media_type]["x-events"] = SPEECH_EVENTS
    return document


def _merged(own: list[Node]) -> Node:
    """Each field names its models. Two families may give one name to different things."""
    fields: Node = {}
    for group in own:
        for name, field in group["properties"].items():
            field = field | {"description": f"for {some_of(group['models'])}: {field['description']}"}
            if other := fields.get(name):
                field = {"anyOf": [other, field], "description": f"{other['description']}; {field['description']}"}
            fields[name] = field | {"x-own": True}
    return fields


def _sockets(app: FastAPI) -> Iterator[tuple[str, str]]:
    """OpenAPI has no place for them. Each path comes with what its function, or else its module, says of itself."""
    for context in iter_route_contexts(app.routes):
        if isinstance(route := context.original_route, WebSocketRoute):
            about = inspect.getdoc(route.endpoint) or inspect.getdoc(inspect.getmodule(route.endpoint)) or ""
            yield route.path, about.partition("\n\n")[0]
