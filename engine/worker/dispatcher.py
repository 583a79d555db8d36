"""The worker's side of its conversations with front ends, apart from the socket that carries them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from evenvox.engine.messages import Cancel, Capacities, Command, Event, Hello, Ready, Report, Segment
from evenvox.engine.stage import Model
from evenvox.engine.worker.batcher import Batcher
from evenvox.engine.worker.latecomers import Build, Key, Latecomers
from evenvox.engine.worker.recovery import failure_of

log = logging.getLogger(__name__)


class Dispatcher:
    """Gives commands to its batcher, and gathers what comes of them in `reports`, by front end."""

    def __init__(self, models: Mapping[str, Model], batching: bool, clock: Callable[[], float], build: Build) -> None:
        self.batcher, self.latecomers = Batcher(models, self._emit, batching, clock), Latecomers(build)
        self.reports: defaultdict[bytes, Report] = defaultdict(list)
        self._front_ends: set[bytes] = set()
        # A repeating stage samples from its own output, so one rounding can change all that follows.
        self._ready = Ready([name for name in models if any(stage.repeats for stage in models[name].stages)])

    def obey(self, front_end: bytes, command: Command) -> None:
        match command:
            case Segment() if command.model in self.batcher.models:
                self.batcher.submit((front_end, command.id), command)
            case Segment():
                self.latecomers.add((front_end, command.id), command)
            case Cancel():
                self._cancel((front_end, command.id))
            case Hello():
                self._front_ends.add(front_end)
                self._tell_capacities([front_end])
                self._emit((front_end, 0), self._ready)

    def forget(self, front_end: bytes) -> None:
        """It has gone."""
        self._front_ends.discard(front_end)
        for key in [key for key in (*self.batcher, *self.latecomers.waiting) if key[0] == front_end]:
            self._cancel(key)

    def welcome_latecomers(self) -> None:
        for name, model, segments in self.latecomers.take_built():
            if error := model.exception():
                log.error("A voice could not be loaded", exc_info=error)
                for key in segments:
                    self._emit(key, failure_of(error))
                continue
            self.batcher.add(name, model.result())
            self._tell_capacities(self._front_ends)
            for key, segment in segments.items():
                self.batcher.submit(key, segment)

    def tell_any_change_of_pace(self) -> None:
        if self.batcher.pace.update():
            self._tell_capacities(self._front_ends)

    def _cancel(self, key: Key) -> None:
        self.latecomers.waiting.pop(key, None)
        self.batcher.cancel(key)

    def _tell_capacities(self, front_ends: Iterable[bytes]) -> None:
        for front_end in front_ends:
            self._emit((front_end, 0), Capacities(self.batcher.pace.capacities))

    def _emit(self, key: Key, event: Event) -> None:
        front_end, segment_id = key
        self.reports[front_end].append((segment_id, event))
