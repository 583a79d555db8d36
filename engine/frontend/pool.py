"""A front end's connection to the workers."""

import asyncio
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol
from weakref import WeakSet

from evenvox.batching import Capacity
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.board import Columns
from evenvox.engine.frontend.ledger import Ledger, capacity_for
from evenvox.engine.frontend.link import Link
from evenvox.engine.messages import (
    Audio,
    Cancel,
    Capacities,
    Done,
    Event,
    Failed,
    Ready,
    Report,
    Segment,
    Served,
    Timing,
)
from evenvox.engine.processes.rest import Rest

# How long a segment waits while there is no worker. A listener is better served by an error than by a long silence.
LIVE_WAIT_SECONDS = 10.0
WHOLE_FILE_WAIT_SECONDS = 120.0

Status = Literal["ok", "warming_up", "no_worker", "draining"]


class OpenUtterance(Protocol):
    def fail(self, error: SpeechError) -> None: ...


@dataclass(slots=True)
class Errand:
    """A segment that has not ended. The segment is kept up to date, so that another worker could go on with it."""

    segment: Segment
    seconds: float
    on_event: Callable[[Event], None]
    worker: int | None = None
    microseconds: int = 0
    """What that worker needs for it."""
    resent: bool = False
    expiry: asyncio.TimerHandle | None = None
    """While it has no worker."""


class WorkerPool:
    """Gives each segment to the worker that would finish it first, and routes its events back.

    `work` has the microseconds that each worker needs for the segments that it holds.
    """

    def __init__(
        self, addresses: Sequence[str], ledger: Ledger, work: Columns, rest: Rest, row: int, link: Callable[..., Link]
    ) -> None:
        self.ready = asyncio.Event()
        """Set while at least one worker can speak."""
        self.draining = False
        self.utterances: WeakSet[OpenUtterance] = WeakSet()
        """Each adds itself, and removes itself when it ends. Held weakly, since a program may just drop one."""
        self._ledger, self._work, self._rest, self._row = ledger, work, rest, row
        self._ids = itertools.count(1)
        self._errands: dict[int, Errand] = {}
        self._speaking: list[int] = []
        self._capacities: dict[int, dict[str, Capacity]] = {}
        self._warmed_up = False
        self._served: Served | None = None
        self._unresumable: Collection[str] = ()
        self._links = [
            link(address, partial(self._on_report, worker), partial(self._on_loss, worker))
            for worker, address in enumerate(addresses)
        ]

    @property
    def status(self) -> Status:
        if self.draining:
            return "draining"
        return "ok" if self._speaking or self.is_unloaded else "no_worker" if self._warmed_up else "warming_up"

    @property
    def is_unloaded(self) -> bool:
        """Whether the workers are away on purpose. A segment then wakes them, and waits as long as that takes."""
        return bool(self._rest.unloaded[0])

    def fail_utterances(self, error: SpeechError) -> None:
        for utterance in list(self.utterances):
            utterance.fail(error)

    def submit(self, segment: Segment, seconds: float, on_event: Callable[[Event], None]) -> int:
        """For about `seconds` of speech. Returns its new id. `on_event` hears its events up to `Done` or `Failed`."""
        segment.id = next(self._ids)
        errand = self._errands[segment.id] = Errand(segment, seconds, on_event)
        self._rest.asked[self._row] += 1
        self._rest.held[self._row] += 1
        self._place(errand)
        return segment.id

    def tell_served(self, weights: list[str]) -> None:
        self._served = Served(weights)
        for worker in self._speaking:
            self._links[worker].send(self._served)

    def cancel(self, segment_id: int) -> None:
        if segment_id in self._errands and (worker := self._end(segment_id)) is not None:
            self._links[worker].send(Cancel(segment_id))

    def close(self) -> None:
        self.fail_utterances(SpeechError("internal", "the engine was shut down"))
        for link in self._links:
            link.close()

    def _place(self, errand: Errand) -> None:
        if not self._speaking:
            self._await_worker(errand)
            return
        model, placed = errand.segment.model, self._work.totals() if len(self._speaking) > 1 else None
        speeds = {each: capacity_for(model, self._capacities[each]).speed for each in self._speaking}
        costs = {each: math.ceil(1e6 * errand.seconds / speed) for each, speed in speeds.items()}
        worker = min(costs, key=lambda each: placed[each] + costs[each]) if placed else self._speaking[0]
        errand.worker, errand.microseconds = worker, costs[worker]
        self._work.own[worker] += errand.microseconds
        self._links[worker].send(errand.segment)

    def _await_worker(self, errand: Errand) -> None:
        seconds = WHOLE_FILE_WAIT_SECONDS if errand.segment.lead_seconds is None else LIVE_WAIT_SECONDS
        reason = f"a worker was lost, and no other could speak within {seconds:g} s"
        then = self._await_worker if self.is_unloaded else partial(self._fail, reason=reason)
        errand.expiry = asyncio.get_running_loop().call_later(seconds, then, errand)

    def _end(self, segment_id: int) -> int | None:
        """Returns the worker that had it."""
        self._rest.held[self._row] -= 1
        return self._unplace(self._errands.pop(segment_id))

    def _unplace(self, errand: Errand) -> int | None:
        """Returns the worker that had it."""
        worker, errand.worker = errand.worker, None
        if worker is not None:
            self._work.own[worker] -= errand.microseconds
        elif errand.expiry:
            errand.expiry.cancel()
            errand.expiry = None
        return worker

    def _fail(self, errand: Errand, reason: str) -> None:
        self.cancel(errand.segment.id)
        errand.on_event(Failed(reason))

    def _on_report(self, worker: int, report: Report) -> None:
        for segment_id, event in report:
            if errand := self._errands.get(segment_id):
                if isinstance(event, Audio):
                    errand.segment.heard_samples += len(event.pcm) // 2
                elif isinstance(event, Timing):
                    errand.segment.timed = False
                elif isinstance(event, (Done, Failed)):
                    self._end(segment_id)
                errand.on_event(event)
            elif isinstance(event, Capacities):
                self._capacities[worker] = event.capacities
                self._ledger.set_workers(self._capacities.values())
            elif isinstance(event, Ready):
                self._on_ready(worker, event)

    def _on_ready(self, worker: int, ready: Ready) -> None:
        self._speaking = sorted([*self._speaking, worker])
        self._warmed_up, self._unresumable = True, ready.unresumable
        self._rest.greeted[self._row] = True
        self.ready.set()
        if self._served:
            self._links[worker].send(self._served)
        for errand in self._errands.values():
            if errand.worker is None:
                self._unplace(errand)
                self._place(errand)

    def _on_loss(self, worker: int) -> None:
        self._speaking = [each for each in self._speaking if each != worker]
        self._capacities.pop(worker, None)
        self._ledger.set_workers(self._capacities.values())
        if not self._speaking:
            self.ready.clear()
        lost = [errand for errand in self._errands.values() if errand.worker == worker]
        for errand in lost:
            self._unplace(errand)
        for errand in lost:
            if errand.segment.id in self._errands:  # a failure cancels the other segments of its utterance
                self._resend(errand)

    def _resend(self, errand: Errand) -> None:
        segment = errand.segment
        if errand.resent:  # it may be what kills them
            self._fail(errand, "two workers were lost while speaking the same sentence")
        elif segment.heard_samples and segment.model in self._unresumable:
            self._fail(errand, f"a worker was lost in mid-sentence, where {segment.model} cannot resume")
        else:
            errand.resent = not self.is_unloaded
            if segment.lead_seconds:
                segment.lead_seconds = 0.0  # the listener has played on meanwhile
            self._place(errand)
