"""A `Synthesizer`'s worker, started before anything is known of its job, since importing torch takes longest of all.

This module imports little, so that the parent's own imports can overlap the child's.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import Companion
from evenvox.engine.processes.shared import Door

AHEAD = "ahead"


class Recruit:
    """Its process waits for a `WorkerBriefing`."""

    def __init__(self) -> None:
        self.door = Door.create()
        self.process = Companion(f"{__package__}.process", "worker", AHEAD, descriptors=(self.door.listener,))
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
