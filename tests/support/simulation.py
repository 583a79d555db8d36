"""Real front ends and batchers in simulated time. Only the device, the models and the socket are made up."""

import asyncio
import random
import selectors
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from unittest.mock import patch

import numpy as np

from evenvox.batching import Buckets, Playback, Ramp, ladder
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.board import board_shape, rows_on
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.messages import Audio, Hello
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.options import Options
from evenvox.engine.processes.rest import Rest
from evenvox.engine.stage import Stage, Step
from evenvox.engine.voices.shelf import Shelf
from evenvox.engine.worker.dispatcher import Dispatcher

FRAMES_PER_SECOND, CHARS_PER_SECOND, CONTEXT = 86, 15, 22
WIRE_SECONDS, BEAT_SECONDS = 1e-4, 0.2
WORDS = ["the", "ferry", "leaves", "at", "dawn", "so", "bring", "warm", "coats", "and", "something", "to", "read"]


@dataclass(frozen=True)
class Costs:
    """For each stage: its largest bucket, then seconds for a batch and for each position."""

    text: tuple
    audio: tuple
    in_chunks: bool = True
    """As Piper does. Kokoro makes a sentence at once."""


PIPER_ON_CPU = Costs((512, 8e-3, 1.5e-4), (512, 6e-3, 4.7e-4))
KOKORO_ON_CPU = Costs((128, 0, 8e-4), (32, 0, 3.6e-3), in_chunks=False)
SLOWER_THAN_REAL_TIME = Costs((128, 0, 8e-4), (32, 0, 0.03), in_chunks=False)
SMALL_GPU = Costs((1024, 1.3e-3, 4e-6), (2048, 0.8e-3, 2e-6))


@dataclass(frozen=True)
class Host:
    """Seconds of a front end for a request up to its first check, for its reading and for each of its events; and of a
    worker for each step."""

    opening: float = 0.0
    reading: float = 0.0
    event: float = 0.0
    step: float = 0.0


FREE_HOST = Host()


async def spend(seconds):
    if seconds:
        await asyncio.sleep(seconds)


class Clock(selectors.SelectSelector):
    """Where an event loop would wait, it moves on."""

    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting, and for nothing"
        self.now += timeout + 1e-9
        return []


class Device:
    """A lane."""

    depth, active = 1, nullcontext

    def __init__(self, clock, slowdown, host=FREE_HOST):
        self.clock, self.slowdown, self.host, self.free_at = clock, slowdown, host, 0.0

    def mark(self):
        ends_at = self.free_at
        return lambda: self.clock.now >= ends_at

    def run(self, seconds, steps):
        self.free_at = self.clock.now + steps * self.host.step + self.slowdown * seconds


class Timed(Stage):
    def __init__(self, name, device, largest, fixed_seconds, position_seconds):
        sizes = ladder(8, largest, per_octave=8)
        self.name, self.lane = name, device
        self.buckets = Buckets(sizes, tuple(fixed_seconds + size * position_seconds for size in sizes))

    def example(self, size):
        return []

    def launch(self, inputs, bucket):
        self.lane.run(self.buckets.cost(bucket), len(inputs))
        return lambda: inputs


