"""The one owner of a server's shelf. It watches the files, and has children do all that is slow or may crash."""

import logging

from msgspec.structs import replace

from evenvox.engine.models import Stamp
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.processes.companion import Companion
from evenvox.engine.voices import stocking
from evenvox.engine.voices.errand import Errand
from evenvox.engine.voices.fetcher import Fetcher
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.engine.voices.quarantine import Quarantine
from evenvox.engine.voices.shelf import Shelf

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5  # a file is read once it has been the same at two looks
STOCKING_SECONDS = 300  # what it has converted by then stays in the cache


class Librarian:
    """Call `tend` several times a second."""

    def __init__(self, noticeboard: Noticeboard, max_fetched_bytes: int) -> None:
        self.shelf, self._noticeboard = noticeboard.read()[1], noticeboard
        self._fetcher, self._quarantine = Fetcher(noticeboard.wishes.map(), max_fetched_bytes), Quarantine()
        self._last_look, self._looked_at, self._folder_error = set(self.shelf.seen), 0.0, ""
        self._stocking: tuple[Errand, list[Stamp]] | None = None

    @property
    def children(self) -> list[Companion]:
        return [child for child in (self._stocking[0] if self._stocking else None, self._fetcher.child) if child]

    def tend(self, now: float) -> None:
        self._fetcher.tend(self.shelf, now)
        if self._stocking and now > self._looked_at + STOCKING_SECONDS:
            self._stocking[0].kill()
        if self._stocking and self._stocking[0].has_answered:
            self._end_stocking(*self._stocking)
        if not self._stocking and now >= self._looked_at + LOOK_SECONDS:
            self._looked_at = now
            files = self._quarantine.admitted(self._settled_files() + stocking.offered_files(self.shelf))
            if files != self.shelf.seen:
                self._stocking = Errand(stocking.__name__, replace(self.shelf, seen=files)), files
            else:
                self._fetcher.check_arrivals(self.shelf, now)
        if (unavailable := self._fetcher.unavailable(now)) != self.shelf.unavailable:
            self._post(replace(self.shelf, unavailable=unavailable))

    def _settled_files(self) -> list[Stamp]:
        """Those in `--voices`. One that is still being written counts as it was before."""
        try:
            stamps, self._folder_error = stocking.given_files(self.shelf), ""
        except OSError as error:  # as when a volume is away for a while
            if self._folder_error != (reason := f"Cannot read --voices, so its voices stay as they are: {error}"):
                log.warning("%s", reason)
                self._folder_error = reason
            return [stamp for stamp in self.shelf.seen if not stocking.is_fetched(stamp)]
        steady, self._last_look = self._last_look, set(stamps)
        earlier = {stamp.name: stamp for stamp in self.shelf.seen}
        return [known for stamp in stamps if (known := stamp if stamp in steady else earlier.get(stamp.name))]

    def _end_stocking(self, child: Errand, tried: list[Stamp]) -> None:
        self._stocking = None
        if isinstance(shelf := child.last_words(Shelf), str):
            if shelf.startswith("it ended") and set(tried) - set(self.shelf.seen):  # the next look tries fewer
                if culprit := self._quarantine.accuse(tried, self.shelf.seen):
                    files = printable(" and ".join(str(stamp.path) for stamp in culprit))
                    log.error("Leaving out %s until it changes. A process tried to read it, and %s", files, shelf)
                return
            log.error("The voices stay as they are, since the files could not be read: %s", shelf)
            shelf = replace(self.shelf, seen=tried)
        self._quarantine.acquit(tried)
        stocking.log_changes(self.shelf, shelf)
        self._post(replace(shelf, unavailable=self.shelf.unavailable))

    def _post(self, shelf: Shelf) -> None:
        self.shelf = replace(shelf, number=self.shelf.number + 1)
        self._noticeboard.post(self.shelf)
