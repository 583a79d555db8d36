"""A front end's connection to the workers."""

import asyncio
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import Capacity
from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.ledger import Ledger
from evenvox.engine.frontend.link import Link
from evenvox.engine.messages import Able, Audio, Cancel, Done, Event, Failed, Ready, Report, Segment, Timing

# How long a segment waits while there is no worker. A listener is better served by an error than by a long silence.
LIVE_WAIT_SECONDS = 10.0
WHOLE_FILE_WAIT_SECONDS = 120.0

Status = Literal["ok", "warming_up", "no_worker", "draining"]
REFUSALS: dict[Status, str] = {
    "warming_up": "the server is still warming up; /health turns 200 when it can speak",
    "no_worker": "the server is replacing its worker; /health turns 200 when it can speak",
    "draining": "the server is shutting down",
}


class Stream(Protocol):
    def fail(self, error: SpeechError) -> None: ...


@dataclass(slots=True)
class _Order:
    """A segment that has not ended. The segment is kept up to date, so that another worker could go on with it."""

    segment: Segment
    listener: Callable[[Event], None]
    worker: int | None = None
    resent: bool = False
    expiry: asyncio.TimerHandle | None = None
    """While it has no worker."""


class WorkerPool:
    """Gives each segment to the least loaded worker and routes its events back. Lives on one event loop.

    `loads` is [front ends, workers], in memory that all front ends share. Each counts its own segments in its `row`.
    """

    def __init__(self, addresses: Sequence[str], ledger: Ledger, loads: NDArray[np.int64], row: int = 0) -> None:
        self.ready = asyncio.Event()
        """Set while at least one worker can speak."""
        self.ledger = ledger
        self.draining = False
        self.streams: WeakSet[Stream] = WeakSet()
        """Those admitted. Each adds itself, and removes itself when it ends."""
        self._loads, self._own_load = loads, loads[row]
        self._ids = itertools.count(1)
        self._orders: dict[int, _Order] = {}
        self._speaking: list[int] = []
        self._capacities: dict[int, dict[str, Capacity]] = {}
        self._warmed_up = False
        for status in REFUSALS:
            metrics.REFUSALS.labels(status)  # shown at zero
        self._resumable: Collection[str] = ()
        self._links = [
            Link(address, partial(self._on_report, worker), partial(self._on_loss, worker))
            for worker, address in enumerate(addresses)
        ]

    @property
    def status(self) -> Status:
        if self.draining:
            return "draining"
        return "ok" if self._speaking else "no_worker" if self._warmed_up else "warming_up"

    def check_status(self) -> None:
        """Raises `overloaded` unless it takes new work."""
        if (status := self.status) != "ok":
            metrics.REFUSALS.labels(status).inc()
            raise SpeechError("overloaded", REFUSALS[status])

    def fail_streams(self, error: SpeechError) -> None:
        for stream in list(self.streams):
            stream.fail(error)

    def submit(self, segment: Segment, listener: Callable[[Event], None]) -> int:
        """Gives the segment its id, and returns that. `listener` hears its events up to `Done` or `Failed`."""
        segment.id = next(self._ids)
        order = self._orders[segment.id] = _Order(segment, listener)
        self._place(order)
        return segment.id

    def cancel(self, segment_id: int) -> None:
        if (order := self._orders.pop(segment_id, None)) and (worker := self._unplace(order)) is not None:
            self._links[worker].send(Cancel(segment_id))

    def close(self) -> None:
        self.fail_streams(SpeechError("internal", "the engine was shut down"))
        for link in self._links:
            link.close()

    def _place(self, order: _Order) -> None:
        if not self._speaking:
            seconds = WHOLE_FILE_WAIT_SECONDS if order.segment.lead_seconds is None else LIVE_WAIT_SECONDS
            reason = f"a worker was lost, and no other could speak within {seconds:g} s"
            order.expiry = asyncio.get_running_loop().call_later(seconds, self._fail, order, reason)
            return
        worker = self._speaking[0]
        if len(self._speaking) > 1:
            worker = min(self._speaking, key=self._loads.sum(0).tolist().__getitem__)
        order.worker = worker
        self._own_load[worker] += 1
        self._links[worker].send(order.segment)

    def _unplace(self, order: _Order) -> int | None:
        """Returns the worker that had it."""
        worker, order.worker = order.worker, None
        if worker is not None:
            self._own_load[worker] -= 1
        elif order.expiry:
            order.expiry.cancel()
            order.expiry = None
        return worker

    def _fail(self, order: _Order, reason: str) -> None:
        self.cancel(order.segment.id)
        order.listener(Failed(reason))

    def _on_report(self, worker: int, report: Report) -> None:
        for segment_id, event in report:
            if order := self._orders.get(segment_id):
                if isinstance(event, Audio):
                    order.segment.heard_samples += len(event.pcm) // 2
                elif isinstance(event, Timing):
                    order.segment.timed = False
                elif isinstance(event, (Done, Failed)):
                    self._unplace(self._orders.pop(segment_id))
                order.listener(event)
            elif isinstance(event, Able):
                self._capacities[worker] = event.capacities
                self.ledger.set_workers(self._capacities.values())
            elif isinstance(event, Ready):
                self._on_ready(worker, event)

    def _on_ready(self, worker: int, ready: Ready) -> None:
        self._speaking = sorted([*self._speaking, worker])
        self._warmed_up, self._resumable = True, ready.resumable
        self.ready.set()
        for order in self._orders.values():
            if order.worker is None:
                self._unplace(order)
                self._place(order)

    def _on_loss(self, worker: int) -> None:
        self._speaking = [each for each in self._speaking if each != worker]
        self._capacities.pop(worker, None)
        self.ledger.set_workers(self._capacities.values())
        if not self._speaking:
            self.ready.clear()
        lost = [order for order in self._orders.values() if order.worker == worker]
        for order in lost:
            self._unplace(order)
        for order in lost:
            if order.segment.id in self._orders:  # a failure cancels the other segments of its utterance
                self._resend(order)

    def _resend(self, order: _Order) -> None:
        segment = order.segment
        if order.resent:  # it may be what kills them
            self._fail(order, "two workers were lost while speaking the same sentence")
        elif segment.heard_samples and segment.model not in self._resumable:
            self._fail(order, f"a worker was lost in mid-sentence, where {segment.model} cannot resume")
        else:
            order.resent = True
            if segment.lead_seconds:
                segment.lead_seconds = 0.0  # the listener has played on meanwhile
            self._place(order)
