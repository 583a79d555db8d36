"""A process that works for this one. They talk in lines of JSON over a socket, whose closing tells it to end."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec


class Companion:
    """Runs `module` in a session of its own, which Ctrl-C does not reach, and which holds whatever it starts."""

    def __init__(self, module: str) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", module]
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )

    def kill(self) -> int:
        """Returns its exit status."""
        if self._process.returncode is None:  # otherwise its id may be another's by now
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        return self._process.wait()


def socket_to_parent() -> socket.socket:
    """Takes it off standard input, where a process that this one starts would hold it open."""
    parent = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return parent


def as_line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"
