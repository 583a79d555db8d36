from bisect import bisect_right

from evenvox.batching.line import Batch, Job, Line, Task, Urgency, due_of

CROWD = 0.5  # of a full batch: with this many listeners waiting, none sits a step out


class Roster(Line[Job]):
    """For a stage that repeats, such as a decoder's step. A task fills one row, and its size is the steps it wants.

    Tasks stay on the roster between steps, so the next step can be launched while this one runs. Each step's rows
    are chosen afresh. While a newcomer is working towards first audio, streams with slack sit steps out, so that it
    does not crawl at the pace of a huge batch. The more of them there are, the smaller the share that sits out, or
    they would fall behind and all come due at once.
    """

    repeats = True

    def add(self, task: Task[Job]) -> None:
        self._enlist(task)
        self.backlog += 1

    def remove(self, task: Task[Job]) -> None:
        self._strike(task)
        self.backlog -= 1

    def take(self, now: float, horizon: float) -> Batch[Job]:
        first_audio, playing, whole_file = self._tasks.values()
        underruns = bisect_right(playing, horizon, key=due_of)
        files_turn = self._is_files_turn(horizon)
        awaited = playing[:underruns] + (whole_file if files_turn else []) + first_audio
        room = self._max_jobs or self._room(len(awaited), len(first_audio) + len(playing))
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

    def due_by(self, horizon: float) -> list[Task[Job]]:
        """Listeners' tasks that had to begin by then."""
        playing = self._tasks[Urgency.PLAYING]
        return playing[: bisect_right(playing, horizon, key=due_of)]

    def _room(self, awaited: int, listeners: int) -> int:
        largest = self.buckets.largest
        if not awaited:
            return largest
        share = min(listeners / (CROWD * largest), 1)
        return max(self._room_beside(awaited), self.buckets.fit(min(int(share * listeners), largest)))
