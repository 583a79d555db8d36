from heapq import heappop, heappush

from evenvox.batching.buckets import Buckets
from evenvox.batching.line import Batch, Job, Line, Task, Urgency

# How many tasks that are too big for a bucket's spare room are passed over in search of one that fits.
MAX_PASSED_OVER = 8
# With more full batches than this owed to listeners, throughput matters more than a newcomer's last milliseconds.
BEHIND_BATCHES = 2
UNNOTICED_SECONDS = 0.02  # nobody minds a batch this short, which on a GPU is a full one


class Queue(Line[Job]):
    """For a stage that does each task in one batch. A task's size is the positions that it fills.

    One that is larger than every bucket has a batch to itself.
    """

    def __init__(self, buckets: Buckets, max_jobs: int | None = None) -> None:
        super().__init__(buckets, max_jobs)
        self._playing_size = 0

    @property
    def owed_seconds(self) -> float:
        return self._playing_size / self.buckets.largest * self.buckets.seconds[-1]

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

    def next_seconds(self, now: float, horizon: float) -> float:
        head = self._head(horizon)[1]
        return self.buckets.cost(max(min(self._room(now, horizon), self.backlog), head.size))

    def take(self, now: float, horizon: float) -> Batch[Job]:
        jobs: list[Job] = []
        passed_over: list[Task[Job]] = []
        used, room, has_files = 0, self._room(now, horizon), False
        limits_riders = self._head(horizon)[0] <= Urgency.FIRST_AUDIO and not self.is_behind
        while self.backlog and used < room and len(jobs) != self._max_jobs and len(passed_over) < MAX_PASSED_OVER:
            urgency, task = self._head(horizon)
            if limits_riders and urgency > Urgency.FIRST_AUDIO:
                room, limits_riders = min(self._room_beside(used), room), False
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
            self._served_files(used, horizon)
        return Batch(jobs, jobs, used, self.buckets.fit(used))

    def _room(self, now: float, horizon: float) -> int:
        """The largest batch that, by the measured costs, does not keep its first task's listener waiting."""
        head, buckets = self._head(horizon)[1], self.buckets
        if head.urgency is Urgency.WHOLE_FILE or buckets.seconds[-1] <= UNNOTICED_SECONDS:
            return buckets.largest
        size, seconds = min(head.size, buckets.largest), head.due - now if head.urgency is Urgency.PLAYING else 0.0
        in_time = buckets.within(max(seconds, UNNOTICED_SECONDS), size)
        return max(in_time.largest, self._room_beside(size))
