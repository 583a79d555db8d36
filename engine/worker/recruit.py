"""A worker that is started before anything is known of its job, since importing torch takes longest of all.

This module imports little, so that the parent's own imports can overlap the child's.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import Companion
from evenvox.engine.processes.shared import Door

if TYPE_CHECKING:
    from evenvox.engine.processes.post import Post


def start_worker(door: Door, post: "Post | None" = None) -> Companion:
    """It imports torch, and then waits for a `WorkerBriefing`."""
    descriptors = door.listener, *(post.descriptors if post else ())
    return Companion(f"{__package__}.process", "worker", str(post.index if post else 0), descriptors=descriptors)


class Recruit:
    """A server's has a `post`, and a `Synthesizer`'s none."""

    def __init__(self, post: "Post | None" = None) -> None:
        self.door, self.post = Door.create(), post
        self.process = start_worker(self.door, post)
        if not post:
            os.close(self.door.listener)  # there will be no second worker

    def dismiss(self) -> None:
        self.process.kill()
        self.process.socket.close()
        os.close(self.door.handle)


_waiting: list[Recruit] = []


@contextmanager
def head_start() -> Iterator[None]:
    """For a program that is about to import `Synthesizer`. The first one made in the block gets this worker."""
    with suppress(SetupError):  # that one will meet it again
        _waiting.append(Recruit())
    try:
        yield
    finally:
        while _waiting:
            _waiting.pop().dismiss()


@contextmanager
def recruited() -> Iterator[Recruit]:
    """It is dismissed if the block fails."""
    recruit = _waiting.pop() if _waiting else Recruit()
    try:
        yield recruit
    except BaseException:
        recruit.dismiss()
        raise
