"""The threads that run codecs beside the event loop. FFmpeg releases the GIL, so each can fill a core."""

import itertools
import math
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import PriorityQueue
from typing import Any, TypeVar

from evenvox.clients.files.writer import MAX_THREADS
from evenvox.engine.processes.environment import usable_cores

Result = TypeVar("Result")

FIRST_AUDIO = -math.inf
"""A deadline."""
FILE_THREADS = min(usable_cores(), MAX_THREADS)


class CodecThreads:
    """The earliest deadline goes first. First audio has a thread of its own, so it never waits for a long slice."""

    def __init__(self) -> None:
        self._waiting: PriorityQueue[tuple[float, int, Future[Any], Callable[[], Any]]] = PriorityQueue()
        self._newcomers: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._order = itertools.count()
        self._first = ThreadPoolExecutor(1, "encode-first")
        self.share_cores(1)

    def share_cores(self, processes: int) -> None:
        """Take one process's part of the machine. More threads than cores would delay the workers."""
        threads = min(math.ceil(usable_cores() / processes), MAX_THREADS)
        self._later = ThreadPoolExecutor(threads, "encode-later")

    def submit(self, deadline: float, work: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        if deadline == FIRST_AUDIO:
            self._newcomers.append((future, work))
            self._first.submit(self._serve_newcomer)
            if len(self._newcomers) > 1:  # a burst is for every core
                self._later.submit(self._serve_newcomer)
        else:
            self._waiting.put((deadline, next(self._order), future, work))
            self._later.submit(self._serve_most_urgent)
        return future

    def _serve_newcomer(self) -> None:
        with suppress(IndexError):  # another thread has served them all
            _run(*self._newcomers.popleft())

    def _serve_most_urgent(self) -> None:
        _run(*self._waiting.get()[2:])


def _run(future: Future[Result], work: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


def file_threads(name: str) -> ThreadPoolExecutor:
    """For whole files, which may take any core that listeners and workers leave. Niceness belongs to a thread."""
    return ThreadPoolExecutor(FILE_THREADS, name, os.nice, (10,))


CODEC_THREADS = CodecThreads()
