"""Listeners against one lane with a GPU's cost curve, in simulated time."""

import random
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import pytest

from evenvox.batching import Buckets, Playback, Queue, Ramp, Task, Urgency, ladder, next_line

FRAME_SECONDS = 0.0116
SIZES = ladder(128, 4096, per_octave=8)
BUCKETS = Buckets(SIZES, tuple(0.002 + size * 4e-6 for size in SIZES))
CAPACITY = BUCKETS.largest * FRAME_SECONDS / BUCKETS.seconds[-1]
"""Times real time."""


@dataclass
class Listener:
    arrived: float
    chunks: deque
    whole_file: bool = False
    playback: Playback = field(default_factory=Playback)
    first_audio: float | None = None
    underruns: int = 0

    def task(self):
        size = self.chunks[0]
        if self.whole_file or self.first_audio is None:
            return Task(self, size, Urgency.WHOLE_FILE if self.whole_file else Urgency.FIRST_AUDIO, self.arrived)
        return Task(self, size, Urgency.PLAYING, self.playback.deadline(BUCKETS.cost(size)))

    def hear(self, now):
        if self.first_audio is None:
            self.first_audio = now - self.arrived
        else:
            self.underruns += now > self.playback.dry_at
        self.playback.deliver(self.chunks.popleft() * FRAME_SECONDS, now)


def simulate(load, seed, whole_files=0, seconds=6):
    """Poisson arrivals that ask for `load` times the lane's capacity."""
    chance, ramp, now, listeners = random.Random(seed), Ramp(16, 4, 689), 0.0, []
    while (now := now + chance.expovariate(load * CAPACITY / (430 * FRAME_SECONDS))) < seconds:
        listeners.append(Listener(now, deque(end - start for start, end in ramp.cut(chance.randint(60, 800)))))
    files = [Listener(0.0, deque([689]), whole_file=True) for _ in range(whole_files)]
    arriving, queue, now = deque(files + listeners), Queue(BUCKETS), 0.0
    while arriving or queue.backlog:
        while arriving and arriving[0].arrived <= now:
            queue.add(arriving.popleft().task())
        if not next_line([queue], now):
            now = arriving[0].arrived
            continue
        batch = queue.take(now)
        now += BUCKETS.cost(batch.bucket)
        for listener in batch.jobs:
            listener.hear(now)
            if listener.chunks:
                queue.add(listener.task())
    return listeners, files


def p95_first_audio(listeners):
    return np.percentile([listener.first_audio for listener in listeners], 95)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("load", [0.01, 0.3, 0.6, 0.85])
def test_below_capacity_nobody_runs_dry_and_first_audio_takes_about_two_batches_at_most(load, seed):
    listeners, _ = simulate(load, seed)
    assert not any(listener.underruns or listener.chunks for listener in listeners)
    assert p95_first_audio(listeners) <= 2.5 * BUCKETS.seconds[-1]


@pytest.mark.parametrize("seed", range(3))
def test_whole_files_use_only_spare_time(seed):
    listeners, files = simulate(0.4, seed, whole_files=3000)
    assert not any(listener.underruns for listener in listeners)
    assert p95_first_audio(listeners) <= 2.5 * BUCKETS.seconds[-1]
    assert sum(file.first_audio < 6 for file in files) > 300


def test_past_capacity_newcomers_wait_longer():
    calm, overloaded = (simulate(load, seed=0)[0] for load in (0.5, 2))
    assert p95_first_audio(overloaded) > 10 * p95_first_audio(calm)
    assert not any(listener.chunks for listener in overloaded)
