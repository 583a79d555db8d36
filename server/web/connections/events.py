"""An event as JSON."""

from typing import Any

import msgspec
import pybase64


def event_json(kind: str, **fields: Any) -> bytes:
    return object_json(type=kind, **fields)


def object_json(**fields: Any) -> bytes:
    return b"".join(json_parts(fields))


def json_parts(fields: dict[str, Any]) -> list[bytes]:
    """Fields that are `bytes` become base64, many times faster than msgspec would make it, in parts of their own."""
    audio = {name: value for name, value in fields.items() if isinstance(value, bytes)}
    if not audio:
        return [msgspec.json.encode(fields)]
    parts: list[bytes] = []
    before = msgspec.json.encode({name: fields[name] for name in fields if name not in audio})[:-1]
    for name, value in audio.items():
        parts += b'%b%b"%b":"' % (before, b"," * (before != b"{"), name.encode()), pybase64.b64encode(value)
        before = b'"'  # ends that string
    return [*parts, b'"}']
