"""What the processes of one server share: its settings, and the files in its private folder."""

import math
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from evenvox.engine.errors import SetupError
from evenvox.engine.frontend.board import board_shape
from evenvox.server.settings import Settings

BACKLOG = 4096  # the connections that may wait for one front end
MAX_ADDRESS_BYTES = len("ipc://") + 107  # the kernel's limit on the path of a socket


class Post(msgspec.Struct, frozen=True):
    """A place in the server, held by one process after another."""

    role: Literal["worker", "front-end"]
    index: int

    def __str__(self) -> str:
        return f"{self.role}-{self.index}"


class Plan(msgspec.Struct, frozen=True):
    settings: Settings
    front_ends: int
    folder: str

    @classmethod
    def create(cls, settings: Settings, front_ends: int) -> Self:
        """Makes the folder. `Children` removes it."""
        plan = cls(settings, front_ends, tempfile.mkdtemp(prefix="evenvox-"))
        try:
            if len(os.fsencode(plan.addresses[-1])) > MAX_ADDRESS_BYTES:
                raise SetupError(f"{plan.folder} is too long a path to hold sockets: set TMPDIR to a shorter one")
            for name, shape in plan._tables.items():
                Path(plan.folder, name).write_bytes(bytes(8 * math.prod(shape)))
        except BaseException:
            shutil.rmtree(plan.folder)
            raise
        return plan

    @property
    def addresses(self) -> list[str]:
        return [f"ipc://{self.folder}/worker-{index}" for index in range(len(self.settings.workers))]

    def board(self) -> NDArray[np.int64]:
        """What each front end has asked of the workers."""
        return self._map("board")

    def beats(self, role: str) -> NDArray[np.int64]:
        """The heartbeats of each process in that role. 0 until it is ready, and once it has ended."""
        return self._map(f"{role}-beats")

    def share_metrics(self, post: Post) -> None:
        """Call before any metric is made. A replacement carries on in its predecessor's files."""
        from prometheus_client import values

        assert "evenvox.engine.metrics" not in sys.modules
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = self.folder
        values.ValueClass = values.MultiProcessValue(lambda: str(post))

    @property
    def _tables(self) -> dict[str, tuple[int, ...]]:
        workers = len(self.settings.workers)
        return {
            "board": board_shape(self.front_ends, len(self.settings.models), workers),
            "worker-beats": (workers,),
            "front-end-beats": (self.front_ends,),
        }

    def _map(self, name: str) -> NDArray[np.int64]:
        return np.asarray(np.memmap(Path(self.folder, name), np.int64, shape=self._tables[name]))
