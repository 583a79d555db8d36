"""The OpenAPI document, with the served models' own options, and `/docs`, which shows it as a plain page.

FastAPI's own page loads its scripts from another site.
"""

import json
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import lru_cache
from html import escape
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse

from evenvox.engine.errors import some_of
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models.card import Card
from evenvox.engine.options import Options, OwnOptions
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.requests import schema_of

Node = dict[str, Any]

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evenvox HTTP API</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
  body { max-width: 64rem; margin: auto; padding: 1rem }
  h2 { margin-top: 2.5rem }
  table { display: block; overflow-x: auto; margin: 1rem 0; border-collapse: collapse }
  th, td { padding: .3rem 1.2rem .3rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top }
  h2, h3, td:first-child { font-family: ui-monospace, monospace }
</style>
<h1>Evenvox HTTP API</h1>
<p>Made from <a href="openapi.json">openapi.json</a>. OpenAPI cannot describe WebSocket routes, such as
<code>/v1/stream</code>: the manual does. If the server has an API key, send it as
<code>Authorization: Bearer KEY</code>.</p>
"""

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
async def openapi(request: Request) -> JSONResponse:
    return JSONResponse(_document(request.app, Caller.of(request).catalog))


@router.get("/docs")
async def reference(request: Request) -> HTMLResponse:
    return HTMLResponse(HEAD + "\n".join(_page(_document(request.app, Caller.of(request).catalog))))


@lru_cache(maxsize=1)
def _document(app: FastAPI, catalog: Catalog) -> Node:
    document, own = deepcopy(app.openapi()), _own_options(catalog.cards.values())
    for operations in document["paths"].values():
        for body in operations.get("post", {}).get("requestBody", {}).get("content", {}).values():
            if body["schema"]["properties"].keys() >= Options.model_fields.keys():
                body["schema"]["properties"] |= own
    return document


def _own_options(cards: Iterable[Card]) -> Node:
    """Each names its models. Two families may give one name to different things."""
    models: dict[type[OwnOptions], list[str]] = {}
    for card in cards:
        models.setdefault(card.own_options, []).append(card.id)
    fields: Node = {}
    for kind, ids in models.items():
        for name, field in schema_of(kind)["properties"].items():
            field["description"] = f"for {some_of(ids)}: {field['description']}"
            if other := fields.get(name):
                field = {"anyOf": [other, field], "description": f"{other['description']}; {field['description']}"}
            fields[name] = field
    return fields


def _page(document: Node) -> Iterator[str]:
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            description = re.sub("`(.+?)`", r"<code>\1</code>", escape(operation.get("description", "")))
            yield f"<h2>{method.upper()} {escape(path)}</h2><p>{description}</p>"
            if parameters := operation.get("parameters"):
                required = [each["name"] for each in parameters if each.get("required")]
                properties = {each["name"]: each["schema"] for each in parameters}
                yield _fields("Parameter", {"properties": properties, "required": required})
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield _fields("JSON field", body["schema"])
            yield _table(("Status", "Meaning", "Body"), map(_response, operation["responses"].items()))
    yield "<h2>Schemas</h2>"
    for name, schema in document["components"]["schemas"].items():
        yield f"<h3>{escape(name)}</h3>{_fields('Field', schema)}"


def _fields(heading: str, schema: Node) -> str:
    return _table((heading, "Type", "Default", "Allowed"), _rows(schema))


def _rows(schema: Node, prefix: str = "") -> Iterator[tuple[str, ...]]:
    """The required fields first, and each object followed by its own."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    for name in dict.fromkeys([*required, *fields]):
        field = fields[name]
        default = "" if field.get("default") is None else json.dumps(field["default"])
        yield prefix + name, _type(field), "required" if name in required else default, field.get("description", "")
        yield from _rows(field, f"{prefix}{name}.")


def _response(item: tuple[str, Node]) -> tuple[str, ...]:
    status, response = item
    contents = response.get("content", {}).items()
    bodies = (_type(body["schema"]) if name == "application/json" else name for name, body in contents)
    return status, response["description"], ", ".join(bodies)


def _type(schema: Node) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(map(str, schema["enum"]))
    if "items" in schema:
        return f"array of {_type(schema['items'])}"
    return str(schema.get("$ref", schema.get("type", "any"))).rpartition("/")[2]


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"
