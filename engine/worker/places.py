"""The order of listeners who have yet to hear anything."""

import math
from collections import defaultdict

from evenvox.batching import SENTENCE_SECONDS
from evenvox.engine.worker.jobs import Job


class Places:
    """A job's place is when it would be done if its model had the device, so a fast one passes a slow one's queue."""

    def __init__(self) -> None:
        self._last: defaultdict[str, float] = defaultdict(float)
        self._starting: defaultdict[str, set[Job]] = defaultdict(set)

    def give(self, job: Job, speed: float) -> None:
        name = job.segment.model
        ahead, seconds = self._starting[name], SENTENCE_SECONDS / speed
        last = self._last[name] if ahead else job.arrived
        # Only those still ahead count, or a run of short sentences would push its model's places ever further off.
        begins_at = job.arrived + min(max(last - job.arrived, 0.0), len(ahead) * seconds)
        job.place = self._last[name] = max(begins_at + seconds, math.nextafter(last, math.inf))
        ahead.add(job)

    def free(self, job: Job) -> None:
        self._starting[job.segment.model].discard(job)
