"""Sends a worker's reports, so that their long audio costs the loop's thread neither a copy nor the interpreter.

pyzmq learns that it may free each uncopied frame on a Python thread, which would take the interpreter from the loop
thousands of times a second. So audio is only lent to libzmq. Now and then an empty report follows it and keeps it
alive: messages leave in order, and once pyzmq frees that one, libzmq has done with all before it.
"""

import ctypes
import inspect
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import zmq
import zmq.backend

from evenvox.engine.messages import Report, frames_of

LOAN_SECONDS = 0.02  # lent audio holds its batch's pinned memory
SNDMORE = int(zmq.SNDMORE)  # pyzmq's enumerations are slow to combine

# pyzmq does not wrap it, and a build with a static libzmq hides it.
if _send_const := getattr(ctypes.PyDLL(inspect.getfile(zmq.backend.Socket)), "zmq_send_const", None):
    _send_const.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class _EmptyReport(bytes):
    lent: list[bytes]


class Outbox:
    def __init__(self, socket: zmq.Socket[bytes], on_gone: Callable[[bytes], None]) -> None:
        """`socket` is a router with no high-water mark, which raises for a front end that has gone."""
        self._socket, self._on_gone = socket, on_gone
        self._lent: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._recall_at = 0.0

    def send(self, front_end: bytes, report: Report) -> None:
        if not self._address(front_end):
            return
        listed, *attached = frames_of(report)
        self._socket.send(listed, SNDMORE * bool(attached))
        for count, pcm in enumerate(attached, 1):
            self._lend(front_end, pcm, SNDMORE * (count < len(attached)))

    def recall_loans(self, now: float) -> None:
        """Call at every turn."""
        if now < self._recall_at:
            return
        self._recall_at = now + LOAN_SECONDS
        while self._lent:
            keeper = _EmptyReport(*frames_of([]))
            front_end, keeper.lent = self._lent.popitem()
            if self._address(front_end):
                self._socket.send(zmq.Frame(keeper, copy=False), copy=False)

    def _address(self, front_end: bytes) -> bool:
        """Begins a message, unless the front end has gone."""
        try:
            self._socket.send(front_end, SNDMORE)
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
            self._on_gone(front_end)
            return False
        return True

    def _lend(self, front_end: bytes, pcm: bytes, flags: int) -> None:
        address = np.frombuffer(pcm, np.uint8).ctypes.data
        if _send_const and _send_const(self._socket.underlying, address, len(pcm), flags) >= 0:
            self._lent[front_end].append(pcm)
        else:  # pyzmq tries again after a signal, and raises any other error
            self._socket.send(pcm, flags, copy=False)
