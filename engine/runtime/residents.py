"""The voices whose weights are on a worker's device. They come when they are asked for, and the least recent go."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar

from evenvox.engine import metrics

Voice = TypeVar("Voice")


class Residents:
    """The worker's loop uses it. `background` does the loading, and may only `add`."""

    def __init__(self, background: Executor, has_room: Callable[[int], bool]) -> None:
        """`has_room` says whether one more fits beside that many."""
        self._background, self._has_room = background, has_room
        self._voices: dict[str, Future[Any]] = {}
        """The least recently used first."""
        self._users: Counter[str] = Counter()

    @property
    def has_room(self) -> bool:
        return self._has_room(len(self._voices))

    def add(self, name: str, voice: object) -> None:
        loaded: Future[object] = Future()
        loaded.set_result(voice)
        self._voices[name] = loaded

    def drop(self, name: str) -> None:
        """While no segment holds it."""
        self._voices.pop(name, None)

    @contextmanager
    def held(self, name: str, load: Callable[[str], Voice]) -> Iterator[Future[Voice]]:
        """It stays on the device until the block ends, even if that takes more than the room there is."""
        if (voice := self._voices.pop(name, None)) is None:
            self._make_room()
            voice = self._background.submit(load, name)
            metrics.VOICE_LOADS.inc()
        self._voices[name] = voice
        self._users[name] += 1
        try:
            yield voice
        finally:
            self._users[name] -= 1
            if not self._users[name]:
                del self._users[name]
                if voice.cancel() or (voice.done() and voice.exception()):
                    del self._voices[name]

    def _make_room(self) -> None:
        """The newcomer takes the memory that the other leaves, which torch keeps."""
        if not self.has_room and (unused := [name for name in list(self._voices) if name not in self._users]):
            del self._voices[unused[0]]
