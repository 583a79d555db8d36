"""`--unload-after`: ends the workers once they have been idle that long, and starts them for the next sentence."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.frontend.board import rows_on
from evenvox.engine.processes.rest import Rest

log = logging.getLogger(__name__)


class Sleeper(Protocol):
    is_excused: bool
    """From being unloaded until it next ends in a fault."""

    @property
    def is_ready(self) -> bool: ...

    def paused(self) -> AbstractContextManager[None]: ...

    def unload(self) -> None: ...

    def wake(self) -> None: ...


class Unloader:
    """Call `tend` several times a second."""

    def __init__(self, seconds: float, workers: Sequence[Sleeper], rest: Rest, board: NDArray[np.int64]) -> None:
        self._seconds, self._workers, self._rest, self._rows = seconds, workers, rest, rows_on(board)
        self._asked, self._used_at, self._are_asleep = 0, 0.0, False

    def tend(self, now: float) -> None:
        rest, workers = self._rest, self._workers
        if self._are_asleep:
            if rest.held.any():
                log.info("Loading the models for a request")
                self._are_asleep = False
                for worker in workers:
                    worker.wake()
        elif rest.unloaded[0]:
            are_back = rest.greeted.all() and any(worker.is_ready for worker in workers)
            rest.unloaded[0] = not are_back and any(worker.is_excused for worker in workers)
            self._used_at = now
        elif self._have_been_used() or not (rest.greeted.all() and all(worker.is_ready for worker in workers)):
            self._used_at = now
        elif now - self._used_at >= self._seconds:
            self._unload(now)

    def _have_been_used(self) -> bool:
        """The board also has the listeners who are between sentences."""
        before, self._asked = self._asked, int(self._rest.asked.sum())
        return self._asked != before or bool(self._rest.held.any() or self._rows.any())

    def _unload(self, now: float) -> None:
        """The last look is taken while they stand still, so none has begun a sentence that it could not resume."""
        with ExitStack() as pauses:
            for worker in self._workers:
                pauses.enter_context(worker.paused())
            if self._have_been_used():
                self._used_at = now
                return
            self._rest.unloaded[0] = self._are_asleep = True
            for worker in self._workers:
                worker.unload()
        self._rest.greeted[:] = 0
        log.info("Unloaded the models after %g s without speech", self._seconds)
