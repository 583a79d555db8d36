"""What a parent makes once and its children inherit. Each is only descriptors, so no disk can fill up under it, no
cleaner can delete it, no other user can reach it, and it is gone with the last process."""

import math
import mmap
import os
import socket
import tempfile
from typing import TYPE_CHECKING, Self

import msgspec

from evenvox.engine.errors import SetupError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

BACKLOG = 4096  # the connections that may wait for one process


def path_of(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


class Table(msgspec.Struct, frozen=True):
    """Integers in shared memory."""

    descriptor: int
    shape: tuple[int, ...]

    @classmethod
    def create(cls, name: str, shape: tuple[int, ...]) -> Self:
        descriptor = os.memfd_create(name)
        os.ftruncate(descriptor, 8 * math.prod(shape))
        return cls(descriptor, shape)

    def map(self) -> "NDArray[np.int64]":
        import numpy as np  # a `Recruit` is started before it is imported

        return np.ndarray(self.shape, np.int64, mmap.mmap(self.descriptor, 0))


class Door(msgspec.Struct, frozen=True):
    """A worker's socket. While no worker holds it, connections wait for the next."""

    listener: int
    handle: int
    """Leads to the socket's file, which has no name left."""

    @classmethod
    def create(cls) -> Self:
        try:
            with tempfile.TemporaryDirectory(prefix="evenvox-") as folder, socket.socket(socket.AF_UNIX) as listener:
                listener.bind(path := f"{folder}/worker")
                listener.listen(BACKLOG)
                handle = os.open(path, os.O_PATH)
                return cls(listener.detach(), handle)
        except OSError as error:
            raise SetupError(f"cannot make a socket in the temporary folder: {error}; set TMPDIR to another") from None

    @property
    def address(self) -> str:
        return f"ipc://{path_of(self.handle)}"
