"""Architectures that the worker did not start with. Each is built beside the loop, while its first segments wait."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future

from evenvox.engine.messages import Segment
from evenvox.engine.stage import Model

Build = Callable[[Segment], Future[Model]]
Key = tuple[bytes, int]
"""A front end, and its segment's id."""


class Latecomers:
    def __init__(self, build: Build) -> None:
        self.waiting: dict[Key, Segment] = {}
        self.building: dict[str, Future[Model]] = {}
        self._build = build

    def add(self, key: Key, segment: Segment) -> None:
        self.waiting[key] = segment
        if segment.model not in self.building:
            self.building[segment.model] = self._build(segment)

    def take_built(self) -> Iterator[tuple[str, Future[Model], dict[Key, Segment]]]:
        """Each architecture that is ready or has failed, with its segments."""
        for name in [name for name, model in self.building.items() if model.done()]:
            keys = [key for key, segment in self.waiting.items() if segment.model == name]
            yield name, self.building.pop(name), {key: self.waiting.pop(key) for key in keys}
