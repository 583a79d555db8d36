"""Messages on their way from fields to the wire."""

import base64
import json

import pytest
from websockets.frames import Frame, Opcode

from evenvox.server.web.connections.events import object_json
from evenvox.server.web.uvicorn_frames import _WHOLE_BINARY, _WHOLE_TEXT, _header


@pytest.mark.parametrize("size", [0, 125, 126, 2**16 - 1, 2**16])
@pytest.mark.parametrize(("kind", "opcode"), [(_WHOLE_TEXT, Opcode.TEXT), (_WHOLE_BINARY, Opcode.BINARY)])
def test_a_frame_is_what_websockets_would_write(kind, opcode, size):
    assert _header(kind, size) + bytes(size) == Frame(opcode, bytes(size)).serialize(mask=False)


@pytest.mark.parametrize("fields", [{}, {"a": "é"}, {"a": b""}, {"a": b"\xff", "b": None, "c": b"12", "d": {}}])
def test_bytes_become_base64_wherever_they_stand(fields):
    expected = {name: base64.b64encode(each).decode() if type(each) is bytes else each for name, each in fields.items()}
    assert json.loads(object_json(**fields)) == expected
