"""What a model is to the worker: a few batched stages, and a generator that takes one segment through them."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from evenvox.batching import Buckets
from evenvox.engine.messages import Audio, Memory, Segment, Timing
from evenvox.engine.runtime.lanes import Lane

Input = TypeVar("Input")
Output = TypeVar("Output")

TIMED_SIZES = 4


class Stage(ABC, Generic[Input, Output]):
    name: str
    lane: Lane
    sizes: tuple[int, ...]
    """Every size that it can run."""
    buckets: Buckets
    """Those that are quick enough on this device."""

    @abstractmethod
    def launch(self, inputs: list[Input], bucket: int) -> Callable[[], list[Output]]:
        """Start a batch without waiting for the device. Once the lane has run it, the result gives the outputs."""

    @abstractmethod
    def example(self, size: int) -> list[Input]:
        """Inputs that fill a batch, for timing."""

    def run(self, inputs: list[Input], bucket: int) -> list[Output]:
        """Launch a batch and wait for it."""
        with self.lane.active():
            outputs = self.launch(inputs, bucket)
        self.lane.wait()
        return outputs()

    def measure(self) -> Buckets:
        """Time a few of the sizes, and interpolate the others."""
        sizes = self.sizes
        timed = [sizes[index] for index in np.linspace(0, len(sizes) - 1, TIMED_SIZES, dtype=int)]
        seconds = [min(self._time(self.example(size), size) for _ in range(2)) for size in timed]
        return Buckets(sizes, tuple(np.interp(sizes, timed, np.maximum.accumulate(seconds)).tolist()))

    def _time(self, inputs: list[Input], bucket: int) -> float:
        started = time.perf_counter()
        self.run(inputs, bucket)
        return time.perf_counter() - started


@dataclass(slots=True)
class Step:
    """A segment's request for `size` positions in one of `stage`'s batches."""

    stage: Stage[Any, Any]
    input: Any
    size: int
    later_seconds: float = 0.0
    """The device time that it will need after this step before it has more audio."""


Speaking = Generator[Step | Audio | Timing | Memory, Any, None]
"""Yields a `Step` and is sent that step's output; yields the others for the front end."""


class Model(Protocol):
    sample_rate: int
    stages: Sequence[Stage[Any, Any]]

    def speak(self, segment: Segment) -> Speaking:
        """Closed early if the segment is cancelled, though never while one of its steps is on the device."""


def speak_alone(speaking: Speaking) -> list[Audio | Timing | Memory]:
    """Run one segment to its end with no scheduler: each step is a batch of one."""
    events: list[Audio | Timing | Memory] = []
    output = None
    while True:
        try:
            step = speaking.send(output)
        except StopIteration:
            return events
        if isinstance(step, Step):
            (output,) = step.stage.run([step.input], step.stage.buckets.fit(step.size))
        else:
            output = None
            events.append(step)
