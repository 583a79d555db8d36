import os
import socket
import tempfile

import pytest

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.shared import Door


def test_a_door_is_reached_by_its_handle_and_leaves_no_file(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("d")))
    door = Door.create()
    assert not list(folder.iterdir())
    with socket.socket(fileno=door.listener) as listener, socket.socket(socket.AF_UNIX) as caller:
        caller.connect(door.address.removeprefix("ipc://"))
        caller.sendall(b"Hi")
        with listener.accept()[0] as answerer:
            assert answerer.recv(2) == b"Hi"
    os.close(door.handle)


def test_a_temporary_folder_that_cannot_hold_a_socket_is_named_as_the_cause(tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with pytest.raises(SetupError, match="too long; set TMPDIR"):
        Door.create()
