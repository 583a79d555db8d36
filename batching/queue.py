from bisect import bisect_right
from itertools import chain, islice

from evenvox.batching.line import Batch, Job, Line, Task, Urgency, due_of

# How many tasks that are too big for a bucket's spare room are passed over in search of one that fits.
MAX_PASSED_OVER = 8
# With more full batches than this owed to listeners, throughput matters more than a newcomer's last milliseconds.
BEHIND_BATCHES = 2
UNNOTICED_SECONDS = 0.02  # nobody minds a batch this short, which on a GPU is a full one


class Queue(Line[Job]):
    """For a stage that does each task in one batch. A task's size is the positions that it fills.

    One that is larger than every bucket has a batch to itself.
    """

    _playing_size = 0

    @property
    def owed_seconds(self) -> float:
        return self.buckets.cost(self._playing_size) if self._playing_size else 0.0

    @property
    def is_behind(self) -> bool:
        return self._playing_size > BEHIND_BATCHES * self.buckets.largest

    def add(self, task: Task[Job]) -> None:
        if task.size < 1:
            raise ValueError("a task must fill at least one position")
        self._enlist(task)
        self.backlog += task.size
        if task.urgency is Urgency.PLAYING:
            self._playing_size += task.size

    def remove(self, task: Task[Job]) -> None:
        self._strike(task)
        self.backlog -= task.size
        if task.urgency is Urgency.PLAYING:
            self._playing_size -= task.size

    def next_seconds(self, now: float, horizon: float) -> float:
        head = self._head(horizon)[1]
        return self.buckets.cost(max(min(self._room(now, horizon), self.backlog), head.size))

    def take(self, now: float, horizon: float) -> Batch[Job]:
        first_audio, playing, files = self._tasks.values()
        underruns = bisect_right(playing, horizon, key=due_of)
        overdue = self._is_files_turn(horizon) and bisect_right(files, horizon - self._files_patience, key=due_of)
        awaited = chain(playing[:underruns], files[:overdue], first_audio)
        riders = chain(islice(playing, underruns, None), islice(files, overdue, None))

        taken: list[Task[Job]] = []
        used, passed_over, room = 0, 0, self._room(now, horizon)
        # With many voices, the lane can be far behind while no line of it is.
        is_behind = self.is_behind or horizon - now > (BEHIND_BATCHES + 1) * self.buckets.seconds[-1]
        for tasks in (awaited, riders):
            if taken and not is_behind:
                room = min(self._room_beside(used), room)
            for task in tasks:
                if used >= room or len(taken) == self._max_jobs or passed_over == MAX_PASSED_OVER:
                    break
                if used + task.size <= room or not taken:
                    taken.append(task)
                    used += task.size
                else:
                    passed_over += 1
        files_before = len(files)
        for task in taken:
            self.remove(task)
        if len(files) < files_before:
            self._served_files(used, horizon)
        jobs = [task.job for task in taken]
        return Batch(jobs, jobs, used, self.buckets.fit(used))

    def _room(self, now: float, horizon: float) -> int:
        """The largest batch that, by the measured costs, does not keep its first task's listener waiting."""
        buckets = self.buckets
        if buckets.seconds[-1] <= UNNOTICED_SECONDS or (head := self._head(horizon)[1]).urgency is Urgency.WHOLE_FILE:
            return buckets.largest
        size, seconds = min(head.size, buckets.largest), head.due - now if head.urgency is Urgency.PLAYING else 0.0
        in_time = buckets.within(max(seconds, UNNOTICED_SECONDS), size)
        return max(in_time.largest, self._room_beside(size))
