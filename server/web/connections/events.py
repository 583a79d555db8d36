"""An event as JSON."""

from typing import Any

import msgspec
import pybase64


def event_json(kind: str, **fields: Any) -> bytes:
    return object_json(type=kind, **fields)


def object_json(**fields: Any) -> bytes:
    """Fields that are `bytes` become base64, many times faster than msgspec would make it."""
    for name, value in fields.items():
        if isinstance(value, bytes):
            fields[name] = msgspec.Raw(b'"%b"' % pybase64.b64encode(value))
    return msgspec.json.encode(fields)
