"""A front end's connection to the workers."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import zmq
import zmq.asyncio
from numpy.typing import NDArray

from evenvox.engine.messages import Cancel, Command, Done, Event, Failed, Hello, Ready, Report, Segment


class _Placed(NamedTuple):
    worker: int
    listener: Callable[[Event], None]


class WorkerPool:
    """Gives each segment to the least loaded worker and routes its events back. Lives on one event loop.

    `loads` is [front ends, workers], in memory that all front ends share. Each counts its own segments in its `row`.
    """

    def __init__(self, addresses: Sequence[str], loads: NDArray[np.int64], row: int = 0) -> None:
        self.ready = asyncio.Event()
        self._loads, self._own_load = loads, loads[row]
        self._ids = itertools.count(1)
        self._placed: dict[int, _Placed] = {}
        self._warming_up = len(addresses)
        self._sockets = [zmq.asyncio.Socket(zmq.Context.instance(), zmq.DEALER) for _ in addresses]
        for worker, (socket, address) in enumerate(zip(self._sockets, addresses, strict=True)):
            socket.setsockopt(zmq.SNDHWM, 0)
            socket.connect(address)
            self._send(worker, Hello())
        self._readers = [asyncio.create_task(self._read(socket)) for socket in self._sockets]

    def submit(self, segment: Segment, listener: Callable[[Event], None]) -> int:
        """Gives the segment its id, and returns that. `listener` hears its events up to `Done` or `Failed`."""
        segment.id = next(self._ids)
        worker = int(self._loads.sum(0).argmin()) if len(self._sockets) > 1 else 0
        self._own_load[worker] += 1
        self._placed[segment.id] = _Placed(worker, listener)
        self._send(worker, segment)
        return segment.id

    def cancel(self, segment_id: int) -> None:
        if segment_id in self._placed:
            self._send(self._release(segment_id), Cancel(segment_id))

    def close(self) -> None:
        for segment_id, placed in list(self._placed.items()):
            self.cancel(segment_id)
            placed.listener(Failed("the engine was shut down"))
        for reader, socket in zip(self._readers, self._sockets, strict=True):
            reader.cancel()
            socket.close(linger=0)

    def _release(self, segment_id: int) -> int:
        worker = self._placed.pop(segment_id).worker
        self._own_load[worker] -= 1
        return worker

    def _send(self, worker: int, command: Command) -> None:
        self._sockets[worker].send(msgspec.msgpack.encode(command))  # has no high-water mark, so is done at once

    async def _read(self, socket: zmq.asyncio.Socket) -> None:
        decoder = msgspec.msgpack.Decoder(Report)
        while True:
            frame = await socket.recv(copy=False)
            for segment_id, event in decoder.decode(frame.buffer):
                if placed := self._placed.get(segment_id):
                    if isinstance(event, Done | Failed):
                        self._release(segment_id)
                    placed.listener(event)
                elif isinstance(event, Ready):
                    self._warming_up -= 1
                    if not self._warming_up:
                        self.ready.set()
