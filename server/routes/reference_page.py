"""An OpenAPI document as a page that loads nothing else."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import quote, urlencode

from evenvox.engine.errors import some_of

Node = dict[str, Any]

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evenvox API reference</title>
<style>
  :root { color-scheme: light dark; --accent: #0b7a6b; --muted: #616b67; font: 15px/1.5 Inter, system-ui, sans-serif }
  @media (prefers-color-scheme: dark) { :root { --accent: #4fd1b8; --muted: #97a39f } }
  body { max-width: 60rem; margin: auto; padding: 1rem; overflow-wrap: break-word }
  a { color: var(--accent) }
  nav { columns: 20rem }
  nav a { display: block; padding: .15rem 0; text-decoration: none }
  h2 { margin-top: 3rem; padding-top: 1rem; border-top: 2px solid #8884; font-size: 1.2rem }
  pre { padding: .8rem; border-radius: .6rem; background: #8881; white-space: pre-wrap }
  table { width: 100%; margin: 1rem 0; border-collapse: collapse }
  tr { border-bottom: 1px solid #8883 }
  th, td { padding: .35rem 1.2rem .35rem 0; text-align: left; vertical-align: baseline }
  th, td::before { color: var(--muted); font-size: .85rem; font-weight: 500 }
  nav, pre, code, td:first-child { font-family: ui-monospace, "DejaVu Sans Mono", monospace; font-size: .87rem }
  td:first-child { font-weight: 600 }
  @media (max-width: 44rem) {
    table, tbody, tr, td { display: block }
    tr { padding: .5rem 0 }
    td { padding: 0 }
    th:not(:first-child), td:empty { display: none }
    td[data-name]::before { content: attr(data-name) ": " }
  }
</style>
<h1>Evenvox API reference</h1>
<p>This server's routes, from <a href="openapi.json">openapi.json</a>. To hear it, open the <a href="./">playground</a>.
If it has an API key, send that as <code>Authorization: Bearer KEY</code>; the examples read it from
<code>EVENVOX_API_KEY</code>.</p>
"""
OWN_OPTIONS = "Options of particular models"
SAMPLE_TEXT = "Hello there."


