"""A small process that clears up after its parent however that ends, since one that is killed outright cannot."""

import shutil
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from evenvox.engine.processes.companion import Companion, kill_group, socket_to_parent

ATTEMPTS = 20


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
        self.process = Companion(__name__, *self._folders)
        self._told = []


def main(*folders: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    groups: list[int] = []
    with suppress(ConnectionError), (parent := socket_to_parent()).makefile("rb") as lines:
        for line in lines:
            groups = msgspec.json.decode(line)
    for group in groups:
        kill_group(group)
    for folder in folders:
        _remove(folder)
    parent.close()


def _remove(folder: str) -> None:
    for _ in range(ATTEMPTS):  # a dying process may yet add a file
        shutil.rmtree(folder, ignore_errors=True)
        if not Path(folder).exists():
            return
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
