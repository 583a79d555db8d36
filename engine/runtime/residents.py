"""The voices whose weights are on a worker's device. They come when they are asked for, and the least recent go."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any, Generic, TypeVar

from evenvox.engine import metrics

Voice = TypeVar("Voice")


class Resident(Generic[Voice]):
    """It stays on the device while any `with` block holds it, even if that takes more than the room there is."""

    def __init__(self, voice: Future[Voice], give_up: Callable[[], object], in_use: set["Resident[Any]"]) -> None:
        self.users, self._voice, self._give_up, self._in_use = 0, voice, give_up, in_use

    def __enter__(self) -> Future[Voice]:
        self.users += 1
        self._in_use.add(self)
        return self._voice

    def __exit__(self, *_: object) -> None:
        self.users -= 1
        if not self.users:
            self._in_use.remove(self)
            if self._voice.cancel() or (self._voice.done() and self._voice.exception()):
                self._give_up()


class Residents:
    """The worker's loop uses it. `background` does the loading, and may only `add`."""

    def __init__(self, background: Executor, has_room: Callable[[int], bool]) -> None:
        """`has_room` says whether one more fits beside that many."""
        self._background, self._has_room = background, has_room
        self._voices: dict[str, Resident[Any]] = {}
        """The least recently used first."""
        self.in_use: set[Resident[Any]] = set()

    @property
    def has_room(self) -> bool:
        return self._has_room(len(self._voices))

    def add(self, name: str, voice: object) -> None:
        loaded: Future[object] = Future()
        loaded.set_result(voice)
        self._voices[name] = Resident(loaded, partial(self.drop, name), self.in_use)

    def drop(self, name: str) -> None:
        """While no segment holds it."""
        self._voices.pop(name, None)

    def held(self, name: str, load: Callable[[str], Voice]) -> Resident[Voice]:
        """For a `with` statement."""
        if (resident := self._voices.pop(name, None)) is None:
            self._make_room()
            resident = Resident(self._background.submit(load, name), partial(self.drop, name), self.in_use)
            metrics.VOICE_LOADS.inc()
        self._voices[name] = resident
        return resident

    def _make_room(self) -> None:
        """The newcomer takes the memory that the other leaves, which torch keeps."""
        if not self.has_room and (unused := [name for name, each in list(self._voices.items()) if not each.users]):
            del self._voices[unused[0]]
