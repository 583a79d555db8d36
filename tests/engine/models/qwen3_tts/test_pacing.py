"""The real generator and batcher in simulated time, on a made-up GPU whose busy lanes share it evenly."""

from collections import deque
from dataclasses import dataclass, field, replace
from unittest.mock import patch

import pytest
import torch

from evenvox.batching import Buckets, Playback, Roster
from evenvox.engine.kernels.attention import choice
from evenvox.engine.messages import Audio, Done
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, SAMPLES_PER_FRAME
from evenvox.engine.models.qwen3_tts.model import Qwen3Tts
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Lane, Runtime
from evenvox.engine.runtime.profile import GPU
from evenvox.engine.worker.batcher import Batcher
from support.qwen3_tts import seeded_source
from support.qwen3_tts_requests import Requests

# For each stage: its largest bucket, then seconds for a batch and for each position. About an H100's.
COSTS = {"prefill": (3072, 2.2e-3, 4.5e-6), "talker": (768, 4.5e-3, 12e-6), "codec": (384, 0.7e-3, 14e-6)}
TICK_SECONDS = 5e-4


class SharedLane(Lane):
    depth = 2

    def __init__(self):
        self.left = deque()
        """The seconds that each of its batches would still take alone."""

    def mark(self):
        batch = self.left[-1]
        return lambda: batch[0] <= 0


@dataclass
class Listener:
    asked_at: float
    playback: Playback = field(default_factory=Playback)
    chunks: list = field(default_factory=list)
    wait_seconds: float = 0.0
    slack: list = field(default_factory=list)


class Card:
    """`silent` frames open every stream."""

    def __init__(self, slowdown=1.0, silent=0, rows=768):
        runtime = Runtime(Tuning(warm_up=False))
        runtime.profile = replace(GPU, half=torch.float32, streams=600)
        with patch.object(choice, "REFERENCE_DECODE", choice.REFERENCE_DECODE._replace(most_rows=rows)):
            self.model = Qwen3Tts(seeded_source(), runtime, cache_cells=100_000)
        self.model._share_a_gpu()
        self._ask = Requests(seeded_source())
        for stage in self.model.stages:
            largest, fixed, each = COSTS[stage.name]
            sizes = tuple(size for size in stage.sizes if size <= largest)
            stage.buckets = Buckets(sizes, tuple(slowdown * (fixed + each * size) for size in sizes))
            stage.lane = SharedLane()
            stage._program = lambda size, stage=stage: stage.lane.left.append([stage.buckets.cost(size)])
        _, talker, codec = self.model.stages
        talker._sampled[:, :-1] = talker._seating.first_rows
        codec._network.state = ()
        run = codec._program

        def decode(size):
            codec._pcm[:size] = 1000 * (codec._timeline[:size, :1] >= silent)
            run(size)

        codec._program = decode
        self.now, self.listeners, self.live = 0.0, [], 0
        self.batcher = Batcher({"qwen3-tts": self.model}, self._hear, clock=lambda: self.now)

    def ask(self, frames=58, stretch=1.0, style=""):
        segment = self._ask(frames, style=style, withheld_frames=1, shared_rows=0)
        segment.stretch = stretch
        self.listeners.append(Listener(self.now))
        self.live += 1
        self.batcher.submit((len(self.listeners) - 1, stretch), segment)

    def run(self, seconds):
        for _ in range(round(seconds / TICK_SECONDS)):
            self.batcher.collect()
            self.batcher.launch()
            busy = [stage.lane.left for stage in self.model.stages if stage.lane.left]
            for left in busy:
                left[0][0] -= TICK_SECONDS / len(busy)
                if left[0][0] <= 0:
                    left.popleft()
            self.now += TICK_SECONDS

    def finish(self):
        while self.live:
            self.run(0.05)

    def _hear(self, key, event):
        listener = self.listeners[key[0]]
        self.live -= isinstance(event, Done)
        if isinstance(event, Audio):
            if listener.chunks:
                listener.slack.append(listener.playback.dry_at - self.now)
            else:
                listener.wait_seconds = self.now - listener.asked_at
            listener.chunks.append(len(event.pcm) // 2 // SAMPLES_PER_FRAME)
            listener.playback.deliver(listener.chunks[-1] * FRAME_SECONDS / key[1], self.now)


def test_a_lone_stream_starts_with_one_frame_and_needs_few_chunks():
    card = Card()
    card.ask()
    card.finish()
    (listener,) = card.listeners
    assert listener.chunks[0] == 1
    assert len(listener.chunks) <= 5


@pytest.mark.parametrize(
    ("crowd", "manner", "settings"),
    [
        (400, {"style": "Slowly, " * 50}, {}),
        (400, {}, {"silent": 3}),
        (200, {}, {"slowdown": 2, "rows": 128}),
        (200, {"stretch": 2}, {}),
    ],
    ids=[
        "with long prompts",
        "with opening silence",
        "on a slow card with few rows",
        "at twice the speed",
    ],
)
def test_nobody_runs_dry_when_a_crowd_follows_a_lone_stream(crowd, manner, settings):
    card = Card(**settings)
    card.ask(**manner)
    card.run(0.04)
    for _ in range(crowd):
        card.ask(**manner)
    card.finish()
    assert min(min(listener.slack) for listener in card.listeners) > 0
    assert {sum(listener.chunks) for listener in card.listeners} == {58 - settings.get("silent", 1)}


def waits(card, crowd, gap_seconds):
    """Of newcomers who come one by one, after a crowd."""
    for _ in range(crowd):
        card.ask(200)
    card.run(0.3)
    for _ in range(20):
        card.ask(2)
        card.run(gap_seconds)
    card.run(0.1)
    return [listener.wait_seconds for listener in card.listeners[crowd:]]


@pytest.mark.parametrize(("crowd", "gap_seconds"), [(3, 0.0235), (120, 0.007)])
def test_newcomers_start_sooner_for_the_prefill_keeping_in_step_with_the_talker(crowd, gap_seconds):
    together, apart = Card(), Card()
    for stage in apart.model.stages:
        stage.partner = None
    assert sum(waits(together, crowd, gap_seconds)) < 0.95 * sum(waits(apart, crowd, gap_seconds))


@pytest.mark.parametrize(("ride_along_cost", "some_sit_out"), [(None, False), (1.1, True)])
def test_no_stream_sits_out_a_step_for_a_newcomer(ride_along_cost, some_sit_out, monkeypatch):
    card, left_out, take = Card(), [], Roster.take
    talker = card.model.stages[1]
    talker.ride_along_cost = ride_along_cost or talker.ride_along_cost

    def noting(roster, now, horizon):
        waiting, batch = roster.backlog, take(roster, now, horizon)
        left_out.append(waiting - batch.used)
        return batch

    for _ in range(200):
        card.ask()
    card.run(0.3)
    monkeypatch.setattr(Roster, "take", noting)
    card.ask(2)
    card.run(0.1)
    assert card.listeners[-1].chunks
    assert any(left_out) == some_sit_out
