"""Qwen3-TTS's real generator and engine in a `Simulation`, on three made-up lanes that share one GPU."""

import asyncio
import random
from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import numpy as np

from evenvox.batching import PagePool, ladder
from evenvox.engine.autoregressive import Engine
from evenvox.engine.autoregressive.cache import Cache
from evenvox.engine.models.card import Phrase
from evenvox.engine.models.qwen3_tts import model as qwen3_tts
from evenvox.engine.models.qwen3_tts.codec import GPU_SIZES, CodecStage
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, Details
from evenvox.engine.models.qwen3_tts.prompts import expected_frames
from evenvox.engine.stage import Stage
from evenvox.engine.worker.dispatcher import Dispatcher
from evenvox.engine.worker.loop import MAX_COMMANDS_PER_TURN
from support import simulation
from support.simulation import BEAT_SECONDS, WIRE_SECONDS, Host, Simulation, spend

NAME, SAMPLES_PER_FRAME, SAMPLE_RATE = "qwen3-tts", 2, 25
CHARS_PER_TOKEN, PAGE_SIZE = 5, 32
OVERLAP = 1.1  # lanes that run together get this much done, for each second that one would
SPIN_SECONDS = 2.5e-4
FRONT_END = Host(opening=1.5e-4, reading=3e-4, event=3e-5)
SEGMENT_SECONDS, RESUME_SECONDS, LAUNCH_SECONDS = 1.5e-4, 4e-5, 1.5e-4  # of the worker's Python

# Milliseconds by size, alone on an H100.
TALKER = {2: 2.4, 32: 2.4, 64: 4.5, 234: 6.3, 512: 9.5, 768: 12.5}
CODEC = {2: 0.75, 512: 6.5}
PREFILL = {64: 2.0, 4096: 22}


@dataclass(frozen=True)
class Machine:
    """How many times as long as with an H100 things take, and the memory of one that is held to 22 GiB."""

    talker: float = 1.0
    prefill: float = 1.0
    codec: float = 1.0
    host: float = 1.0
    cache_cells: int = 106_080
    slots: int = 830


class Gpu:
    """Busy lanes take turns by the kernel, so a batch of long kernels holds up one of many short ones."""

    host = FRONT_END

    def __init__(self, clock):
        self.clock, self.lanes, self._at = clock, [], clock.now

    @property
    def batches(self):
        return sum(len(lane.seconds) for lane in self.lanes)

    def advance(self):
        """Up to the present. Returns the seconds until a batch next ends."""
        while busy := [lane for lane in self.lanes if lane.left]:
            weights = sum(lane.weight for lane in busy)
            rates = [min(OVERLAP * lane.weight / weights, 1) for lane in busy]
            next_seconds = min(lane.left[0] / rate for lane, rate in zip(busy, rates, strict=True))
            seconds = min(next_seconds, self.clock.now - self._at)
            self._at += seconds
            for lane, rate in zip(busy, rates, strict=True):
                lane.left[0] -= rate * seconds
                if lane.left[0] < 1e-9:
                    lane.left.popleft()
                    lane.ended += 1
            if seconds < next_seconds:
                return next_seconds - seconds
        self._at = self.clock.now
        return np.inf


class Lane:
    depth, active, is_timed = 2, nullcontext, True

    def __init__(self, gpu, kernels):
        self.kernels, self.seconds, self.left, self.ended = kernels, [], deque(), 0
        gpu.lanes.append(self)

    @property
    def weight(self):
        return self.seconds[self.ended] / self.kernels

    def run(self, seconds):
        self.seconds.append(seconds)
        self.left.append(seconds)

    def mark(self):
        count = self.ended + len(self.left)
        return lambda: self.ended >= count


class Costed(Stage):
    def __init__(self, name, lane, sizes, milliseconds, factor):
        self.name, self.lane, self.sizes = name, lane, sizes
        seconds = factor * np.interp(sizes, list(milliseconds), list(milliseconds.values())) / 1e3
        self._seconds = dict(zip(sizes, seconds.tolist(), strict=True))

    def example(self, size):
        return []

    def launch(self, inputs, bucket):
        self.lane.run(self._seconds[bucket])
        outputs = self._outputs(inputs)
        return lambda: outputs

    def _outputs(self, inputs):
        return inputs

    def _time(self, inputs, bucket):
        return self._seconds[bucket]


class Codec(Costed):
    max_frames, step = CodecStage.max_frames, CodecStage.step

    def prime(self, slot, voice):
        return ()

    def _outputs(self, inputs):
        return [np.full(SAMPLES_PER_FRAME * len(piece.codes), 1000, np.int16) for piece in inputs]


class Decoder(Costed):
    """A prompt's last token is the number of frames after which the sequence ends."""

    repeats = True

    @cached_property
    def _seats(self):
        return {}

    def seat(self, sequence):
        frames = int(sequence.tokens[sequence.prompt_length - 1, 0])
        self._seats[sequence.seat] = SimpleNamespace(left=frames - sequence.generated, made=0)
        return self._seats[sequence.seat]

    def unseat(self, sequence):
        seat = self._seats[sequence.seat]
        sequence.tokens = np.concatenate([sequence.tokens, np.zeros((min(seat.made, seat.left), 1), np.int32)])
        sequence.prefilled, sequence.ended = len(sequence.tokens), seat.made > seat.left

    def _outputs(self, inputs):
        for seat in inputs:
            seat.made += 1
        return [row for row, seat in enumerate(inputs) if seat.made > seat.left]


