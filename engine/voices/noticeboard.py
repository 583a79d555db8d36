"""The shared memory in which front ends read the shelf, and ask for voices."""

import os
import zlib
from typing import Self

import msgspec

from evenvox.engine.processes.shared import Table
from evenvox.engine.voices.shelf import Shelf

_HEADER_BYTES = 8


class Noticeboard(msgspec.Struct, frozen=True):
    """It has no lock, which a stopped reader could keep. A shelf that is caught half written fails its checksum."""

    descriptor: int
    wishes: Table
    """Whether each of the shelf's offers is wanted. The librarian clears those that it has seen."""
    followed: Table
    """The number of the shelf that each front end serves."""

    @classmethod
    def create(cls, shelf: Shelf, front_ends: int) -> Self:
        tables = Table.create("wishes", (len(shelf.offers) + 1,)), Table.create("followed", (front_ends,))
        board = cls(os.memfd_create("shelf"), *tables)
        board.post(shelf)
        return board

    @property
    def descriptors(self) -> tuple[int, ...]:
        return self.descriptor, self.wishes.descriptor, self.followed.descriptor

    def post(self, shelf: Shelf) -> None:
        body = msgspec.msgpack.encode(shelf)
        os.pwrite(self.descriptor, _header(body) + body, 0)

    def edition(self) -> bytes:
        """Changes with the shelf."""
        return os.pread(self.descriptor, _HEADER_BYTES, 0)

    def read(self) -> tuple[bytes, Shelf]:
        while True:
            edition = self.edition()
            body = os.pread(self.descriptor, int.from_bytes(edition[:4]), _HEADER_BYTES)
            if _header(body) == edition:
                return edition, msgspec.msgpack.decode(body, type=Shelf)


def _header(body: bytes) -> bytes:
    return len(body).to_bytes(4) + zlib.crc32(body).to_bytes(4)
