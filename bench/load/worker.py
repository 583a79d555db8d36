"""One process of the load generator. Each round, it takes an `Assignment`, connects, waits to start and reports."""

import asyncio
import contextlib
import gc
import itertools
import random
import resource
import signal
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

import uvloop

from evenvox.bench.load.caller import Caller
from evenvox.bench.load.inputs import Script
from evenvox.bench.load.patterns import Pattern, Share, sleep_until
from evenvox.bench.load.target import Options, Target
from evenvox.bench.load.trace import Trace

# Few enough that all the processes together stay within a listen backlog of 128.
_HANDSHAKES_AT_ONCE = 16
_LAG_PROBE_SECONDS = 0.01


@dataclass(frozen=True)
class Load:
    target: Target
    pattern: Pattern
    script: Script


@dataclass(frozen=True)
class Assignment:
    load: Load
    rank: int
    processes: int
    """That share this load."""
    first_number: int
    stride: int
    """Between the numbers of its texts, so that no process of any load speaks another's."""


@dataclass(frozen=True)
class Tally:
    traces: list[Trace]
    loop_lags_seconds: list[float]
    """How late a timer fired, sampled throughout: audio may have waited as long for its timestamp."""
    cpu_share: float
    error_message: str = ""


def work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS reports no limit, yet has one.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # A collection would stall every socket and be blamed on the server, so they happen only between rounds.
    gc.freeze()
    gc.disable()
    with contextlib.suppress(EOFError, BrokenPipeError):
        uvloop.run(_serve(pipe))


async def _serve(pipe: Connection) -> None:
    callers: list[Caller] = []
    while True:
        # Waiting in a thread leaves the loop free to answer pings, so sockets last from round to round.
        order: Assignment = await asyncio.to_thread(pipe.recv)
        target, pattern, script = order.load.target, order.load.pattern, order.load.script
        numbers = range(order.rank, pattern.sockets, order.processes)
        while len(callers) > len(numbers) or (callers and callers[-1].target != target):
            callers.pop().close()
        callers += [Caller(target) for _ in numbers[len(callers) :]]
        await _connect(callers, script.options(order.first_number), target.timeout_seconds)
        script.text(0)  # a book is written once, and not on the clock
        gc.collect()
        pipe.send(None)
        share = Share(
            target,
            callers=dict(zip(numbers, callers, strict=True)),
            script=script,
            numbers=itertools.count(order.first_number, order.stride),
            chance=random.Random(f"{script.seed} {order.first_number}"),
            start_at=await asyncio.to_thread(pipe.recv),
        )
        pipe.send(await _run(pattern, share))


async def _connect(callers: list[Caller], options: Options, timeout_seconds: float) -> None:
    waiting = iter(callers)
    give_up_at = time.monotonic() + timeout_seconds

    async def connect_in_turn() -> None:
        while time.monotonic() < give_up_at and (caller := next(waiting, None)):
            await caller.connect(options)

    await asyncio.gather(*(connect_in_turn() for _ in range(_HANDSHAKES_AT_ONCE)))


async def _run(pattern: Pattern, share: Share) -> Tally:
    await sleep_until(share.start_at)
    lags_seconds: list[float] = []
    probe = asyncio.create_task(_probe_lag(lags_seconds))
    wall_before, cpu_before = time.monotonic(), time.process_time()
    await pattern.drive(share)
    cpu_share = (time.process_time() - cpu_before) / (time.monotonic() - wall_before)
    probe.cancel()
    return Tally(share.traces, lags_seconds, cpu_share, share.error_message)


async def _probe_lag(lags_seconds: list[float]) -> None:
    while True:
        due_at = time.monotonic() + _LAG_PROBE_SECONDS
        await asyncio.sleep(_LAG_PROBE_SECONDS)
        lags_seconds.append(max(time.monotonic() - due_at, 0.0))
