"""The worker's core: advances every segment through its model's stages, a batch at a time on each lane."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from evenvox.batching import (
    Batch,
    Lease,
    Line,
    PagePool,
    Playback,
    Queue,
    Roster,
    Slack,
    Task,
    Urgency,
    horizon,
    next_line,
)
from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Audio, Done, Event, Failed, Segment
from evenvox.engine.metrics import QUEUE_SECONDS, StageMeter
from evenvox.engine.runtime import Claim, Lane, Model, Speaking, Stage, Step

Result = TypeVar("Result")

log = logging.getLogger(__name__)

SMOOTHING = 0.1  # the weight of the latest batch in a stage's recent time
PACE_MEMORY_SECONDS = 2.0  # of work, after which a change in the device's pace has mostly been taken in
HICCUP = 5  # a batch that takes more times longer than this says nothing about the next


@dataclass(slots=True, eq=False)
class Job:
    """A segment in progress."""

    key: Hashable
    speaking: Speaking
    seconds_per_byte: float
    arrived: float
    playback: Playback | None
    """None for whole-file work."""
    unsent_bytes: int
    """How much more of its audio the listener already has."""
    queuing: bool
    """Whether it is a listener's first, and has yet to be in a batch."""
    turn_seconds: float
    awaits: Any = None
    """The `Step` or `Claim` that it last yielded."""
    task: "Task[Job] | None" = None
    abandoned: bool = False

    def standing(self, work_seconds: float = 0.0) -> tuple[Urgency, float]:
        if self.playback is None:
            return Urgency.WHOLE_FILE, self.arrived + self.turn_seconds
        if not self.playback.delivered_seconds:
            return Urgency.FIRST_AUDIO, self.arrived
        return Urgency.PLAYING, self.playback.deadline(work_seconds)

    def slack(self) -> Slack:
        return self.playback is None, self.standing()[1]


@dataclass(slots=True, eq=False)
class Flight:
    """A batch on the device."""

    stage: Stage[Any, Any]
    batch: Batch[Job]
    launched: float
    landed: Callable[[], bool]
    outputs: Callable[[], list[Any]] | Failed
    """`Failed` if its launch was."""


