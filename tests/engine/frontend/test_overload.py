"""The real gate and batcher under Poisson arrivals, on stages with measured cost curves, in simulated time."""

import asyncio
import itertools
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from evenvox.batching import Buckets, Capacity, Playback, Ramp, ladder
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.ledger import COLUMNS, Account, Ledger, Ticket
from evenvox.engine.messages import Audio, Segment
from evenvox.engine.runtime import Lane, Stage, Step
from evenvox.engine.worker.batcher import Batcher
from evenvox.engine.worker.capacity import capacity_of

FRAMES_PER_SECOND, CONTEXT = 86, 22
CARD = SimpleNamespace(positions_per_second={"text": 40, "audio": 99})
# For the text and audio stages: the largest bucket, then seconds for a batch and for each position.
CPU = (512, 8e-3, 1.5e-4), (512, 6e-3, 4.7e-4)
SMALL_GPU = (1024, 1.3e-3, 4e-6), (2048, 0.8e-3, 2e-6)


class Device(Lane):
    now = free_at = 0.0
    slowdown = 1.0

    def mark(self):
        ends_at = self.free_at
        return lambda: self.now >= ends_at


class Timed(Stage):
    def __init__(self, name, device, largest, fixed_seconds, position_seconds):
        sizes = ladder(8, largest, per_octave=8)
        self.name, self.lane = name, device
        self.buckets = Buckets(sizes, tuple(fixed_seconds + size * position_seconds for size in sizes))

    def example(self, size):
        return []

    def launch(self, inputs, bucket):
        self.lane.free_at = self.lane.now + self.lane.slowdown * self.buckets.cost(bucket)
        return lambda: inputs


