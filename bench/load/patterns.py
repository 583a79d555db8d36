"""The load patterns. Each says how many sockets it needs and drives one process's share of them."""

import asyncio
import math
import random
import statistics
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from evenvox.bench.load.caller import Caller
from evenvox.bench.load.inputs import Script
from evenvox.bench.load.target import Target, Text
from evenvox.bench.load.trace import CUT_OFF, FINISHED, Trace

# Without a pause, a server that refuses or fails at once would be asked again in a tight loop.
_RETRY_SECONDS = 0.25
_SAMPLED_TEXTS = 300


@dataclass
class Share:
    """One process's part of a run."""

    target: Target
    callers: dict[int, Caller]
    """By their number among the callers of all processes."""
    script: Script
    numbers: Iterator[int]
    """Of the texts that are this process's to speak."""
    chance: random.Random
    start_at: float
    traces: list[Trace] = field(default_factory=list)
    error_message: str = ""
    """Of the last failure that had one."""

    async def speak(self, caller: Caller, due_at: float | None = None, cut_at: float = math.inf) -> Trace:
        number = next(self.numbers)
        trace = await caller.speak(self.script.text(number), due_at, self.script.options(number), cut_at)
        self.traces.append(trace)
        self.error_message = caller.error_message or self.error_message
        return trace

    def retry_seconds(self) -> float:
        """Spread out, so that callers who were refused together do not come back together."""
        return _RETRY_SECONDS * self.chance.uniform(1, 2)


def _length(text: Text) -> int:
    return len(text) if isinstance(text, str) else sum(map(len, text))


async def sleep_until(moment: float) -> None:
    if (seconds := moment - time.monotonic()) > 0:
        await asyncio.sleep(seconds)


@dataclass(frozen=True)
class Pattern(ABC):
    level: float
    seconds: float

    name: ClassVar[str]
    level_name: ClassVar[str]

    @property
    def sockets(self) -> int:
        return int(self.level)

    @property
    def round_seconds(self) -> float:
        """How long one round goes on sending. Rounds are repeated until `seconds` have passed."""
        return self.seconds

    @abstractmethod
    async def drive(self, share: Share) -> None: ...


@dataclass(frozen=True)
class Burst(Pattern):
    """`level` requests at one instant."""

    name = "burst"
    level_name = "requests at once"

    @property
    def round_seconds(self) -> float:
        return 0.0

    async def drive(self, share: Share) -> None:
        await asyncio.gather(*(share.speak(caller, share.start_at) for caller in share.callers.values()))
        if self.seconds and any(trace.outcome != FINISHED for trace in share.traces):
            await asyncio.sleep(share.retry_seconds())


@dataclass(frozen=True)
class Listeners(Pattern):
    """`level` listeners, who each play a sentence in real time and then ask for the next.

    Each joins as if midway through an earlier text, and those play for `ramp_seconds` on average. Evenly spread
    starts would add to the requests that follow short texts, and the load would overshoot.
    """

    ramp_seconds: float = 5.0
    min_requests: int = 200

    name = "listeners"
    level_name = "listeners"

    @property
    def round_seconds(self) -> float:
        return self.seconds + (self.ramp_seconds if self.level > 1 else 0.0)

    async def drive(self, share: Share) -> None:
        waits = self.first_waits(share.script, len(share.callers), share.chance)
        await asyncio.gather(*map(partial(self._listen, share), share.callers.values(), waits))

    def first_waits(self, script: Script, count: int, chance: random.Random) -> list[float]:
        if self.level == 1:
            return [0.0]
        lengths = [_length(script.text(number)) for number in range(_SAMPLED_TEXTS)]
        seconds_each = self.ramp_seconds / statistics.fmean(lengths)
        # At any instant, a longer text is the more likely to be playing.
        return [chance.uniform(0, length * seconds_each) for length in chance.choices(lengths, lengths, k=count)]

    async def _listen(self, share: Share, caller: Caller, first_wait: float) -> None:
        due_at = share.start_at + first_wait
        requests_owed = math.ceil(self.min_requests / self.level)
        while due_at < share.start_at + self.round_seconds or requests_owed > 0:
            await sleep_until(due_at)
            trace = await share.speak(caller, due_at)
            now = time.monotonic()
            if trace.outcome == FINISHED:
                requests_owed -= 1
                # A lone listener skips playback: the server is idle when the next request comes either way.
                due_at = max(trace.dry_at, now) if self.level > 1 else now
            else:
                requests_owed = 0  # A failing server must not prolong the run.
                due_at = now + share.retry_seconds()


@dataclass(frozen=True)
class Arrivals(Pattern):
    """Poisson arrivals at `level` requests a second, whatever the server does."""

    name = "arrivals"
    level_name = "requests a second"

    @property
    def sockets(self) -> int:
        # Enough while a request takes under a second; beyond that, more are opened on demand.
        return math.ceil(self.level) + 8

    async def drive(self, share: Share) -> None:
        rate = self.level * len(share.callers) / self.sockets
        idle = deque(share.callers.values())

        async def arrive(due_at: float) -> None:
            caller = idle.popleft() if idle else Caller(share.target)
            await share.speak(caller, due_at)
            idle.append(caller)

        async with asyncio.TaskGroup() as requests:
            due_at = share.start_at
            while (due_at := due_at + share.chance.expovariate(rate)) < share.start_at + self.seconds:
                await sleep_until(due_at)
                requests.create_task(arrive(due_at))
        for caller in set(idle).difference(share.callers.values()):
            caller.close()


@dataclass(frozen=True)
class Saturate(Pattern):
    """`level` requests in flight, each replaced as soon as it ends."""

    cuts_off: bool = False
    """Whether to hang up when the time is over and count the audio so far, rather than wait for every request."""

    name = "saturate"
    level_name = "requests in flight"

    async def drive(self, share: Share) -> None:
        await asyncio.gather(*(self._repeat(share, caller) for caller in share.callers.values()))

    async def _repeat(self, share: Share, caller: Caller) -> None:
        end_at = share.start_at + self.seconds
        while time.monotonic() < end_at:
            trace = await share.speak(caller, cut_at=end_at if self.cuts_off else math.inf)
            if trace.outcome == CUT_OFF:
                return
            if trace.outcome != FINISHED:
                if (retry_at := time.monotonic() + share.retry_seconds()) >= end_at:
                    return
                await sleep_until(retry_at)


@dataclass(frozen=True)
class Recital(Pattern):
    """One long request, which is cut off after `seconds`."""

    name = "recital"
    level_name = "requests"

    @property
    def round_seconds(self) -> float:
        return 0.0

    async def drive(self, share: Share) -> None:
        await share.speak(share.callers[0], cut_at=share.start_at + self.seconds)
