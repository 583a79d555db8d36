from heapq import heappop, heappush

from evenvox.batching.line import Batch, Job, Line, Task, Urgency

# How many tasks that are too big for a bucket's spare room are passed over in search of one that fits.
MAX_PASSED_OVER = 8


class Queue(Line[Job]):
    """For a stage that does each task in one batch. A task's size is the positions that it fills."""

    def add(self, task: Task[Job]) -> None:
        if not 0 < task.size <= self.buckets.largest:
            raise ValueError(f"a task of size {task.size} fits no bucket; the largest holds {self.buckets.largest}")
        task.waiting = True
        self.backlog += task.size
        heappush(self._tasks[task.urgency], task)

    def remove(self, task: Task[Job]) -> None:
        task.waiting = False
        self.backlog -= task.size
        heap = self._tasks[task.urgency]
        while heap and not heap[0].waiting:  # an entry further down is dropped when it reaches the top
            heappop(heap)

    def take(self, now: float) -> Batch[Job]:
        jobs: list[Job] = []
        passed_over: list[Task[Job]] = []
        used, room, awaited = 0, self.buckets.largest, False
        while self.backlog and used < room and len(jobs) != self._max_jobs and len(passed_over) < MAX_PASSED_OVER:
            task = self._head(now)
            if task.urgency_at(now) <= Urgency.FIRST_AUDIO:
                awaited = True
            elif awaited:
                room, awaited = self._room_beside(used), False
            self.remove(task)
            if used + task.size <= room:
                jobs.append(task.job)
                used += task.size
            else:
                passed_over.append(task)
        for task in passed_over:
            self.add(task)
        return Batch(jobs, jobs, used, self.buckets.fit(used))
