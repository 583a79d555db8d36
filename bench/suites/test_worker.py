"""A worker's own time, with stages that cost nothing and give Piper's chunks on a GPU."""

import random
import time
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from evenvox.batching import Buckets, Ramp, ladder
from evenvox.engine.messages import Audio, Done, Segment, frames_of
from evenvox.engine.runtime import Lane
from evenvox.engine.stage import Model, Speaking, Stage, Step
from evenvox.engine.worker.dispatcher import Dispatcher

SENTENCES, FRONT_ENDS = 1000, 6
FRAME_SAMPLES, CONTEXT_FRAMES = 256, 26
RAMP = Ramp.for_speed(20_000, FRAME_SAMPLES / 22_050, limit=689)
PCM = np.ones((RAMP.limit, FRAME_SAMPLES), np.int16)


class Free(Stage[Any, Any]):
    def __init__(self, name: str, step: int, largest: int) -> None:
        self.name, self.lane, self.sizes = name, Lane(), ladder(step, largest, per_octave=8)
        self.buckets = Buckets(self.sizes, tuple(0.0005 + 0.003 * size / largest for size in self.sizes))

    def launch(self, inputs: list[Any], bucket: int) -> Callable[[], list[Any]]:
        return lambda: inputs

    def example(self, size: int) -> list[Any]:
        return []


class Stub(Model):
    sample_rate = 22_050

    def __init__(self) -> None:
        self.stages = [Free("text", 64, 4096), Free("audio", 128, 8192)]

    def speak(self, segment: Segment) -> Speaking:
        text, audio = self.stages
        yield Step(text, None, len(segment.tokens))
        for start, end in RAMP.cut(len(segment.tokens) * 7 // 3):
            yield Audio.of((yield Step(audio, PCM[start - end :].ravel(), end - start + CONTEXT_FRAMES)))


def speak(dispatcher: Dispatcher, segments: list[Segment]) -> int:
    """A few come at each turn, as they do to a saturated worker. Returns how many were done."""
    waiting, done = segments.copy(), 0
    while waiting or len(dispatcher.batcher):
        while waiting and len(dispatcher.batcher) < 512:
            segment = waiting.pop()
            dispatcher.obey(bytes([segment.id % FRONT_ENDS]), segment)
        dispatcher.batcher.collect()
        dispatcher.batcher.launch()
        while dispatcher.reports:
            _, report = dispatcher.reports.popitem()
            frames_of(report)
            done += sum(type(event) is Done for _, event in report)
    return done


def having_spoken(voices: int) -> tuple[Dispatcher, list[Segment]]:
    chance, dispatcher = random.Random(0), Dispatcher({"stub": Stub()}, True, time.monotonic, cast(Any, None))
    segments = [
        Segment(number, "stub", [1] * chance.randint(95, 275), weights=str(chance.randrange(voices)))
        for number in range(SENTENCES)
    ]
    speak(dispatcher, segments)
    return dispatcher, segments


@pytest.mark.parametrize("voices", [1, 32])
def test_a_thousand_sentences(benchmark: BenchmarkFixture, voices: int) -> None:
    assert benchmark(speak, *having_spoken(voices)) == SENTENCES


@pytest.mark.parametrize("voices", [1, 32])
def test_one_sentence_after_many_voices_have_spoken(benchmark: BenchmarkFixture, voices: int) -> None:
    dispatcher, segments = having_spoken(voices)
    assert benchmark(speak, dispatcher, segments[:1]) == 1
