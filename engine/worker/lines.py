"""Where steps wait: a line for each stage, and for each voice if the voices' weights differ."""

from collections import deque
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenvox.batching import Buckets, Line, Queue, Roster, Urgency
from evenvox.batching.ramp import TURN_STEPS
from evenvox.engine.messages import Segment
from evenvox.engine.metrics import StageMeter
from evenvox.engine.stage import Stage
from evenvox.engine.worker.jobs import Flight, Job

if TYPE_CHECKING:
    from evenvox.engine.runtime import Lane

FEW_ROWS, LAUNCH_SECONDS = 64, 0.001
SHORT_FEED = 2  # times a feeder's smallest batch


@dataclass(slots=True, eq=False)
class Track:
    """What one lane has to do."""

    lane: "Lane"
    lines: dict[Line[Job], Stage[Any, Any]] = field(default_factory=dict)
    """Only those in which steps wait."""
    flights: deque[Flight] = field(default_factory=deque)
    landed_at: float = 0.0

    @property
    def is_crowded(self) -> bool:
        """Whether several voices wait for one stage."""
        return len(self.lines) > len(set(self.lines.values())) + 1

    @property
    def free_at(self) -> float:
        """When its batches would end if it had the device to itself, or when the last did."""
        if not self.flights:
            return self.landed_at
        seconds = sum(flight.stage.buckets.cost(flight.batch.bucket) for flight in self.flights)
        return max(self.flights[0].launched, self.landed_at) + seconds

    def has_room(self, now: float) -> bool:
        """A small step that repeats is queued only just in time, or a newcomer would wait for a second one too."""
        if len(self.flights) >= self.lane.depth:
            return False
        is_small_step = self.flights and self.flights[0].stage.repeats and self.flights[0].batch.bucket <= FEW_ROWS
        return not is_small_step or now >= self.free_at - LAUNCH_SECONDS

    def drop_if_empty(self, line: Line[Job]) -> None:
        if not line.backlog:
            del self.lines[line]


class Lines:
    """A turn of the loop looks only at `tracks`, so silent voices and idle lanes cost it nothing."""

    def __init__(self, batching: bool) -> None:
        self.tracks: dict[Lane, Track] = {}
        """Of the lanes that have work. The batcher drops one that has run out."""
        self._lines: dict[tuple[Stage[Any, Any], str], Line[Job]] = {}
        self._max_jobs = None if batching else 1

    def add(self, stage: Stage[Any, Any], job: Job) -> None:
        assert job.task
        if (line := self._lines.get(key := (stage, job.segment.weights))) is None:
            line = self._lines[key] = (Roster if stage.repeats else Queue)(
                stage.buckets, self._max_jobs, stage.ride_along_cost
            )
        was_empty = not line.backlog
        line.add(job.task)
        if was_empty:
            if stage.lane not in self.tracks:
                self.tracks[stage.lane] = Track(stage.lane)
            self.tracks[stage.lane].lines[line] = stage

    def withdraw(self, job: Job) -> bool:
        """Returns whether it was waiting in a line."""
        if not (job.task and job.task.waiting):
            return False
        stage = job.awaits.stage
        line = self._lines[stage, job.segment.weights]
        line.remove(job.task)
        self.tracks[stage.lane].drop_if_empty(line)
        return True

    def ready(self, track: Track, now: float) -> list[Line[Job]]:
        return [line for line, stage in track.lines.items() if not stage.partner or self._is_in_step(stage, line, now)]

    def must_yield(self, line: Line[Job], horizon: float, now: float) -> bool:
        """Lanes share the device, so a rush of newcomers on one could starve the listeners on another.

        They share the host too. While earlier steps of many voices queue on one lane, newcomers on another would only
        join that queue, so their batch is left to grow. Others are ranked as of `now`: by horizons, which differ from
        lane to lane, each of two could wait for the other.
        """
        rank = line.rank(horizon)
        if rank[0] is Urgency.UNDERRUN:
            return False
        may_grow = rank[0] is Urgency.FIRST_AUDIO and line.gains_by_waiting
        for track in self.tracks.values():
            gives_way = may_grow and line not in track.lines and track.is_crowded
            if any(other.is_late(now) or (gives_way and other.rank(now) < rank) for other in track.lines):
                return True
        return False

    def meter(self, stage: Stage[Any, Any], segment: Segment) -> StageMeter:
        return _meter(segment.model, segment.weights, stage.name)

    def adopt_buckets(self) -> None:
        for (stage, _), line in self._lines.items():
            line.buckets = stage.buckets

    def drop_voices(self) -> None:
        """While all are empty, so that nothing is kept of a voice that has gone."""
        self._lines = {key: line for key, line in self._lines.items() if not key[1]}

    def _is_in_step(self, stage: Stage[Any, Any], line: Line[Job], now: float) -> bool:
        """A feeder's batch goes just before its partner's next step, which waits for that one batch if it is short."""
        assert stage.partner
        other = self.tracks.get(stage.partner.lane)
        if not stage.repeats:
            if not other:
                return True
            is_time = now >= other.free_at - LAUNCH_SECONDS - stage.buckets.cost(line.backlog)
            return is_time and not _would_starve(other, line, now)
        free_at, feeding = self.tracks[stage.lane].free_at, other.flights[0] if other and other.flights else None
        is_fed = feeding and feeding.stage is stage.partner and feeding.launched < free_at
        if feeding and is_fed and _is_short(feeding.stage.buckets, feeding.batch.bucket):
            return False
        return now >= free_at - LAUNCH_SECONDS


def _is_short(costs: Buckets, size: int) -> bool:
    return costs.cost(size) <= SHORT_FEED * costs.seconds[0]


def _would_starve(steps: Track, feed: Line[Job], now: float) -> bool:
    """Whether a listener could run dry in a rush of newcomers, with a batch of them before each of its steps."""
    if _is_short(feed.buckets, feed.backlog) or feed.rank(now)[0] is Urgency.UNDERRUN:
        return False
    for line, stage in steps.lines.items():
        step_seconds = stage.slowest_seconds + feed.next_seconds(now, now)
        for task in line.due_by(now + TURN_STEPS * step_seconds) if isinstance(line, Roster) else ():
            assert task.job.playback
            if task.job.playback.lead_seconds(now) < (task.size + TURN_STEPS) * step_seconds:
                return True
    return False


@cache
def _meter(model: str, weights: str, stage: str) -> StageMeter:
    """A voice's file is named after it."""
    return StageMeter(Path(weights).stem or model, stage)