class Batcher:
    """Every submitted segment ends in exactly one of `Done`, `Failed` or its cancellation.

    An error in a stage costs only the segments that cause it. One from a lane means that the device is lost, as it is
    after most CUDA errors, and is left to end the worker.
    """

    def __init__(self, models: Mapping[str, Model], emit: Callable[[Any, Event], None], batching: bool = True) -> None:
        self._models = models
        self._emit = emit
        self._jobs: dict[Hashable, Job] = {}
        self._meters = {stage: StageMeter(name, stage.name) for name in models for stage in models[name].stages}
        self._lines: dict[Stage[Any, Any], Line[Job]] = {}
        self._lanes: defaultdict[Lane, dict[Line[Job], Stage[Any, Any]]] = defaultdict(dict)
        for stage in self._meters:
            shape = stage.buckets, None if batching else 1
            line = self._lines[stage] = Roster(*shape) if stage.repeats else Queue(*shape, stage.lane.parallel)
            self._lanes[stage.lane][line] = stage
        self._flights: dict[Lane, deque[Flight]] = {lane: deque() for lane in self._lanes}
        self._landed_at = dict.fromkeys(self._lanes, 0.0)
        self._pools: set[PagePool] = set()
        self._busy_since = 0.0
        self.slowdown = 1.0
        """The device's busy time over what its batches took at warm-up. Below 1 where lanes overlap."""

    def __len__(self) -> int:
        return len(self._jobs)

    def __iter__(self) -> Iterator[Any]:
        """The keys of its segments."""
        return iter(self._jobs)

    def running(self) -> set[Flight]:
        """The batch that each busy lane is on."""
        return {flights[0] for flights in self._flights.values() if flights}

    def submit(self, key: Hashable, segment: Segment) -> None:
        now = time.monotonic()
        model, lead = self._models[segment.model], segment.lead_seconds
        playback = None if lead is None else Playback(now + lead, lead)
        place = 2 * segment.heard_samples, lead == 0, segment.turn_seconds
        job = Job(key, model.speak(segment), 0.5 / model.sample_rate, now, playback, *place)
        self._jobs[key] = job
        self._resume(job)

    def cancel(self, key: Hashable) -> None:
        if (job := self._jobs.get(key)) and not job.abandoned:
            job.abandoned = True
            self._interrupt(job)

    def launch(self) -> None:
        """Start the most urgent batch on each lane that has room."""
        for lane, stages in self._lanes.items():
            flights, now = self._flights[lane], time.monotonic()
            if len(flights) < lane.depth:
                soon = horizon(stages, now)
                if (line := next_line(stages, soon, busy=bool(flights))) and not self._must_yield(line, soon, now):
                    self._launch(stages[line], line.take(soon), now)

    def collect(self) -> None:
        """Resume the jobs whose batch has landed or whose pages are free. Never waits for the device."""
        for flights in self._flights.values():
            while flights and flights[0].landed():
                self._land(flights.popleft())
        for pool in tuple(self._pools):
            for lease in pool.settle():
                self._on_settled(lease)

    def _must_yield(self, line: Line[Job], soon: float, now: float) -> bool:
        """Lanes share the device, so a rush of newcomers on one could starve the listeners on another."""
        return line.rank(soon)[0] is not Urgency.UNDERRUN and any(other.is_late(now) for other in self._lines.values())

    def _launch(self, stage: Stage[Any, Any], batch: Batch[Job], now: float) -> None:
        if not any(self._flights.values()):
            self._busy_since = now
        with stage.lane.active():
            outputs = _attempt(stage, stage.launch, [job.awaits.input for job in batch.jobs], batch.bucket)
        self._flights[stage.lane].append(Flight(stage, batch, now, stage.lane.mark(), outputs))
        if not stage.repeats:
            for job in batch.jobs:
                if job.queuing:
                    job.queuing = False
                    QUEUE_SECONDS.observe(now - job.arrived)

    def _land(self, flight: Flight) -> None:
        stage, batch = flight.stage, flight.batch
        outputs = flight.outputs if isinstance(flight.outputs, Failed) else _attempt(stage, flight.outputs)
        if isinstance(outputs, Failed):
            self._recover(flight, outputs)
            return
        now = time.monotonic()
        seconds = now - max(flight.launched, self._landed_at[stage.lane])  # not its wait behind the one before
        self._landed_at[stage.lane] = now
        stage.recent_seconds += SMOOTHING * (seconds - stage.recent_seconds)
        self._note_pace(stage.buckets.cost(batch.bucket), now)
        self._meters[stage].record(batch, stage.buckets.largest, seconds)
        if stage.repeats:
            for row in outputs:
                self._interrupt(batch.jobs[row])
            outputs = [None] * len(batch.leaving)
        for job, output in zip(batch.leaving, outputs, strict=True):
            self._resume(job, output)

    def _note_pace(self, usual_seconds: float, now: float) -> None:
        expected_seconds = self.slowdown * usual_seconds
        busy_seconds = min(now - self._busy_since, HICCUP * expected_seconds)
        self.slowdown += (busy_seconds - expected_seconds) / (PACE_MEMORY_SECONDS + usual_seconds)
        self._busy_since = now

    def _recover(self, flight: Flight, failure: Failed) -> None:
        """This is rare, so it waits for the device, which leaves no batch of the stage to keep track of."""
        stage, jobs = flight.stage, flight.batch.jobs
        if stage.repeats:
            stage.lane.wait()
            flights = self._flights[stage.lane]
            void = [flight, *(later for later in flights if later.stage is stage)]  # each step builds on the last
            for later in void[1:]:
                flights.remove(later)
            involved = dict.fromkeys(job for each in void for job in (*each.batch.jobs, *each.batch.leaving))
            self._withdraw(stage, involved)
            suspects = set(jobs)
            for job in involved:
                if job not in suspects:
                    self._resume(job)
        self._bisect(stage, jobs, failure)

    def _bisect(self, stage: Stage[Any, Any], jobs: list[Job], failure: Failed) -> None:
        """Run each half of a failed batch, and so on, until those that fail are alone."""
        stage.lane.wait()
        if len(jobs) == 1:
            self._abandon(jobs[0], failure)
            return
        if stage.repeats:  # each asks again, from the last step whose outputs were taken
            for job in jobs:
                self._resume(job)
            jobs = [job for job in jobs if job.task and job.awaits.stage is stage]
            self._withdraw(stage, jobs)
        for half in filter(None, (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :])):
            size = len(half) if stage.repeats else sum(job.awaits.size for job in half)
            outputs = _attempt(stage, stage.run, [job.awaits.input for job in half], stage.buckets.fit(size))
            if isinstance(outputs, Failed):
                self._bisect(stage, half, outputs)
            else:
                for job, output in zip(half, [None] * len(half) if stage.repeats else outputs, strict=True):
                    self._resume(job, output)

    def _withdraw(self, stage: Stage[Any, Any], jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job.task and job.task.waiting:
                self._lines[stage].remove(job.task)

    def _on_settled(self, lease: Lease) -> None:
        job = lease.holder
        granted = isinstance(job.awaits, Claim) and job.awaits.lease is lease
        if granted or (isinstance(job.awaits, Step) and job.awaits.stage.repeats):
            self._interrupt(job)  # any other evicted job finds out after its step

    def _interrupt(self, job: Job) -> None:
        """Stop the job's wait, and resume it as soon as no batch on the device can hold it."""
        if isinstance(job.awaits, Claim):
            self._resume(job)
        elif job.task and job.task.waiting:
            stage = job.awaits.stage
            self._lines[stage].remove(job.task)
            steps = [flight for flight in self._flights[stage.lane] if flight.stage is stage and stage.repeats]
            if steps:
                steps[-1].batch.leaving.append(job)
            else:
                self._resume(job)

    def _resume(self, job: Job, output: Any = None) -> None:
        """Run the job's generator up to its next wait, or its end."""
        try:
            if not job.abandoned:
                self._wait(job, self._run(job, output))
                return
        except StopIteration:
            self._emit(job.key, Done())
        except Exception as error:
            if not isinstance(error, SpeechError):
                log.exception("A segment failed")
            self._emit(job.key, _failure(error))
        job.speaking.close()
        job.awaits = job.task = None  # frees its tensors now; the job and its task refer to each other
        del self._jobs[job.key]

    def _run(self, job: Job, output: Any) -> Step | Claim:
        yielded = job.speaking.send(output)
        while not isinstance(yielded, Step | Claim):
            if isinstance(yielded, Audio):
                self._deliver(job, yielded)
            else:
                self._emit(job.key, yielded)
            yielded = next(job.speaking)
        return yielded

    def _deliver(self, job: Job, audio: Audio) -> None:
        if skipped := job.unsent_bytes:
            job.unsent_bytes = max(skipped - len(audio.pcm), 0)
            if skipped >= len(audio.pcm):
                return
            audio = Audio(audio.pcm[skipped:])
        if job.playback:
            job.playback.deliver(len(audio.pcm) * job.seconds_per_byte, time.monotonic())
        self._emit(job.key, audio)

    def _wait(self, job: Job, awaits: Step | Claim) -> None:
        job.awaits, job.task = awaits, None
        if isinstance(awaits, Claim):
            lease = awaits.lease
            lease.holder = job
            self._pools.add(lease.pool)
            lease.pool.claim(lease, awaits.pages)
        else:
            job.task = Task(job, awaits.size, *job.standing(awaits.seconds))
            self._lines[awaits.stage].add(job.task)

    def _abandon(self, job: Job, failure: Failed) -> None:
        """End a job that is in no line and on no lane."""
        if not job.abandoned:
            self._emit(job.key, failure)
        job.abandoned = True
        self._resume(job)


def _attempt(stage: Stage[Any, Any], call: Callable[..., Result], *arguments: Any) -> Result | Failed:
    """The error is not kept, since its traceback would hold the batch's tensors."""
    try:
        return call(*arguments)
    except Exception as error:
        log.exception("A batch failed in stage %s", stage.name)
        return _failure(error)


def _failure(error: Exception) -> Failed:
    return Failed(error.message if isinstance(error, SpeechError) else f"synthesis failed with {type(error).__name__}")


def speak_together(model: Model, segments: Sequence[Segment]) -> list[list[Event]]:
    """Each segment's events, with no worker around the model."""
    events: list[list[Event]] = [[] for _ in segments]
    batcher = Batcher({segments[0].model: model}, lambda index, event: events[index].append(event))
    for index, segment in enumerate(segments):
        batcher.submit(index, segment)
    while len(batcher):
        batcher.launch()
        batcher.collect()
    return events