class Voice(Card, Narrator):
    """A phrase's one token is its length in frames, and a frame is one sample."""

    sample_rate, language, max_chars = FRAMES_PER_SECOND, "en", 280

    def __init__(self, name):
        self.id, self.voices = name, [name]

    def usual_seconds(self, phrase):
        return phrase.tokens[0] / FRAMES_PER_SECOND

    def narrator(self, voice, options):
        return self

    def phrases(self, sentence):
        return [Phrase([len(sentence.text) * FRAMES_PER_SECOND // CHARS_PER_SECOND])] if sentence.text else []

    def load(self, runtime):
        raise NotImplementedError


class Model:
    sample_rate = FRAMES_PER_SECOND

    def __init__(self, costs, device):
        self.stages = [Timed("text", device, *costs.text), Timed("audio", device, *costs.audio)]
        buckets, limit = self.stages[1].buckets, min(costs.audio[0] - CONTEXT, 689)
        speed = limit / FRAMES_PER_SECOND / buckets.cost(limit)
        self.ramp = Ramp.for_speed(speed, 1 / FRAMES_PER_SECOND, limit) if costs.in_chunks else None

    def speak(self, segment):
        (frames,), lead, (text, audio) = segment.tokens, segment.lead_seconds, self.stages
        yield Step(text, None, frames // 2, audio.buckets.seconds[-1] if self.ramp else audio.buckets.cost(frames))
        lead_frames = np.inf if lead is None else lead * FRAMES_PER_SECOND
        for start, end in self.ramp.cut(frames, lead_frames) if self.ramp else [(0, frames)]:
            yield Step(audio, None, end - start + CONTEXT * bool(self.ramp))
            yield Audio(bytes(2 * (end - start)))


class Worker:
    """In place of the worker's loop. `slowdown` is unknown to it, until it notices."""

    def __init__(self, clock, models, slowdown=1.0, host=FREE_HOST):
        self.device, self.links, self.segments = Device(clock, slowdown, host), {}, 0
        loaded = {name: Model(costs, self.device) for name, costs in models.items()}
        self.dispatcher = Dispatcher(loaded, True, lambda: clock.now, build=None)
        self._timer, self._beat_at, self.is_away = None, 0.0, False

    def leave(self):
        self.is_away = True
        for link in self.links:
            self.dispatcher.forget(link)
            asyncio.get_running_loop().call_later(WIRE_SECONDS, link.cut)

    def come_back(self):
        self.is_away = False
        for link in self.links:
            link.greet()

    def obey(self, link, command):
        if self.is_away:
            return
        self.segments += hasattr(command, "tokens")
        self.dispatcher.obey(link, command)
        self.turn()

    def turn(self):
        loop, dispatcher = asyncio.get_running_loop(), self.dispatcher
        dispatcher.batcher.collect()
        dispatcher.batcher.launch()
        if loop.time() >= self._beat_at:
            self._beat_at = loop.time() + BEAT_SECONDS
            dispatcher.tell_any_change_of_pace()
        while dispatcher.reports:
            link, report = dispatcher.reports.popitem()
            loop.call_later(WIRE_SECONDS, link.deliver, report)
        if self._timer:
            self._timer.cancel()
        self._timer = loop.call_at(self.device.free_at, self.turn) if dispatcher.batcher.running() else None


class Wire:
    """In place of `Link`. Its address is a `Worker`."""

    def __init__(self, core, worker, on_report, on_loss):
        self._core, self._deliveries = core, set()
        self._worker, self._on_report, self._on_loss, self._is_cut = worker, on_report, on_loss, False
        worker.links[self] = None
        self.greet()

    def greet(self):
        self._is_cut = False
        self.send(Hello())

    def send(self, command):
        asyncio.get_running_loop().call_soon(self._worker.obey, self, command.__copy__())

    def deliver(self, report):
        if seconds := len(report) * self._worker.device.host.event:
            self._deliveries.add(task := asyncio.create_task(self._deliver_in_turn(report, seconds)))
            task.add_done_callback(self._deliveries.remove)
        elif not self._is_cut:
            self._on_report(report)

    async def _deliver_in_turn(self, report, seconds):
        async with self._core:
            await spend(seconds)
            self._on_report(report)

    def cut(self):
        self._is_cut = True
        self._on_loss()

    def close(self):
        self._is_cut = True


@dataclass
class Heard:
    asked_at: float
    first_audio: float | None = None
    """Seconds after it was asked for, as are the next two."""
    last_audio: float = 0.0
    ended_after: float = 0.0
    seconds: float = 0.0
    underruns: int = 0
    error: SpeechError | None = None
    playback: Playback = field(default_factory=Playback)


class Simulation:
    """`models` gives each name's costs. There is a worker for each of `slowdowns`."""

    def __init__(self, models, slowdowns=(1.0,), front_ends=1, refusing=True, host=FREE_HOST):
        self.clock, self.chance, self.heard = Clock(), random.Random(0), []
        self.workers = [Worker(self.clock, models, slowdown, host) for slowdown in slowdowns]
        self.board = np.zeros(board_shape(front_ends, len(models), len(slowdowns)), np.int64)
        self.rest = Rest.of(np.zeros(Rest.shape(front_ends), np.int64))
        with patch("evenvox.engine.frontend.follower.open_card", Voice):
            self.front_ends = [
                FrontEnd(Shelf(models=list(models), architectures=list(models))) for _ in range(front_ends)
            ]
        self._refusing, self._host, self._cores = refusing, host, defaultdict(asyncio.Lock)

    def run(self, scenario):
        """`scenario(self)` must leave nothing behind in the books."""

        async def main():
            for row, front_end in enumerate(self.front_ends):
                self.connect(front_end, row)
                await front_end.pool.ready.wait()
            await asyncio.sleep(0.01)
            result = await scenario(self)
            assert not rows_on(self.board).any()
            return result

        loop = asyncio.SelectorEventLoop(self.clock)
        loop.set_exception_handler(lambda _, context: errors.append(context))
        errors = []
        with patch("time.monotonic", lambda: self.clock.now), asyncio.Runner(loop_factory=lambda: loop) as runner:
            result = runner.run(main())
        assert not errors
        assert not rows_on(self.board).any()
        assert not self.rest.held.any()
        return result

    def connect(self, front_end, row):
        link = partial(Wire, self._cores[front_end])
        front_end.connect(self.workers, self.board, row, refusing=self._refusing, rest=self.rest, link=link)

    def text(self, sentences=1):
        """Each lasts 2.5 to 7.5 s."""
        lengths = (self.chance.randint(7, 21) for _ in range(sentences))
        return " ".join(" ".join(self.chance.choices(WORDS, k=count)).capitalize() + "." for count in lengths)

    def open(self, text, account=None, **options):
        utterance = Utterance(self.chance.choice(self.front_ends), Options(**options), account=account)
        utterance.add_text(text, end=True)
        return utterance

    async def open_in_turn(self, text, account=None, **options):
        """Other front ends go on while this one reads."""
        async with self._cores[front_end := self.chance.choice(self.front_ends)]:
            await spend(self._host.opening)
            utterance = Utterance(front_end, Options(**options), account=account)
            await spend(self._host.reading)
            utterance.add_text(text, end=True)
            return utterance

    async def say(self, text, **options):
        self.heard.append(heard := Heard(self.clock.now))
        try:
            with await self.open_in_turn(text, **options) as utterance:
                async for chunk in utterance.chunks():
                    now, heard.last_audio = self.clock.now, self.clock.now - heard.asked_at
                    if heard.first_audio is None:
                        heard.first_audio = heard.last_audio
                    elif now > heard.playback.dry_at:
                        heard.underruns += 1
                    heard.playback.deliver(chunk.seconds, now)
                    heard.seconds += chunk.seconds
        except SpeechError as error:
            heard.error = error
        heard.ended_after = self.clock.now - heard.asked_at
        return heard

    async def burst(self, count, sentences=1, **options):
        return await asyncio.gather(*(self.say(self.text(sentences), **options) for _ in range(count)))

    async def arrivals(self, count, per_second, sentences=1, voices=(None,), **options):
        calls = []
        for _ in range(count):
            calls.append(
                asyncio.create_task(self.say(self.text(sentences), voice=self.chance.choice(voices), **options))
            )
            await asyncio.sleep(self.chance.expovariate(per_second))
        return Crowd(await asyncio.gather(*calls))


class Crowd:
    def __init__(self, calls):
        self.served = [heard for heard in calls if not heard.error]
        self.refused = [heard for heard in calls if heard.error]
        assert all(heard.error.code == "overloaded" and not heard.seconds for heard in self.refused)
        self.underruns = sum(heard.underruns for heard in self.served)
        seconds = max(heard.asked_at + heard.last_audio for heard in calls) - calls[0].asked_at
        self.per_second = len(self.served) / seconds

    @property
    def p95(self):
        return np.percentile([heard.first_audio for heard in self.served], 95)
