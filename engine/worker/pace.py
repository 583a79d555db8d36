"""What a worker can do with each model, from its stages' costs and the work that speech has lately taken."""

from collections import defaultdict
from typing import Any

from evenvox.batching import SENTENCE_SECONDS, Capacity
from evenvox.engine.stage import Model, Stage
from evenvox.engine.worker.jobs import Job

PACE_MEMORY_SECONDS = 2.0  # of work, after which a change in the device's pace has mostly been taken in
HICCUP = 5  # a batch that takes more times longer than this says nothing about the next
SPEECH_MEMORY_SECONDS = 1000.0
GUESSED_POSITIONS = 50.0  # until a model has spoken: speech has about this many tokens or frames a second
NOTABLE_CHANGE = 0.05


class Pace:
    def __init__(self) -> None:
        self.slowdown = 1.0
        """The device's busy time over what its batches took when they were timed. Below 1 where lanes overlap."""
        self.capacities: dict[str, Capacity] = {}
        """As of the last `update`."""
        self._busy_since = self._worked_seconds = 0.0
        self._models: dict[str, Model] = {}
        self._speech_seconds: dict[str, float] = {}
        self._by_voice: dict[str, defaultdict[str, float]] = {}
        self._positions: dict[Stage[Any, Any], float] = {}

    def add(self, name: str, model: Model) -> None:
        self._models[name], self._speech_seconds[name], self._by_voice[name] = model, 0.0, defaultdict(float)
        self._positions |= dict.fromkeys(model.stages, 0.0)
        self.capacities = self.capacities | {name: self._capacity(name)}

    def remove(self, name: str) -> None:
        for stage in self._models.pop(name).stages:
            del self._positions[stage]
        self.capacities = {each: self.capacities[each] for each in self._models}

    def resume(self, now: float) -> None:
        """There was no work until now. From here on, the time that the device waits for the host counts too."""
        self._busy_since = now

    def note_batch(self, usual_seconds: float, now: float) -> None:
        expected_seconds = self.slowdown * usual_seconds
        busy_seconds = min(now - self._busy_since, HICCUP * expected_seconds)
        self.slowdown += (busy_seconds - expected_seconds) / (PACE_MEMORY_SECONDS + usual_seconds)
        self._busy_since, self._worked_seconds = now, self._worked_seconds + usual_seconds

    def note_segment(self, job: Job) -> None:
        """Only whole ones count, since a segment's work comes before its audio."""
        name = job.segment.model
        model = self._models[name]
        seconds, by_voice = job.made_bytes / 2 / model.sample_rate, self._by_voice[name]
        self._speech_seconds[name] += seconds
        by_voice[job.segment.weights] += seconds
        for stage, size in job.steps:
            self._positions[stage] += size
        if self._speech_seconds[name] > 2 * SPEECH_MEMORY_SECONDS:
            self._speech_seconds[name] /= 2
            for voice in by_voice:
                by_voice[voice] /= 2
            for stage in model.stages:
                self._positions[stage] /= 2

    def update(self) -> bool:
        """Returns whether the capacities have changed."""
        fresh = {name: self._capacity(name) for name in self._models}
        if changed := any(_differ(fresh[name], self.capacities[name]) for name in fresh):
            self.capacities = fresh
        return changed

    def _capacity(self, name: str) -> Capacity:
        share, sentence_seconds, spoken = 0.0, 0.0, self._speech_seconds[name]
        rows, has_spoken = 0, spoken > SENTENCE_SECONDS / 2
        for stage in self._models[name].stages:
            positions = self._positions[stage] / spoken if has_spoken else GUESSED_POSITIONS
            full_seconds = self.slowdown * stage.buckets.seconds[-1]
            share += positions * full_seconds / stage.buckets.largest
            batches = positions * SENTENCE_SECONDS
            sentence_seconds += full_seconds * (batches if stage.repeats else max(batches / stage.buckets.largest, 1))
            rows = max(rows, stage.buckets.largest if stage.repeats and positions else 0)
        is_sure = has_spoken and self._worked_seconds > PACE_MEMORY_SECONDS
        # As many equally busy ones as would make two sentences share a voice as often.
        voices = spoken**2 / sum(each**2 for each in self._by_voice[name].values()) if has_spoken else 1
        return Capacity.of(1 / share, sentence_seconds, rows, voices=voices, is_sure=is_sure)


def _differ(fresh: Capacity, told: Capacity) -> bool:
    return any(abs(new / old - 1) > NOTABLE_CHANGE for new, old in zip(fresh, told, strict=True))
