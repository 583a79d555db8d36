from heapq import heappop, heappush

from evenvox.batching.buckets import Buckets
from evenvox.batching.line import Batch, Job, Line, Task, Urgency

# How many tasks that are too big for a bucket's spare room are passed over in search of one that fits.
MAX_PASSED_OVER = 8
# With more full batches than this owed to listeners, throughput matters more than a newcomer's last milliseconds.
BEHIND_BATCHES = 2


class Queue(Line[Job]):
    """For a stage that does each task in one batch. A task's size is the positions that it fills.

    One that is larger than every bucket has a batch to itself.
    """

    def __init__(self, buckets: Buckets, max_jobs: int | None = None, parallel: bool = True) -> None:
        """Unless the device is `parallel`, a larger batch saves little, and only makes its first task late."""
        super().__init__(buckets, max_jobs)
        self._parallel, self._playing_size = parallel, 0

    @property
    def owed_seconds(self) -> float:
        # On a CPU, one batch of something else can outlast the margin in a deadline.
        batches = self._playing_size / self.buckets.largest + (0 if self._parallel else 1)
        return batches * self.buckets.seconds[-1]

    @property
    def is_behind(self) -> bool:
        return self._playing_size > BEHIND_BATCHES * self.buckets.largest

    def add(self, task: Task[Job]) -> None:
        if task.size < 1:
            raise ValueError("a task must fill at least one position")
        task.waiting = True
        self.backlog += task.size
        self._playing_size += task.size * (task.urgency is Urgency.PLAYING)
        heappush(self._tasks[task.urgency], task)

    def remove(self, task: Task[Job]) -> None:
        task.waiting = False
        self.backlog -= task.size
        self._playing_size -= task.size * (task.urgency is Urgency.PLAYING)
        heap = self._tasks[task.urgency]
        while heap and not heap[0].waiting:  # an entry further down is dropped when it reaches the top
            heappop(heap)

    def take(self, now: float) -> Batch[Job]:
        jobs: list[Job] = []
        passed_over: list[Task[Job]] = []
        used, room, awaited, has_files = 0, self.buckets.largest, False, False
        fills_up = self.is_behind and self._parallel
        while self.backlog and used < room and len(jobs) != self._max_jobs and len(passed_over) < MAX_PASSED_OVER:
            urgency, task = self._head(now)
            if urgency <= Urgency.FIRST_AUDIO:
                awaited = True
                if not (self._parallel or jobs or task.urgency is Urgency.WHOLE_FILE):
                    room = self._room_with(task, now)
            elif awaited and not fills_up:
                room, awaited = min(self._room_beside(used), room), False
            self.remove(task)
            if used + task.size <= room or not jobs:
                jobs.append(task.job)
                used += task.size
                has_files |= task.urgency is Urgency.WHOLE_FILE
            else:
                passed_over.append(task)
        for task in passed_over:
            self.add(task)
        if has_files:
            self._served_files(used, now)
        return Batch(jobs, jobs, used, self.buckets.fit(used))

    def _room_with(self, head: Task[Job], horizon: float) -> int:
        """The size of a batch that does not make `head` late."""
        slack = head.due - (horizon - self.owed_seconds) if head.urgency is Urgency.PLAYING else 0.0
        size = min(head.size, self.buckets.largest)
        return max(self.buckets.within(self.buckets.cost(size) + slack, size).largest, self._room_beside(size))
