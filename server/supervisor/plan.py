"""What the processes of one server share: its settings, and the descriptors that they inherit."""

import os
from collections.abc import Iterator
from typing import Self

import msgspec

from evenvox.engine.frontend.board import board_shape
from evenvox.engine.processes.post import Post, Role
from evenvox.engine.processes.rest import Rest
from evenvox.engine.processes.shared import Door, Table
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.server.logs import configure_logging
from evenvox.server.settings import Settings


class Plan(msgspec.Struct, frozen=True):
    settings: Settings
    workers: list[Post]
    doors: list[Door]
    """Those of the workers."""
    front_ends: list[Post]
    board: Table
    """What each front end has asked of the workers."""
    noticeboard: Noticeboard
    rest: Table
    """The cells of a `Rest`."""

    @classmethod
    def create(cls, settings: Settings, front_ends: int) -> Self:
        """Its descriptors last as long as this process."""

        def posts(role: Role, count: int) -> list[Post]:
            logs = f"{configure_logging.__module__}:{configure_logging.__name__}", settings.json_logs
            return [
                Post(role, index, Table.create("beats", (1,)), os.memfd_create("tally"), *logs)
                for index in range(count)
            ]

        workers = len(settings.workers)
        doors = [Door.create() for _ in range(workers)]
        board = Table.create("board", board_shape(front_ends, settings.shelf.most_architectures, workers))
        noticeboard = Noticeboard.create(settings.shelf, front_ends)
        rest = Table.create("rest", Rest.shape(front_ends))
        return cls(settings, posts("worker", workers), doors, posts("front-end", front_ends), board, noticeboard, rest)

    @property
    def posts(self) -> list[Post]:
        return self.workers + self.front_ends

    def front_end_descriptors(self) -> Iterator[int]:
        yield from (self.board.descriptor, self.rest.descriptor, *self.noticeboard.descriptors)
        yield from (door.handle for door in self.doors)
        for post in self.posts:
            yield from post.descriptors