def page(document: Node, sockets: Mapping[str, str], url: str, voice: str) -> str:
    """`sockets` describes each WebSocket's path. The examples go to `url`, with `voice` where they need one."""
    samples = dict.fromkeys(("input", "text", "transcript"), SAMPLE_TEXT) | {"voice": voice, "voice_id": voice}
    sections: dict[str, Iterable[str]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            example = _example(method, url + path, operation, samples | {"sample_rate": 24_000})
            sections[f"{method.upper()} {path}"] = _operation(operation, example, document)
    sections[OWN_OPTIONS] = _own_options(document["x-options"]["own"])
    sections["WebSockets"] = [
        "<p>OpenAPI cannot describe their frames; the manual does.</p>",
        _table(("Path", "Protocol"), sockets.items()),
    ]
    sections["Schemas"] = [
        f"<h3>{escape(name)}</h3>{_fields('Field', schema)}"
        for name, schema in document["components"]["schemas"].items()
    ]
    contents = "".join(map(_link, sections))
    body = (f'<h2 id="{_anchor(title)}">{escape(title)}</h2>\n{"".join(parts)}' for title, parts in sections.items())
    return "\n".join((HEAD, f"<nav>{contents}</nav>", *body))


def _operation(operation: Node, example: str | None, document: Node) -> Iterator[str]:
    yield from (f"<p>{_prose(paragraph)}</p>" for paragraph in operation.get("description", "").split("\n\n"))
    if example:
        yield f"<pre>{escape(example)}</pre>"
    if operation.get("parameters"):
        yield _fields("Parameter", _parameters(operation))
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        schema = document["components"]["schemas"].get(_type(body["schema"]), body["schema"])
        yield _fields("JSON field" if media_type == "application/json" else f"Field of {media_type}", schema)
        if any("x-own" in field for field in schema.get("properties", {}).values()):
            yield f"<p>Every model takes those. Some take more: see {_link(OWN_OPTIONS)}.</p>"
    yield _table(("Status", "Meaning", "Body"), map(_response, operation["responses"].items()))
    for reply in operation["responses"].get("200", {}).get("content", {}).values():
        if events := reply.get("x-events"):
            yield "<h3>Server-sent events</h3><p>Each event's <code>data</code> is JSON with a <code>type</code>.</p>"
            yield _table(("Type", "Fields"), events.items())


def _own_options(groups: Sequence[Node]) -> Iterator[str]:
    yield "<p>A model refuses another's by name.</p>" if groups else "<p>No model of this server has any.</p>"
    for group in groups:
        yield f"<h3>For {escape(some_of(group['models']))}</h3>{_fields('Option', group)}"


def _parameters(operation: Node, place: str | None = None) -> Node:
    """As the schema of an object."""
    found = [each for each in operation.get("parameters", ()) if place in (None, each["in"])]
    return {
        "properties": {each["name"]: each | each.get("schema", {}) | {"required": ()} for each in found},
        "required": [each["name"] for each in found if each.get("required")],
    }


def _example(method: str, url: str, operation: Node, samples: Node) -> str | None:
    """The least request in curl, unless a required field has no sample."""

    def least(schema: Node) -> Node:
        fields = {name: schema["properties"][name] for name in schema.get("required", ())}
        return {name: least(field) if "properties" in field else samples[name] for name, field in fields.items()}

    if method not in ("get", "post"):
        return None
    try:
        url = re.sub(r"\{(\w+)\}", lambda found: quote(samples[found[1]], safe=""), url)
        query = urlencode(least(_parameters(operation, "query")))
        body = least(operation["requestBody"]["content"]["application/json"]["schema"]) if method == "post" else None
    except KeyError:
        return None
    lines = [f"curl {shlex.quote(f'{url}?{query}' if query else url)}", '-H "Authorization: Bearer $EVENVOX_API_KEY"']
    if body is not None:
        lines += ["-H 'Content-Type: application/json'", f"-d {shlex.quote(json.dumps(body))}"]
    if any(name.startswith("audio/") for name in operation["responses"].get("200", {}).get("content", ())):
        lines.append("-o speech")
    return " \\\n  ".join(lines)


def _fields(heading: str, schema: Node) -> str:
    return _table((heading, "Type", "Default", "Allowed"), _rows(schema))


def _rows(schema: Node, prefix: str = "") -> Iterator[tuple[str, ...]]:
    """The required fields first, and each object followed by its own."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    for name in dict.fromkeys([*required, *fields]):
        if "x-own" not in (field := fields[name]):
            default = "" if field.get("default") is None else json.dumps(field["default"])
            yield prefix + name, _type(field), "required" if name in required else default, field.get("description", "")
            yield from _rows(field, f"{prefix}{name}.")


def _response(item: tuple[str, Node]) -> tuple[str, ...]:
    status, response = item
    contents = response.get("content", {}).items()
    bodies = (_type(body.get("schema", {})) if name == "application/json" else name for name, body in contents)
    return status, response["description"], ", ".join(bodies)


def _type(schema: Node) -> str:
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return " | ".join(map(str, schema["enum"]))
    if "items" in schema:
        return f"array of {_type(schema['items'])}"
    return str(schema.get("$ref", schema.get("type", "any"))).rpartition("/")[2]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells carry their headings, for a screen too narrow for columns."""

    def line(first: str, *others: str) -> str:
        named = zip(headings[1:], others, strict=True)
        cells = "".join(f'<td data-name="{name}">{_prose(cell)}</td>' for name, cell in named)
        return f"<tr><td>{escape(first)}</td>{cells}</tr>"

    top = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    return f"<table><tr>{top}</tr>{''.join(line(*row) for row in rows)}</table>"


def _prose(text: str) -> str:
    return re.sub("`(.+?)`", r"<code>\1</code>", escape(text))


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def _link(title: str) -> str:
    return f'<a href="#{_anchor(title)}">{escape(title)}</a>'
