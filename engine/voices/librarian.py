"""The one owner of a server's shelf. It watches the files, and has children do all that is slow or may crash."""

import logging
import select
from typing import Any

from msgspec.structs import replace

from evenvox.engine.models import Stamp
from evenvox.engine.models.piper import store
from evenvox.engine.models.piper.catalogue import Offer
from evenvox.engine.processes.companion import Companion
from evenvox.engine.voices import fetching, stocking
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.engine.voices.shelf import Shelf

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5  # a file is read once it has been the same at two looks


class Librarian:
    """Call `tend` several times a second."""

    def __init__(self, noticeboard: Noticeboard, max_fetched_bytes: int) -> None:
        self.shelf = noticeboard.read()[1]
        self._noticeboard, self._max_fetched_bytes = noticeboard, max_fetched_bytes
        self._wishes = noticeboard.wishes.map()
        self._granted = self._wishes.copy()
        self._last_look, self._look_at, self._folder_error = set(self.shelf.seen), 0.0, ""
        self._stocking: tuple[Companion, list[Stamp]] | None = None
        self._fetching: tuple[Companion, int] | None = None

    @property
    def children(self) -> list[Companion]:
        return [errand[0] for errand in (self._stocking, self._fetching) if errand]

    def tend(self, now: float) -> None:
        if self._stocking and _has_answered(self._stocking[0]):
            self._end_stocking(*self._stocking)
        if self._fetching and _has_answered(self._fetching[0]):
            self._end_fetch(self._fetching[1], self._fetching[0].last_words(bool))
        if not self._stocking and now >= self._look_at:
            self._look_at = now + LOOK_SECONDS
            if (settled := self._settled_files()) != self.shelf.seen:
                self._stocking = _started(stocking.__name__, replace(self.shelf, seen=settled)), settled
        if not self._fetching and len(wished := (self._wishes != self._granted).nonzero()[0]):
            self._start_fetch(int(wished[0]))

    def _settled_files(self) -> list[Stamp]:
        """A file that is still being written counts as it was before."""
        try:
            stamps, self._folder_error = stocking.look(self.shelf), ""
        except OSError as error:  # as when a volume is away for a while
            if self._folder_error != (reason := f"Cannot read --voices, so its voices stay as they are: {error}"):
                log.warning("%s", reason)
                self._folder_error = reason
            return self.shelf.seen
        steady, self._last_look = self._last_look, set(stamps)
        earlier = {stamp.name: stamp for stamp in self.shelf.seen}
        return [known for stamp in stamps if (known := stamp if stamp in steady else earlier.get(stamp.name))]

    def _end_stocking(self, child: Companion, seen: list[Stamp]) -> None:
        self._stocking = None
        if isinstance(shelf := child.last_words(Shelf), str):
            log.error("The voices stay as they are, since the files could not be read: %s", shelf)
            shelf = replace(self.shelf, seen=seen)
        stocking.log_changes(self.shelf, shelf)
        self._post(replace(shelf, failures=self.shelf.failures))

    def _start_fetch(self, index: int) -> None:
        offer = self.shelf.offers[index]
        if obstacle := self._obstacle(offer):
            self._end_fetch(index, obstacle)
        else:
            log.info("Fetching %s", offer.key)
            self._fetching = _started(fetching.__name__, offer.key), index

    def _obstacle(self, offer: Offer) -> str | None:
        folder = store.fetched_folder()
        others = (path for path in folder.glob(f"*{store.CONVERTED}") if path.stem != offer.key)
        if sum(path.stat().st_size for path in others) + offer.size_bytes > self._max_fetched_bytes:
            limit = f"{self._max_fetched_bytes / 1e9:g} GB"
            return f"the voices in {folder} would pass {limit}: delete some, or raise --fetch-limit"
        return None

    def _end_fetch(self, index: int, answer: bool | str) -> None:
        """It answers all who have asked by now. After a success, the next looks find the file."""
        name, self._fetching = self.shelf.offers[index].key, None
        self._granted[index] = wishes = int(self._wishes[index])
        if isinstance(answer, str):
            log.error("Cannot fetch %s: %s", name, answer)
            self._post(replace(self.shelf, failures=self.shelf.failures | {name: wishes}))

    def _post(self, shelf: Shelf) -> None:
        self.shelf = replace(shelf, number=self.shelf.number + 1)
        self._noticeboard.post(self.shelf)


def _started(module: str, briefing: Any) -> Companion:
    child = Companion(module)
    child.tell(briefing)
    return child


def _has_answered(child: Companion) -> bool:
    poll = select.poll()
    poll.register(child.socket, select.POLLIN)
    return bool(poll.poll(0))
