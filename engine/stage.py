"""What a model is to the worker: a few batched stages, and a generator that takes one segment through them."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np

from evenvox.batching import Buckets, Lease
from evenvox.batching.line import RIDE_ALONG_COST
from evenvox.engine.messages import Audio, Memory, Segment, Timing

if TYPE_CHECKING:
    from evenvox.engine.runtime import Lane

Input = TypeVar("Input")
Output = TypeVar("Output")

TIMED_SIZES = 5
SLOW_SECONDS = 0.05
GUESSED_ROOM = 2  # an untimed stage takes batches of this many times what it must hold
QUICKER = 0.85  # a smaller gain may be chance


class Stage(ABC, Generic[Input, Output]):
    name: str
    lane: "Lane"
    sizes: tuple[int, ...]
    """Every size that it can run."""
    buckets: Buckets
    """Those that are quick enough on this device."""
    repeats = False
    """Whether a `Step` stays for many batches, one row in each. The outputs are then the rows that want no more."""
    partner: "Stage[Any, Any] | None" = None
    """Joins a repeating stage and the one that feeds it, both ways, if each has batches too long to miss."""
    ride_along_cost = RIDE_ALONG_COST
    is_linear = False
    """Whether its time is in proportion to the size even for its smallest batch, so that no other need be timed."""
    recent_seconds = 0.0
    """What its batches have lately taken, with other lanes competing for the device."""

    @property
    def slowest_seconds(self) -> float:
        """What to allow for a batch of any size."""
        return max(self.buckets.seconds[-1], self.recent_seconds)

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

    def measure(self, max_seconds: float, at_least: int) -> Buckets:
        """The buckets that are quick enough, or needed to hold `at_least`."""
        self._limits = max_seconds, at_least
        if not self.lane.is_timed:
            return self._quick_buckets({size: max_seconds * size / (GUESSED_ROOM * at_least) for size in self.sizes})
        return self._quick_buckets(dict(self._timings()))

    def measure_again(self) -> Iterator[bool]:
        """Yields after each size that it times, and at last whether it has taken new `buckets`, for being quicker."""
        timings = {}
        for size, seconds in self._timings():
            timings[size] = seconds
            yield False
        fresh, largest = self._quick_buckets(timings), self.buckets.largest
        if is_quicker := fresh.largest >= largest and fresh.cost(largest) < QUICKER * self.buckets.cost(largest):
            self.buckets, self.recent_seconds = fresh, 0.0
        yield is_quicker

    def _timings(self) -> Iterator[tuple[int, float]]:
        """A few sizes, up to one that is slow. By then the time has long been in proportion to the size."""
        for count, index in enumerate(np.linspace(0, len(self.sizes) - 1, TIMED_SIZES, dtype=int)):
            size = self.sizes[index]
            yield size, (seconds := min(self._time(self.example(size), size) for _ in range(2)))
            if self.is_linear or (count and seconds > SLOW_SECONDS):
                return

    def _quick_buckets(self, timings: dict[int, float]) -> Buckets:
        (max_seconds, at_least), last = self._limits, max(timings)
        timings[self.sizes[-1]] = timings[last] * self.sizes[-1] / last
        seconds = np.interp(self.sizes, list(timings), np.maximum.accumulate(list(timings.values()))).tolist()
        # Where even the smallest batch is slow, as without CUDA graphs, much larger ones cost little more.
        return Buckets(self.sizes, tuple(seconds)).within(max(max_seconds, 2 * seconds[0]), at_least)

    def _time(self, inputs: list[Input], bucket: int) -> float:
        started = time.perf_counter()
        self.run(inputs, bucket)
        return time.perf_counter() - started


@dataclass(slots=True)
class Step:
    """A request for `size` positions in one of `stage`'s batches, or for a row in `size` batches if it repeats."""

    stage: Stage[Any, Any]
    input: Any
    size: int
    later_seconds: float = 0.0
    """The device time that it will need after this step before it has more audio."""

    @property
    def seconds(self) -> float:
        """How long before its listener needs more audio it is due."""
        return self.later_seconds + (self.size * self.stage.slowest_seconds if self.stage.repeats else 0.0)


@dataclass(slots=True)
class Claim:
    """A request that `lease` hold `pages` in all. The segment goes on once it does, or once it is evicted."""

    lease: Lease
    pages: int


Speaking = Generator[Step | Claim | Future[Any] | Audio | Timing | Memory, Any, None]
"""Waits by yielding a `Claim`, a `Future`, or a `Step` whose output it is sent.

The others are for the front end, and are answered with the seconds of audio that its listener holds, if it has one.
"""


class Model(Protocol):
    sample_rate: int
    stages: Sequence[Stage[Any, Any]]

    def speak(self, segment: Segment) -> Speaking:
        """Closed early if the segment is cancelled, though never while one of its steps is on the device."""
