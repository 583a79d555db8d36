"""A front end on a thread of the caller's process, with a worker of its own in a child process."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import uvloop

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.models import Source
from evenvox.engine.processes.driver import may_have_gpu
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.worker.process import WorkerBriefing
from evenvox.engine.worker.recruit import Recruit

Result = TypeVar("Result")


class Bridge:
    """Any thread may use it. A fork has neither the thread nor the worker, so there it only raises."""

    def __init__(self, front_end: FrontEnd, worker: Recruit, sources: list[Source], tuning: Tuning) -> None:
        """Returns once the worker can speak. The device of `tuning` may be `auto`."""
        self._front_end, self._pid = front_end, os.getpid()
        self._stop = threading.Event()
        self._admitting = threading.Lock()
        self._failure = ""

        self._door, self._worker = worker.door, worker.process
        self._worker.tell(WorkerBriefing(sources, tuning, self._door))
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="evenvox-front-end", daemon=True)
        self._thread.start()
        self.call(self._connect())
        needs_phonemes = any(card.takes_phonemes for card in front_end.catalog.cards.values())
        if needs_phonemes and tuning.warm_up and tuning.device != "cpu" and may_have_gpu():
            self.soon(front_end.scribes.start)  # a GPU would say half a book while they started
        self._watcher = threading.Thread(target=self._watch_worker, name="evenvox-worker", daemon=True)
        self._watcher.start()
        try:
            self.call(front_end.pool.ready.wait())
        except BaseException:
            self.close()
            if self._failure:
                raise SetupError(self._failure) from None
            raise

    def close(self) -> None:
        if not self._is_forked:
            self._stop.set()
            self._worker.hang_up()
            self._watcher.join()
            self._thread.join()

    def check_process(self) -> None:
        if self._is_forked:
            raise SpeechError("internal", "a Synthesizer cannot be used after a fork: make a new one in this process")

    def call(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run it on the front end's thread. The lock puts it ahead of the shutdown, so it always gets an answer."""
        try:
            self.check_process()  # first, since a fork may have found the lock taken
            with self._admitting:
                if self._stop.is_set():
                    raise self._closed_error()
                future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        except SpeechError:
            coroutine.close()
            raise
        try:
            return future.result()
        except CancelledError:
            raise self._closed_error() from None

    def soon(self, callback: Callable[[], None]) -> None:
        """Takes no lock and does not wait, since the garbage collector may end an abandoned stream on any thread."""
        if not self._is_forked:
            with suppress(RuntimeError):  # the loop is closed, and with it every utterance
                self._loop.call_soon_threadsafe(callback)

    @property
    def _is_forked(self) -> bool:
        return os.getpid() != self._pid

    async def _connect(self) -> None:
        self._front_end.connect([self._door.address], refusing=False)  # callers wait

    def _closed_error(self) -> SpeechError:
        cause = f", having lost its worker: {self._failure}" if self._failure else ""
        return SpeechError("internal", f"the Synthesizer is closed{cause}")

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # on the way out, cancels the calls still waiting
            self._loop.run_forever()
        os.close(self._door.handle)

    def _watch_worker(self) -> None:
        cause = self._worker.last_words()
        with self._admitting:
            self._failure = "" if self._stop.is_set() else cause
            self._stop.set()
            self._loop.call_soon_threadsafe(self._stop_front_end)

    def _stop_front_end(self) -> None:
        self._front_end.pool.fail_utterances(self._closed_error())
        self._front_end.close()
        self._loop.stop()
