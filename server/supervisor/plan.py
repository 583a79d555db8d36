"""What the processes of one server share: its settings, and the descriptors that they inherit."""

from collections.abc import Iterator, Sequence
from typing import Self

import msgspec

from evenvox.engine.frontend.board import board_shape
from evenvox.engine.processes.post import Post
from evenvox.engine.processes.rest import Rest
from evenvox.engine.processes.shared import Door, Table
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.engine.worker.recruit import Recruit
from evenvox.server.settings import Settings
from evenvox.server.supervisor.posts import new_post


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
    def create(cls, settings: Settings, front_ends: int, recruits: Sequence[Recruit] = ()) -> Self:
        """Its descriptors last as long as this process. `recruits` are the first workers, which have their own."""
        workers, json_logs = len(settings.workers), settings.json_logs
        others = range(len(recruits), workers)
        posts = [each.post for each in recruits if each.post] + [new_post("worker", n, json_logs) for n in others]
        doors = [each.door for each in recruits] + [Door.create() for _ in others]
        front_posts = [new_post("front-end", index, json_logs) for index in range(front_ends)]
        board = Table.create("board", board_shape(front_ends, settings.shelf.most_architectures, workers))
        noticeboard = Noticeboard.create(settings.shelf, front_ends)
        rest = Table.create("rest", Rest.shape(front_ends))
        return cls(settings, posts, doors, front_posts, board, noticeboard, rest)

    @property
    def posts(self) -> list[Post]:
        return self.workers + self.front_ends

    def front_end_descriptors(self) -> Iterator[int]:
        yield from (self.board.descriptor, self.rest.descriptor, *self.noticeboard.descriptors)
        yield from (door.handle for door in self.doors)
        for post in self.posts:
            yield from post.descriptors
