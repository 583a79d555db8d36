"""A small process that clears up after its parent however that ends, since one that is killed outright cannot."""

import socket
from collections.abc import Sequence
from typing import Self

from evenvox.engine.processes.companion import Companion


class Janitor:
    """When the block is left or this process dies, kills the groups that it was last told of, and removes `folders`."""

    def __init__(self, *folders: str) -> None:
        self._folders = folders
        self._told: Sequence[int]
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.socket.shutdown(socket.SHUT_WR)
        self.process.last_words()

    def watch(self, groups: Sequence[int]) -> None:
        """Also replaces a janitor that has died."""
        if self.process.has_ended():
            self.process.socket.close()
            self._start()
        if groups != self._told:
            self._told = groups
            self.process.tell(groups)

    def _start(self) -> None:
        self.process = Companion(f"{__name__}_process", *self._folders)
        self._told = []