class Talker:
    end_token, first_rows = 0, (0,)

    @property
    def head(self):
        return self

    def prompt(self, details):
        return np.array(details.text, np.int32)[:, None]

    def queued(self, details):
        return None


class Model(qwen3_tts.Qwen3Tts):
    sample_rate = SAMPLE_RATE

    def __init__(self, machine, gpu):
        self.talker, self._slots = Talker(), PagePool(range(machine.slots))
        self._decoder = Decoder("talker", Lane(gpu, 700), (2, 4, 6, *ladder(8, 768, 4)), TALKER, machine.talker)
        prefill = Costed("prefill", Lane(gpu, 250), ladder(64, 4096, 2), PREFILL, machine.prefill)
        self.codec = Codec("codec", Lane(gpu, 200), GPU_SIZES, CODEC, machine.codec)
        self.stages = [prefill, self._decoder, self.codec]
        for stage, limits in zip(self.stages, [(0.016, 1024), (0.016, 8), (0.008, 16)], strict=True):
            stage.buckets = stage.measure(*limits)
        cache, self.engine = Cache.__new__(Cache), Engine.__new__(Engine)
        cache.page_size, cache.pool = PAGE_SIZE, PagePool(range(1, machine.cache_cells // PAGE_SIZE))
        cache._cells = np.arange(machine.cache_cells).reshape(-1, PAGE_SIZE)
        vars(self.engine).update(max_length=2048, cache=cache, prefill=prefill, decoders={self.talker: self._decoder})
        self.engine._count_pages = lambda: None
        self._decode_details = msgspec.msgpack.Decoder(Details).decode
        self._share_a_gpu()


class Voice(simulation.Voice):
    sample_rate, max_chars = SAMPLE_RATE, 300
    opening_rows, shared_rows, withheld_frames, frames = 12, 0, 1, None

    def usual_seconds(self, phrase):
        return expected_frames(phrase.tokens) * FRAME_SECONDS

    def phrases(self, sentence):
        return [Phrase([0] * round(len(sentence.text) / CHARS_PER_TOKEN + 1))] if sentence.text else []

    def details(self, phrase):
        expected = expected_frames(phrase.tokens)
        frames = self.frames or round(expected * random.Random(expected).uniform(0.7, 1.3))
        text = [0] * self.opening_rows + phrase.tokens[1:] + [frames]
        lengths = {"min_frames": self.frames or 2, "max_frames": self.frames, "withheld_frames": self.withheld_frames}
        return msgspec.msgpack.encode(Details(text, b"", [], self.shared_rows, expected, **lengths))


class Worker(simulation.Worker):
    """Its loop spins as the real one does, and its Python takes time."""

    def __init__(self, clock, models, slowdown, host):
        self.device, self.links, self._machine = Gpu(clock), {}, models[NAME]
        self.model = Model(self._machine, self.device)
        self.dispatcher = Dispatcher({NAME: self.model}, True, lambda: clock.now, build=None)
        self._commands, self._task, self._beat_at = deque(), None, 0.0

    def obey(self, link, command):
        self._commands.append((link, command))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._serve())

    async def _serve(self):
        loop, dispatcher, batcher = asyncio.get_running_loop(), self.dispatcher, self.dispatcher.batcher
        while self._commands or len(batcher):
            for _ in range(min(len(self._commands), MAX_COMMANDS_PER_TURN)):
                await self._spend(SEGMENT_SECONDS)
                dispatcher.obey(*self._commands.popleft())
            self.device.advance()
            flights = batcher.running()
            batcher.collect()
            await self._spend(RESUME_SECONDS * sum(len(each.batch.leaving) for each in flights if each.landed()))
            if loop.time() >= self._beat_at:
                self._beat_at = loop.time() + BEAT_SECONDS
                dispatcher.tell_any_change_of_pace()
            while dispatcher.reports:
                link, report = dispatcher.reports.popitem()
                loop.call_later(WIRE_SECONDS, link.deliver, report)
            self.device.advance()
            before = self.device.batches
            batcher.launch()
            if launched := self.device.batches - before:
                await self._spend(launched * LAUNCH_SECONDS)
            else:
                await spend(min(self.device.advance(), SPIN_SECONDS))

    async def _spend(self, seconds):
        await spend(self._machine.host * seconds)


def simulate(scenario, machine, **voice):
    """`voice` replaces attributes of `Voice`."""
    with (
        patch.multiple(simulation, Worker=Worker, Voice=type("Voice", (Voice,), voice)),
        patch.object(qwen3_tts, "SAMPLES_PER_FRAME", SAMPLES_PER_FRAME),
    ):
        return Simulation({NAME: machine}, front_ends=8, host=FRONT_END).run(scenario)
