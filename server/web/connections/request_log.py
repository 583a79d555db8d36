"""A line for each request, written in batches and only while whoever reads the log keeps up."""

import asyncio
import fcntl
import os
import select
import stat
import sys
import termios
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from evenvox.server.logs import format_line

STDERR = 2
FLUSH_SECONDS = 0.02
MAX_WAITING_LINES = 10_000
# Half of a pipe. If these lines filled it, the next warning from any process would block that process.
MAX_UNREAD_BYTES = 32 * 2**10


class RequestLog:
    """It bypasses `logging`, whose handlers block the event loop when a pipe is full."""

    def __init__(self, as_json: bool, descriptor: int = STDERR) -> None:
        self._as_json, self._descriptor = as_json, descriptor
        self._waiting: deque[bytes] = deque()
        self._dropped = 0
        self._timer: asyncio.TimerHandle | None = None

    def write(self, fields: Mapping[str, object]) -> None:
        if len(self._waiting) >= MAX_WAITING_LINES:
            self._dropped += 1
        else:
            self._add("INFO", "request", fields)
        self._flush_soon()

    def flush(self) -> None:
        """Write as much as there is room for."""
        self._timer = None
        with suppress(OSError):  # a full disk or a closed pipe must not fail requests
            while self._waiting and self._has_room():
                os.write(self._descriptor, self._next_batch())
                if self._dropped:
                    self._add("WARNING", "Request lines were dropped: the log was not read", {"lines": self._dropped})
                    self._dropped = 0
        if self._waiting:
            self._flush_soon()

    def _add(self, level: str, message: str, fields: Mapping[str, object]) -> None:
        self._waiting.append(f"{format_line(self._as_json, time.time(), level, message, fields)}\n".encode())

    def _flush_soon(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)

    def _next_batch(self) -> bytes:
        """Small enough to be written whole, so that the lines of several front ends never mix."""
        batch = self._waiting.popleft()
        while self._waiting and len(batch) + len(self._waiting[0]) <= select.PIPE_BUF:
            batch += self._waiting.popleft()
        return batch

    def _has_room(self) -> bool:
        if stat.S_ISFIFO(os.fstat(self._descriptor).st_mode):
            unread = fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
            return int.from_bytes(unread, sys.byteorder) < MAX_UNREAD_BYTES
        return bool(select.select((), (self._descriptor,), (), 0)[1])
