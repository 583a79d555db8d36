"""Chooses the next batch: imminent underruns, then first audio, then the earliest deadline, then whole files.

There is no batching timer. An idle device starts whatever is waiting, and batches form while it is busy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from heapq import heappop, heappush
from typing import Any, Generic, TypeVar

from evenvox.batching.buckets import Buckets

Job = TypeVar("Job")

# Work that nobody is waiting for yet may make a batch that somebody is waiting for this many times longer.
RIDE_ALONG_COST = 1.5
# How many tasks that are too big for a bucket's spare room are passed over in search of one that fits.
MAX_PASSED_OVER = 8


class Urgency(IntEnum):
    UNDERRUN = 0  # what a PLAYING task becomes at its deadline
    FIRST_AUDIO = 1
    PLAYING = 2
    WHOLE_FILE = 3


@dataclass(slots=True, eq=False)
class Task(Generic[Job]):
    """One job's next piece of work at one stage."""

    job: Job
    size: int
    urgency: Urgency
    due: float
    """The deadline of a playing job; for the others, when they arrived."""
    waiting: bool = False

    def __lt__(self, other: "Task[Job]") -> bool:
        return self.due < other.due

    def urgency_at(self, now: float) -> Urgency:
        return Urgency.UNDERRUN if self.urgency is Urgency.PLAYING and self.due <= now else self.urgency


@dataclass(frozen=True, slots=True)
class Batch(Generic[Job]):
    jobs: list[Job]
    used: int
    bucket: int


class Queue(Generic[Job]):
    """The tasks that wait for one stage of one model."""

    def __init__(self, buckets: Buckets, max_jobs: int | None = None) -> None:
        self.buckets = buckets
        self.backlog = 0
        """The total size of the waiting tasks."""
        self._max_jobs = max_jobs
        self._heaps: dict[Urgency, list[Task[Job]]] = {
            urgency: [] for urgency in (Urgency.FIRST_AUDIO, Urgency.PLAYING, Urgency.WHOLE_FILE)
        }

    def add(self, task: Task[Job]) -> None:
        if not 0 < task.size <= self.buckets.largest:
            raise ValueError(f"a task of size {task.size} fits no bucket; the largest holds {self.buckets.largest}")
        task.waiting = True
        self.backlog += task.size
        heappush(self._heaps[task.urgency], task)

    def remove(self, task: Task[Job]) -> None:
        """Withdraw a waiting task. Its heap entry is dropped when it reaches the top."""
        task.waiting = False
        self.backlog -= task.size
        for heap in self._heaps.values():
            while heap and not heap[0].waiting:
                heappop(heap)

    def rank(self, now: float) -> tuple[Urgency, float]:
        """Orders non-empty queues by their most urgent task."""
        task = self._head(now)
        return task.urgency_at(now), task.due

    def take(self, now: float) -> Batch[Job]:
        """Remove and return the most urgent tasks that fit one bucket."""
        jobs: list[Job] = []
        passed_over: list[Task[Job]] = []
        used, room, awaited = 0, self.buckets.largest, False
        while self.backlog and used < room and len(jobs) != self._max_jobs and len(passed_over) < MAX_PASSED_OVER:
            task = self._head(now)
            if task.urgency_at(now) <= Urgency.FIRST_AUDIO:
                awaited = True
            elif awaited:
                room = self.buckets.within(RIDE_ALONG_COST * self.buckets.cost(used), at_least=used).largest
                awaited = False
            self.remove(task)
            if used + task.size <= room:
                jobs.append(task.job)
                used += task.size
            else:
                passed_over.append(task)
        for task in passed_over:
            self.add(task)
        return Batch(jobs, used, self.buckets.fit(used))

    def _head(self, now: float) -> Task[Job]:
        first_audio, playing, whole_file = self._heaps.values()
        if playing and playing[0].due <= now:
            return playing[0]
        return (first_audio or playing or whole_file)[0]


AnyQueue = TypeVar("AnyQueue", bound=Queue[Any])


def next_queue(queues: Iterable[AnyQueue], now: float, *, busy: bool = False) -> AnyQueue | None:
    """The queue to take a batch from now, among those that share one lane of a device.

    Behind a running batch (`busy`) only a full one is started: any other can still grow, and would only
    stand in the way of a newcomer.
    """
    best = min((queue for queue in queues if queue.backlog), key=lambda queue: queue.rank(now), default=None)
    if best is None or (busy and best.backlog < best.buckets.largest):
        return None
    return best
