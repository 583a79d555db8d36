"""The one way to start a child process. Parent and child talk over a socket, whose closing tells the child to end."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakSet

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.environment import child_environment

Briefing = TypeVar("Briefing")


class Companion:
    """Runs `module` in a process group of its own, which Ctrl-C does not reach, and which holds whatever it starts.

    It has its socket, `descriptors` under the numbers that they have here, and our standard error unless `quiet`.
    Unless it is given an `environment`, it has ours, tuned. A fork of this process finds the socket closed.
    """

    def __init__(
        self,
        module: str,
        *arguments: str,
        descriptors: Sequence[int] = (),
        environment: Mapping[str, str] | None = None,
        quiet: bool = False,
    ) -> None:
        self.socket, theirs = socket.socketpair()
        self.socket.setblocking(True)  # whatever the program has given `socket.setdefaulttimeout`
        with theirs:
            theirs.setblocking(True)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                pass_fds=descriptors,
                env=child_environment() if environment is None else environment,
                process_group=0,
            )
        self.pid = self._process.pid
        _companions.add(self)

    def tell(self, message: object) -> None:
        with suppress(ConnectionError):  # its end is noticed by whoever watches it
            self.socket.sendall(as_line(message))

    def send_signal(self, number: signal.Signals) -> None:
        """To it alone."""
        if self._process.returncode is None:  # not through `Popen`, which would reap it and leave its group alive
            os.kill(self.pid, number)

    def hang_up(self) -> None:
        """Tells it to end, and wakes any thread that waits for its `last_words`."""
        with suppress(OSError):  # the socket is closed already
            self.socket.shutdown(socket.SHUT_RDWR)

    def has_ended(self) -> bool:
        """If so, what it had started is killed."""
        if self._process.returncode is None and self._process.poll() is not None:
            kill_group(self.pid)
            self.hang_up()
        return self._process.returncode is not None

    def kill(self, wait_seconds: float | None = None) -> int:
        """Returns its exit status, or raises `subprocess.TimeoutExpired`."""
        if self._process.returncode is None:  # otherwise its id may be another's by now
            kill_group(self.pid)
        return self._process.wait(wait_seconds)

    def last_words(self, kind: Any = str) -> Any:
        """Waits for the job of `run_briefed` to end, and reaps it. Returns its result, or a `str` on why not."""
        line = b""
        with self.socket, suppress(ConnectionError), self.socket.makefile("rb") as lines:
            line = lines.readline()
        status = self.kill()
        if line.endswith(b"\n"):
            return msgspec.json.decode(line, type=kind | str)
        return f"it ended with signal {-status}" if status < 0 else f"it ended with status {status}"

    def _disown(self) -> None:
        """In a fork, which must neither keep the child alive, nor speak to it, nor kill it."""
        self._process.returncode = 0
        if (descriptor := self.socket.detach()) >= 0:  # `close` would wait for a reader that the fork left behind
            os.close(descriptor)


_companions: WeakSet[Companion] = WeakSet()


def _disown_all() -> None:
    for companion in _companions:
        companion._disown()


os.register_at_fork(after_in_child=_disown_all)


def kill_group(group: int) -> None:
    """Unlike a request to exit, this also ends a process that is suspended or stuck, and those that it started."""
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def as_line(message: object) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def socket_to_parent() -> socket.socket:
    """In the child. Takes it off standard input, where a process that this one starts would hold it open."""
    parent = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return parent


def run_briefed(
    kind: type[Briefing], job: Callable[[Briefing], object], first: Callable[[], object] = lambda: None
) -> None:
    """The `main` of a child that is told one thing. It tells its result or why it failed, and ends with its parent.

    It does `first` without waiting to be told, and without keeping its parent waiting to tell.
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # what a hang-up means is for the parent to say
    parent = socket_to_parent()
    told: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(parent, told), daemon=True).start()
    try:
        first()
        if (result := job(msgspec.json.decode(told.get(), type=kind))) is not None:
            parent.sendall(as_line(result))
    except Exception as error:
        cause = str(error)
        if not isinstance(error, SetupError | OSError):
            logging.getLogger("evenvox").exception("%s failed", "-".join(sys.argv[1:]) or "A child process")
            cause = f"{type(error).__name__}: {error}"
        parent.sendall(as_line(cause.partition("\n")[0].encode(errors="replace").decode()))
        os._exit(1)  # an orderly exit would wait for the device, which may be what failed


def _listen(parent: socket.socket, told: SimpleQueue[bytes]) -> None:
    with suppress(ConnectionError):
        if (line := parent.makefile("rb").readline()).endswith(b"\n"):  # or the parent died as it started us
            told.put(line)
            parent.recv(1)
    kill_group(0)