class Simulation:
    """Both the model, shaped like Piper, and its callers. A segment's one token is its length in frames."""

    sample_rate = FRAMES_PER_SECOND

    def __init__(self, costs, monkeypatch, slowdown=1.0, refusing=True):
        self.device, self.chance = Device(), random.Random(0)
        self.device.slowdown, self.device.parallel = slowdown, costs is not CPU
        monkeypatch.setattr("time.monotonic", lambda: self.device.now)
        self.stages = [Timed(name, self.device, *cost) for name, cost in zip(("text", "audio"), costs, strict=True)]
        limit, speed = min(costs[1][0] - CONTEXT, 689), capacity_of(CARD, self, 1.0).speed
        self.ramp, self.speed = Ramp.for_speed(speed, 1 / FRAMES_PER_SECOND, limit), speed / slowdown
        self.batcher = Batcher({"model": self}, self.hear)
        self.ledger = Ledger(["model"], np.zeros((1, 1, COLUMNS), np.int64), 0, refusing)
        self.callers, self.keys, self.counts, self.first_audio = {}, itertools.count(), Counter(), []

    def speak(self, segment):
        (frames,), lead = segment.tokens, segment.lead_seconds
        yield Step(self.stages[0], None, frames // 2, self.stages[1].buckets.seconds[-1])
        for start, end in self.ramp.cut(frames, np.inf if lead is None else lead * FRAMES_PER_SECOND):
            yield Step(self.stages[1], None, end - start + CONTEXT)
            yield Audio(bytes(2 * (end - start)))

    def request(self, caller):
        seconds, key = self.chance.uniform(2.5, 7.5), next(self.keys)
        lead = caller.playback.lead_seconds(self.device.now) if caller.live else None
        caller.left -= 1
        caller.ticket.note_phrase(seconds, lead or 0.0)
        caller.ticket.update(in_progress=True, has_more=caller.left > 0, lead_seconds=0.0)
        self.callers[key] = caller
        self.batcher.submit(key, Segment(key, "model", [int(seconds * FRAMES_PER_SECOND)], lead_seconds=lead))

    def arrive(self, sentences, live=True):
        ticket = Ticket(self.ledger, "model", live, Account())
        ticket.note_text(80 * sentences, end=True)
        try:
            ticket.check()
        except SpeechError:
            self.counts["refused"] += 1
        else:
            now = self.device.now
            self.request(SimpleNamespace(ticket=ticket, live=live, left=sentences, playback=Playback(), arrived=now))

    def hear(self, key, event):
        caller, now = self.callers[key], self.device.now
        if isinstance(event, Audio):
            seconds = len(event.pcm) / 2 / FRAMES_PER_SECOND
            self.counts["live seconds" if caller.live else "file seconds"] += seconds
            if caller.live and not caller.playback.delivered_seconds:
                self.first_audio.append(now - caller.arrived)
            elif caller.live and now > caller.playback.dry_at:
                self.counts["underruns"] += 1
            caller.playback.deliver(seconds, now)
        else:
            self.ended.append(self.callers.pop(key))

    def run(self, load, arrivals, sentences=1, books=0):
        """`load` is what callers ask for, as a share of the device's speed."""
        rate, device, self.ended, next_at = load * self.speed / (5 * sentences), self.device, [], 0.0
        self.ledger.set_workers([{"model": capacity_of(CARD, self, 1.0)}])
        for _ in range(books):
            self.arrive(10**9, live=False)
        while device.now < arrivals / rate:
            self.batcher.collect()
            self.ledger.set_workers([{"model": capacity_of(CARD, self, self.batcher.slowdown)}])
            while self.ended:
                caller = self.ended.pop()
                caller.ticket.update(in_progress=False, has_more=False, lead_seconds=0.0)
                if caller.left:
                    self.request(caller)
            while next_at <= device.now:
                self.arrive(sentences)
                next_at += self.chance.expovariate(rate)
            self.batcher.launch()
            device.now = min(next_at, device.free_at) if device.free_at > device.now else next_at
        self.throughput = self.counts["live seconds"] / device.now / self.speed
        self.p95 = np.percentile(self.first_audio, 95)
        return self


@pytest.mark.parametrize(("costs", "arrivals"), [(CPU, 1000), (SMALL_GPU, 8000)])
def test_at_twice_capacity_the_excess_is_refused_and_the_rest_hardly_notice(costs, arrivals, monkeypatch):
    capacity = Simulation(costs, monkeypatch, refusing=False).run(1, arrivals // 4).throughput
    calm = Simulation(costs, monkeypatch).run(0.9 * capacity, arrivals // 4)
    stormy = Simulation(costs, monkeypatch).run(2 * capacity, arrivals)
    assert stormy.counts["refused"] > 0.4 * arrivals
    assert stormy.counts["underruns"] == calm.counts["underruns"] == 0
    assert stormy.p95 < 2 * calm.p95
    assert stormy.throughput > 0.9 * capacity


@pytest.mark.parametrize("slowdown", [1, 2])
def test_long_streams_never_run_dry_even_on_a_device_slower_than_at_warm_up(slowdown, monkeypatch):
    stormy = Simulation(CPU, monkeypatch, slowdown).run(4, arrivals=150, sentences=30)
    assert stormy.counts["refused"] > 75
    assert stormy.counts["underruns"] == 0
    assert stormy.throughput > 0.8


@pytest.mark.parametrize(("costs", "arrivals"), [(CPU, 2000), (SMALL_GPU, 4000)])
def test_books_make_progress_in_overload_and_cost_listeners_little(costs, arrivals, monkeypatch):
    alone, beside = (Simulation(costs, monkeypatch).run(2, arrivals, books=books) for books in (0, 8))
    assert beside.counts["file seconds"] > 0.01 * beside.counts["live seconds"]
    assert beside.counts["underruns"] == 0
    assert beside.throughput > 0.9 * alone.throughput
    assert beside.p95 < 1.3 * alone.p95


def test_a_reader_that_has_stopped_gives_its_share_back_once_it_would_have_run_dry():
    async def stall():
        ledger = Ledger(["model"], np.zeros((1, 1, COLUMNS), np.int64), 0, refusing=True)
        ledger.set_workers([{"model": Capacity.of(10, 0.5)}])
        ticket = Ticket(ledger, "model", True, Account())
        ticket.note_text(1000, end=True)
        ticket.note_phrase(5.0, lead_seconds=0.0)
        ticket.update(in_progress=False, has_more=True, lead_seconds=0.01)
        before = ledger.load().listening
        await asyncio.sleep(0.02)
        return before, ledger.load().listening

    assert asyncio.run(stall()) == (0.1, 0)
