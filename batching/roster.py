from bisect import bisect_left, bisect_right, insort
from operator import attrgetter

from evenvox.batching.line import Batch, Job, Line, Task, Urgency

_due = attrgetter("due")


class Roster(Line[Job]):
    """For a stage that repeats, such as a decoder's step. A task fills one row, and its size is the steps it wants.

    Tasks stay on the roster between steps, so the next step can be launched while this one runs. Each step's rows
    are chosen afresh. While a newcomer is working towards first audio, streams with slack sit steps out, so that it
    does not crawl at the pace of a huge batch.
    """

    repeats = True

    def add(self, task: Task[Job]) -> None:
        task.waiting = True
        self.backlog += 1
        insort(self._tasks[task.urgency], task, key=_due)

    def remove(self, task: Task[Job]) -> None:
        task.waiting = False
        self.backlog -= 1
        tasks = self._tasks[task.urgency]
        del tasks[tasks.index(task, bisect_left(tasks, task.due, key=_due))]

    def take(self, now: float, horizon: float) -> Batch[Job]:
        first_audio, playing, whole_file = self._tasks.values()
        underruns = bisect_right(playing, horizon, key=_due)
        files_turn = self._is_files_turn(horizon)
        awaited = playing[:underruns] + (whole_file if files_turn else []) + first_audio
        room = self._max_jobs or (self._room_beside(len(awaited)) if awaited else self.buckets.largest)
        rows = (awaited + playing[underruns : underruns + room] + ([] if files_turn else whole_file[:room]))[:room]
        if whole_file and (files_turn or rows[-1].urgency is Urgency.WHOLE_FILE):
            self._served_files(len(rows), horizon)
        leaving = []
        for task in rows:
            task.size -= 1
            if not task.size:
                self.remove(task)
                leaving.append(task.job)
        return Batch([task.job for task in rows], leaving, len(rows), self.buckets.fit(len(rows)))
