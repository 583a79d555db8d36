"""The sockets of one client in one process. Each carries one utterance at a time, so concurrent calls get one each."""

import os
import threading
from typing import Generic, Protocol, TypeVar

from websockets.protocol import State


class _Socket(Protocol):
    @property
    def state(self) -> State: ...


Socket = TypeVar("Socket", bound=_Socket)


class Pool(Generic[Socket]):
    def __init__(self) -> None:
        self._pid = os.getpid()
        # Re-entrant, because the garbage collector can finish an abandoned stream at any point.
        self._lock = threading.RLock()
        self._idle: list[Socket] = []
        self._busy: set[Socket] = set()

    def is_ours(self) -> bool:
        """A forked child has copies of its parent's sockets. Even to close one would end the parent's utterance."""
        return self._pid == os.getpid()

    def check_ours(self) -> None:
        if not self.is_ours():
            raise RuntimeError("A stream can be read only in the process and event loop that began it")

    def take_idle(self) -> Socket | None:
        with self._lock:
            while self._idle:
                socket = self._idle.pop()
                if socket.state is State.OPEN:
                    self._busy.add(socket)
                    return socket
        return None

    def add_busy(self, socket: Socket) -> Socket:
        with self._lock:
            self._busy.add(socket)
        return socket

    def release(self, socket: Socket, reusable: bool) -> bool:
        """Returns whether the socket was kept. If not, the caller closes it."""
        with self._lock:
            kept = reusable and socket in self._busy
            self._busy.discard(socket)
            if kept:
                self._idle.append(socket)
        return kept

    def take_all(self) -> list[Socket]:
        with self._lock:
            sockets = [*self._idle, *self._busy]
            self._idle.clear()
            self._busy.clear()
        return sockets
