"""The worker's core: advances every segment through its model's stages, one batch at a time on each lane."""

import logging
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from evenvox.batching import Batch, Playback, Queue, Task, Urgency, next_queue
from evenvox.engine import metrics
from evenvox.engine.messages import Audio, Done, Event, Failed, Segment
from evenvox.engine.runtime import Lane, Model, Speaking, Stage, Step

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Job:
    """A segment in progress."""

    key: Hashable
    speaking: Speaking
    seconds_per_byte: float
    arrived: float
    playback: Playback | None
    step: Step | None = None
    task: "Task[Job] | None" = None
    cancelled: bool = False


class StageQueue(Queue[Job]):
    def __init__(self, model_id: str, stage: Stage[Any, Any], max_jobs: int | None) -> None:
        super().__init__(stage.buckets, max_jobs)
        self.stage = stage
        counters = [metrics.BATCHES, metrics.BATCH_JOBS, metrics.BATCH_USED]
        counters += [metrics.BATCH_PADDED, metrics.BATCH_CAPACITY, metrics.BATCH_SECONDS]
        self._counters = [counter.labels(model_id, stage.name) for counter in counters]

    def record(self, batch: Batch[Job], seconds: float) -> None:
        amounts = (1, len(batch.jobs), batch.used, batch.bucket, self.buckets.largest, seconds)
        for counter, amount in zip(self._counters, amounts, strict=True):
            counter.inc(amount)


@dataclass(slots=True)
class Flight:
    """A batch on the device."""

    queue: StageQueue
    batch: Batch[Job]
    launched: float
    landed: Callable[[], bool]
    outputs: Callable[[], list[Any]]


class Batcher:
    """Every submitted segment ends in exactly one of `Done`, `Failed` or its cancellation."""

    def __init__(self, models: Mapping[str, Model], emit: Callable[[Any, Event], None], batching: bool = True) -> None:
        self._models = models
        self._emit = emit
        self._jobs: dict[Hashable, Job] = {}
        self._queues = {
            stage: StageQueue(model_id, stage, None if batching else 1)
            for model_id, model in models.items()
            for stage in model.stages
        }
        self._lanes: dict[Lane, list[StageQueue]] = {}
        for stage, queue in self._queues.items():
            self._lanes.setdefault(stage.lane, []).append(queue)
        self._flights: dict[Lane, deque[Flight]] = {lane: deque() for lane in self._lanes}

    def __len__(self) -> int:
        return len(self._jobs)

    def submit(self, key: Hashable, segment: Segment) -> None:
        now = time.monotonic()
        model, lead = self._models[segment.model], segment.lead_seconds
        playback = None if lead is None else Playback(now + lead, lead)
        job = self._jobs[key] = Job(key, model.speak(segment), 0.5 / model.sample_rate, now, playback)
        self._advance(job, None, now)

    def cancel(self, key: Hashable) -> None:
        job = self._jobs.get(key)
        if job is None or job.step is None or job.task is None:
            return
        job.cancelled = True
        if job.task.waiting:
            self._queues[job.step.stage].remove(job.task)
            self._end(job, Done())

    def launch(self) -> None:
        """Start the most urgent batch on each lane that has room."""
        for lane, queues in self._lanes.items():
            flights, now = self._flights[lane], time.monotonic()
            if len(flights) < lane.depth and (queue := next_queue(queues, now, busy=bool(flights))):
                self._launch(queue, now)

    def collect(self) -> None:
        """Hand each finished batch's outputs to its jobs. Never waits for the device."""
        for flights in self._flights.values():
            while flights and flights[0].landed():
                flight = flights.popleft()
                now = time.monotonic()
                for job, output in zip(flight.batch.jobs, flight.outputs(), strict=True):
                    if job.cancelled:
                        self._end(job, Done())
                    else:
                        self._advance(job, output, now)
                flight.queue.record(flight.batch, now - flight.launched)

    def _launch(self, queue: StageQueue, now: float) -> None:
        batch, lane = queue.take(now), queue.stage.lane
        try:
            with lane.active():
                outputs = queue.stage.launch([job.step.input for job in batch.jobs if job.step], batch.bucket)
        except Exception as error:
            for job in batch.jobs:
                self._fail(job, error)
        else:
            self._flights[lane].append(Flight(queue, batch, now, lane.mark(), outputs))

    def _advance(self, job: Job, output: Any, now: float) -> None:
        """Run the job's generator up to its next step, and queue that."""
        try:
            step = job.speaking.send(output)
            while not isinstance(step, Step):
                if job.playback and isinstance(step, Audio):
                    job.playback.deliver(len(step.pcm) * job.seconds_per_byte, now)
                self._emit(job.key, step)
                step = next(job.speaking)
            job.step, job.task = step, _task(job, step)
            self._queues[step.stage].add(job.task)
        except StopIteration:
            self._end(job, Done())
        except Exception as error:
            self._fail(job, error)

    def _fail(self, job: Job, error: Exception) -> None:
        log.error("A segment failed", exc_info=error)
        self._end(job, Failed(f"synthesis failed with {type(error).__name__}"))

    def _end(self, job: Job, outcome: Done | Failed) -> None:
        job.speaking.close()
        job.step = job.task = None  # frees its tensors now; the job and its task refer to each other
        del self._jobs[job.key]
        if not job.cancelled:
            self._emit(job.key, outcome)


def _task(job: Job, step: Step) -> Task[Job]:
    if job.playback is None:
        return Task(job, step.size, Urgency.WHOLE_FILE, job.arrived)
    if not job.playback.delivered_seconds:
        return Task(job, step.size, Urgency.FIRST_AUDIO, job.arrived)
    work_seconds = step.stage.buckets.cost(step.size) + step.later_seconds
    return Task(job, step.size, Urgency.PLAYING, job.playback.deadline(work_seconds))
