"""Tasks, and their one order: imminent underruns, then first audio, then the earliest deadline, then whole files."""

from abc import ABC, abstractmethod
from bisect import bisect_left, insort
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from operator import attrgetter
from typing import Generic, TypeVar

from evenvox.batching.buckets import Buckets

Job = TypeVar("Job")

# Work that nobody is waiting for yet may make a batch that somebody is waiting for this many times longer.
RIDE_ALONG_COST = 1.5
# However many listeners there are, whole files get about one batch in this many.
FILES_TURN_EVERY = 32


class Urgency(IntEnum):
    UNDERRUN = 0  # what a PLAYING task becomes at its deadline
    FILES_TURN = 1  # what a WHOLE_FILE task becomes when listeners have kept them all waiting
    FIRST_AUDIO = 2
    PLAYING = 3
    WHOLE_FILE = 4


@dataclass(slots=True, eq=False)
class Task(Generic[Job]):
    """One job's next piece of work at one stage."""

    job: Job
    size: int
    urgency: Urgency
    due: float
    """When a playing job's step must end, or begin if it repeats. For the others, their place in line."""
    waiting: bool = False


due_of = attrgetter("due")


@dataclass(slots=True)
class Batch(Generic[Job]):
    jobs: list[Job]
    leaving: list[Job]
    """Those whose task ends with this batch."""
    used: int
    bucket: int


class Line(ABC, Generic[Job]):
    """The tasks that wait for one stage of one model."""

    repeats = False

    def __init__(self, buckets: Buckets, max_jobs: int | None = None, ride_along_cost: float = RIDE_ALONG_COST) -> None:
        self.buckets = buckets
        self.backlog = 0
        """The positions that the waiting tasks would fill."""
        self._files_served_until = 0.0
        self._max_jobs, self._ride_along_cost = max_jobs, ride_along_cost
        # Each list has its earliest task first.
        self._tasks: dict[Urgency, list[Task[Job]]] = {
            urgency: [] for urgency in (Urgency.FIRST_AUDIO, Urgency.PLAYING, Urgency.WHOLE_FILE)
        }

    @abstractmethod
    def add(self, task: Task[Job]) -> None: ...

    @abstractmethod
    def remove(self, task: Task[Job]) -> None:
        """Withdraw a waiting task."""

    @abstractmethod
    def take(self, now: float, horizon: float) -> Batch[Job]:
        """The most urgent tasks that fit one bucket."""

    def next_seconds(self, now: float, horizon: float) -> float:
        """The longest that the batch from `take` may last."""
        return self.buckets.cost(min(self.backlog, self.buckets.largest))

    @property
    def gains_by_waiting(self) -> bool:
        """Whether a batch taken later could be a better one."""
        return not self.repeats and self.backlog < self.buckets.largest

    @property
    def owed_seconds(self) -> float:
        """How long it may take to give each listener who is playing their next piece."""
        return 0.0

    @property
    def is_behind(self) -> bool:
        """Whether it owes its listeners several batches."""
        return False

    def is_late(self, now: float) -> bool:
        """Whether it is behind and past a deadline, so that other lanes should start nobody new."""
        return self.is_behind and self._head(now)[0] is Urgency.UNDERRUN

    def rank(self, horizon: float) -> tuple[Urgency, bool, float]:
        """Orders non-empty lines by their most urgent task. One that repeats yields to those that feed it."""
        urgency, task = self._head(horizon)
        return urgency, self.repeats, task.due

    def _enlist(self, task: Task[Job]) -> None:
        task.waiting = True
        insort(self._tasks[task.urgency], task, key=due_of)

    def _strike(self, task: Task[Job]) -> None:
        task.waiting = False
        tasks = self._tasks[task.urgency]
        del tasks[0 if tasks[0] is task else tasks.index(task, bisect_left(tasks, task.due, key=due_of))]

    def _head(self, horizon: float) -> tuple[Urgency, Task[Job]]:
        first_audio, playing, whole_file = self._tasks.values()
        if playing and playing[0].due <= horizon:
            return Urgency.UNDERRUN, playing[0]
        if whole_file and self._is_files_turn(horizon):
            return Urgency.FILES_TURN, whole_file[0]
        task = (first_audio or playing or whole_file)[0]
        return task.urgency, task

    @property
    def _files_patience(self) -> float:
        return FILES_TURN_EVERY * self.buckets.seconds[-1]

    def _is_files_turn(self, now: float) -> bool:
        files = self._tasks[Urgency.WHOLE_FILE]
        return bool(files) and now >= self._files_served_until and files[0].due <= now - self._files_patience

    def _served_files(self, size: int, now: float) -> None:
        self._files_served_until = now + FILES_TURN_EVERY * self.buckets.cost(size)

    def _room_beside(self, awaited: int) -> int:
        """The size of a batch in which somebody is waiting for `awaited` positions."""
        awaited = min(awaited, self.buckets.largest)
        return self.buckets.within(self._ride_along_cost * self.buckets.cost(awaited), at_least=awaited).largest


def next_turn(lines: Collection[Line[Job]], now: float, *, busy: bool = False) -> tuple[Line[Job], float] | None:
    """The line to take a batch from now, among those that share one lane of a device, and the horizon to take it by.

    A deadline is imminent if it falls before the *horizon*: the time at which the batch that would otherwise run, and
    every listener's next step, would have ended.

    There is no batching timer: an idle lane starts whatever is waiting, and batches form while it is busy. A batch
    that can still grow is not queued behind a running one, where it would only stand in the way of a newcomer, unless
    several such wait, as with many voices: the lane would then idle between batches while all of them stood in line.
    """
    waiting = [line for line in lines if line.backlog]
    growing = list(islice((line for line in waiting if line.gains_by_waiting), 2)) if busy else []
    if len(waiting) == len(growing) <= 1:
        return None
    horizon = now + sum(line.owed_seconds for line in waiting)
    horizon += _most_urgent(waiting, horizon).next_seconds(now, horizon)
    best = _most_urgent(waiting, horizon)
    return None if growing == [best] else (best, horizon)


def _most_urgent(lines: list[Line[Job]], horizon: float) -> Line[Job]:
    return lines[0] if len(lines) == 1 else min(lines, key=lambda line: line.rank(horizon))
