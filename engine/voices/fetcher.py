"""Fetches the voices that front ends wish for, one at a time. Each ends up on the shelf, or `unavailable`."""

import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.models.piper import store
from evenvox.engine.models.piper.catalogue import Offer
from evenvox.engine.voices import fetching
from evenvox.engine.voices.errand import Errand
from evenvox.engine.voices.shelf import Shelf
from evenvox.engine.voices.stocking import fetched_files

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 10.0, 600.0


class _Failure(NamedTuple):
    cause: str
    pause_seconds: float
    retry_at: float


class Fetcher:
    def __init__(self, wishes: NDArray[np.int64], max_bytes: int) -> None:
        self.child: Errand | None = None
        self._wishes, self._max_bytes, self._name = wishes, max_bytes, ""
        self._arriving: set[str] = set()
        """Fetched, and not yet on the shelf."""
        self._failures: dict[str, _Failure] = {}

    def unavailable(self, now: float) -> list[str]:
        return [name for name, failure in self._failures.items() if now < failure.retry_at]

    def tend(self, shelf: Shelf, now: float) -> None:
        if self.child and self.child.has_answered:
            answer, self.child = self.child.last_words(bool), None
            if isinstance(answer, str):
                self._fail(self._name, answer, now)
            else:
                self._arriving.add(self._name)
        for index in self._wishes.nonzero()[0]:
            if not self.child:
                self._wishes[index], offer = 0, shelf.offers[index]
                if offer.key not in (*shelf.fetched, *self._arriving, *self.unavailable(now)):
                    self._start(offer, now)

    def check_arrivals(self, shelf: Shelf, now: float) -> None:
        """With a shelf that was made from the files as they are now."""
        while self._arriving:
            if (name := self._arriving.pop()) in shelf.fetched:
                self._failures.pop(name, None)
            else:
                self._fail(name, "its file was deleted, or cannot be served", now)

    def _start(self, offer: Offer, now: float) -> None:
        held_bytes = sum(stamp.size for stamp in fetched_files() if stamp.path.stem != offer.key)
        if held_bytes + offer.size_bytes > self._max_bytes:
            cause = f"the voices in {store.fetched_folder()} would pass {self._max_bytes / 1e9:g} GB"
            self._fail(offer.key, f"{cause}: delete some, or raise --fetch-limit", now, FIRST_PAUSE_SECONDS)
            return
        if offer.key not in self._failures:
            log.info("Fetching %s", offer.key)
        self.child, self._name = Errand(fetching.__name__, offer.key), offer.key

    def _fail(self, name: str, cause: str, now: float, longest_seconds: float = LONGEST_PAUSE_SECONDS) -> None:
        """So a client that keeps asking costs neither downloads nor lines in the log."""
        earlier = self._failures.get(name)
        if not earlier or earlier.cause != cause:
            log.error("Cannot fetch %s: %s", name, cause)
        seconds = min(2 * earlier.pause_seconds, longest_seconds) if earlier else FIRST_PAUSE_SECONDS
        self._failures[name] = _Failure(cause, seconds, now + seconds)
