"""The worker's core: advances every segment through its model's stages, a batch at a time on each lane."""

import logging
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from evenvox.batching import Batch, Lease, PagePool, Playback, Task, next_turn
from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Audio, Done, Event, Failed, Message, Segment
from evenvox.engine.metrics import QUEUE_SECONDS
from evenvox.engine.stage import Claim, Model, Stage, Step
from evenvox.engine.worker.jobs import Flight, Job
from evenvox.engine.worker.lines import Lines, Track
from evenvox.engine.worker.pace import Pace
from evenvox.engine.worker.places import Places
from evenvox.engine.worker.recovery import attempt, failure_of, retry_in_halves

log = logging.getLogger(__name__)

SMOOTHING = 0.1  # the weight of the latest batch in a stage's recent time


class Batcher:
    """Every submitted segment ends in exactly one of `Done`, `Failed` or its cancellation.

    An error in a stage costs only the segments that cause it. One from a lane means that the device is lost, as it is
    after most CUDA errors, and is left to end the worker.
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        emit: Callable[[Any, Event], None],
        batching: bool = True,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.pace = Pace()
        self.models: dict[str, Model] = {}
        self._emit, self._clock = emit, clock
        self._jobs: dict[Hashable, Job] = {}
        self._lines, self._places = Lines(batching), Places()
        self._pools: set[PagePool] = set()
        self._loading: dict[Job, Future[Any]] = {}
        for name, model in models.items():
            self.add(name, model)

    def __len__(self) -> int:
        return len(self._jobs)

    def __iter__(self) -> Iterator[Any]:
        """The keys of its segments."""
        return iter(self._jobs)

    @property
    def has_work(self) -> bool:
        """Whether any segment waits for the device, and not for its voice to load."""
        return len(self._jobs) > len(self._loading)

    @property
    def is_loading(self) -> bool:
        return bool(self._loading)

    def add(self, name: str, model: Model) -> None:
        self.models[name] = model
        self.pace.add(name, model)

    def remove(self, name: str) -> None:
        """After `rest`."""
        del self.models[name]
        self.pace.remove(name)

    def running(self) -> set[Flight]:
        """The batch that each busy lane is on."""
        return {track.flights[0] for track in self._lines.tracks.values() if track.flights}

    def submit(self, key: Hashable, segment: Segment) -> None:
        now, lead = self._clock(), segment.lead_seconds
        playback = None if lead is None else Playback(now + lead, lead)
        speaking = self.models[segment.model].speak(segment)
        job = self._jobs[key] = Job(key, segment, speaking, now, now + segment.turn_seconds, playback, lead == 0)
        if job.queuing:
            self._places.give(job, self.pace.capacities[segment.model].speed)
        self._resume(job)

    def cancel(self, key: Hashable) -> None:
        if (job := self._jobs.get(key)) and not job.abandoned:
            job.abandoned = True
            self._interrupt(job)

    def launch(self) -> None:
        """Start the most urgent batch on each lane that has room."""
        for track in self._lines.tracks.values():
            if track.lines and track.has_room(now := self._clock()):
                turn = next_turn(self._lines.ready(track, now), now, busy=bool(track.flights))
                if turn and not self._lines.must_yield(*turn, now):
                    line, horizon = turn
                    self._launch(track, track.lines[line], line.take(now, horizon), now)
                    track.drop_if_empty(line)

    def collect(self) -> None:
        """Resume the jobs whose batch has landed, or whose pages or voice have come. Never waits for the device."""
        for track in tuple(self._lines.tracks.values()):
            while track.flights and track.flights[0].landed():
                self._land(track, track.flights.popleft())
            if not (track.flights or track.lines):
                del self._lines.tracks[track.lane]
        for pool in tuple(self._pools):
            for lease in pool.settle():
                self._on_settled(lease)
        for job in [job for job, loading in self._loading.items() if loading.done()] if self._loading else ():
            self._interrupt(job)

    def adopt_buckets(self) -> None:
        """After the stages have been timed again."""
        self._lines.adopt_buckets()
        self.pace.slowdown = 1.0

    def rest(self) -> None:
        """While it holds no segment."""
        self._lines.drop_voices()

    def _launch(self, track: Track, stage: Stage[Any, Any], batch: Batch[Job], now: float) -> None:
        with stage.lane.active():
            outputs = attempt(stage, stage.launch, [job.awaits.input for job in batch.jobs], batch.bucket)
        track.flights.append(Flight(stage, batch, now, stage.lane.mark(), outputs))
        if not stage.repeats:
            for job in batch.jobs:
                if job.queuing:
                    job.queuing = False
                    QUEUE_SECONDS.observe(now - job.arrived)

    def _land(self, track: Track, flight: Flight) -> None:
        stage, batch = flight.stage, flight.batch
        outputs = flight.outputs if isinstance(flight.outputs, Failed) else attempt(stage, flight.outputs)
        if isinstance(outputs, Failed):
            self._recover(track, flight, outputs)
            return
        now = self._clock()
        seconds = now - max(flight.launched, track.landed_at)  # not its wait behind the one before
        track.landed_at = now
        stage.recent_seconds += SMOOTHING * (seconds - stage.recent_seconds)
        self.pace.note_batch(stage.buckets.cost(batch.bucket), now)
        self._lines.meter(stage, batch.jobs[0].segment).record(batch, stage.buckets.largest, seconds)
        if stage.repeats:
            for row in outputs:
                self._interrupt(batch.jobs[row])
            outputs = [None] * len(batch.leaving)
        for job, output in zip(batch.leaving, outputs, strict=True):
            self._resume(job, output)

    def _recover(self, track: Track, flight: Flight, failure: Failed) -> None:
        """This is rare, so it waits for the device, which leaves no batch of the stage to keep track of."""
        stage, suspects = flight.stage, flight.batch.jobs
        if stage.repeats:  # each step builds on the last, so those launched since are void too
            stage.lane.wait()
            void = [flight, *(later for later in track.flights if later.stage is stage)]
            for later in void[1:]:
                track.flights.remove(later)
            involved = dict.fromkeys(job for each in void for job in (*each.batch.jobs, *each.batch.leaving))
            for job in involved:
                self._lines.withdraw(job)
            for job in involved:
                if job not in suspects:
                    self._resume(job)
        for job, output in retry_in_halves(stage, suspects, failure, self._ask_again):
            if isinstance(output, Failed) and not job.abandoned:
                self._emit(job.key, output)
                job.abandoned = True
            self._resume(job, output)

    def _ask_again(self, stage: Stage[Any, Any], jobs: list[Job]) -> list[Job]:
        """Those that still want a step of the repeating stage, from the last one whose outputs were taken."""
        for job in jobs:
            self._resume(job)
        jobs = [job for job in jobs if job.task and job.awaits.stage is stage]
        for job in jobs:
            self._lines.withdraw(job)
        return jobs

    def _on_settled(self, lease: Lease) -> None:
        job = lease.holder
        granted = isinstance(job.awaits, Claim) and job.awaits.lease is lease
        if granted or (isinstance(job.awaits, Step) and job.awaits.stage.repeats):
            self._interrupt(job)  # any other evicted job finds out after its step

    def _interrupt(self, job: Job) -> None:
        """Stop the job's wait, and resume it as soon as no batch on the device can hold it."""
        if self._loading.pop(job, None) or isinstance(job.awaits, Claim):
            self._resume(job)
        elif self._lines.withdraw(job):
            stage = job.awaits.stage
            flights = self._lines.tracks[stage.lane].flights
            steps = [flight for flight in flights if flight.stage is stage and stage.repeats]
            if steps:
                steps[-1].batch.leaving.append(job)
            else:
                self._resume(job)

    def _resume(self, job: Job, output: Any = None) -> None:
        """Run the job's generator up to its next wait, or its end."""
        if task := job.task:  # a repeating stage counts its task down
            step = job.awaits
            job.steps.append((step.stage, step.size - task.size * step.stage.repeats))
        try:
            if not job.abandoned:
                self._run(job, output)
                return
        except StopIteration:
            self.pace.note_segment(job)
            self._emit(job.key, Done())
        except Exception as error:
            if not isinstance(error, SpeechError):
                log.exception("A segment failed")
            self._emit(job.key, failure_of(error))
        self._places.free(job)
        job.speaking.close()
        job.awaits = job.task = None  # frees its tensors now; the job and its task refer to each other
        del self._jobs[job.key]

    def _run(self, job: Job, output: Any) -> None:
        yielded = job.speaking.send(output)
        while isinstance(yielded, Message):
            if isinstance(yielded, Audio):
                self._deliver(job, yielded)
            else:
                self._emit(job.key, yielded)
            yielded = job.speaking.send(job.playback and job.playback.lead_seconds(self._clock()))
        job.awaits, job.task = yielded, None
        if isinstance(yielded, Step):
            if not self._lines.tracks:
                self.pace.resume(self._clock())
            urgency, due = job.standing(yielded.seconds)
            job.task = Task(job, yielded.size, urgency, due)
            self._lines.add(yielded.stage, job)
        elif isinstance(yielded, Claim):
            lease = yielded.lease
            lease.holder = job
            self._pools.add(lease.pool)
            lease.pool.claim(lease, yielded.pages)
        else:
            self._loading[job] = yielded

    def _deliver(self, job: Job, audio: Audio) -> None:
        segment = job.segment
        heard_bytes = 2 * segment.heard_samples - job.made_bytes
        job.made_bytes += len(audio.pcm)
        if heard_bytes > 0:
            if heard_bytes >= len(audio.pcm):
                return
            audio = Audio(audio.pcm[heard_bytes:])
        if playback := job.playback:
            if not playback.delivered_seconds:
                self._places.free(job)
            rate = self.models[segment.model].sample_rate * segment.stretch
            playback.deliver(len(audio.pcm) / 2 / rate, self._clock())
        self._emit(job.key, audio)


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
