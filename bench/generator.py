"""The load generator: a pool of processes that start each round at one instant."""

import asyncio
import math
import multiprocessing
import os
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from evenvox.bench import scrape
from evenvox.bench.caller import Caller
from evenvox.bench.errors import BenchError
from evenvox.bench.gpu import GpuMonitor
from evenvox.bench.patterns import Pattern
from evenvox.bench.results import Result, Round, summarize
from evenvox.bench.sentences import sentence
from evenvox.bench.target import Target
from evenvox.bench.trace import FINISHED, REFUSED
from evenvox.bench.worker import Order, Tally, work

_SOCKETS_PER_PROCESS = 32
# The server usually shares the machine, and needs the larger part of it.
_SHARE_OF_CORES = 3 / 8
_START_NOTICE_SECONDS = 0.05


def measure(
    target: Target, patterns: Sequence[Pattern], processes: int | None = None, seed: int = 0
) -> Iterator[Result]:
    """Run the patterns one after another, yielding each result as it is known."""
    asyncio.run(_check(target, sentence(-1, seed)))
    counts = [min(processes or default_processes(pattern.sockets), pattern.sockets) for pattern in patterns]
    with _Pool(target, max(counts), seed) as pool:
        for pattern, count in zip(patterns, counts, strict=True):
            before = scrape.read_when_idle(target)
            pool.connect(pattern, count)
            with GpuMonitor() as gpu:
                repeat_until = time.monotonic() + pattern.seconds - pattern.round_seconds
                rounds = [pool.run()]
                while time.monotonic() < repeat_until:
                    pool.connect(pattern, count)
                    rounds.append(pool.run())
            server = None if before is None else scrape.work_since(before, target)
            yield summarize(pattern, rounds, gpu.use(), server)


def default_processes(sockets: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(math.ceil(sockets / _SOCKETS_PER_PROCESS), math.ceil(cores * _SHARE_OF_CORES))


async def _check(target: Target, text: str) -> None:
    """Turn a wrong URL, key or option into one clear message rather than a table of errors."""
    caller = Caller(target)
    trace = await caller.speak(text)
    caller.close()
    if trace.outcome not in (FINISHED, REFUSED):
        raise BenchError(f"A trial request to {target.url} failed ({trace.outcome}). {caller.error_message}".strip())


class _Pool:
    def __init__(self, target: Target, size: int, seed: int) -> None:
        self._seed = seed
        self._next_sentence = 0
        self._processes: list[BaseProcess] = []
        self._pipes: list[Connection] = []
        self._connected: list[Connection] = []
        context = multiprocessing.get_context("spawn")
        for _ in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=work, args=(theirs, target), daemon=True)
            process.start()
            theirs.close()
            self._processes.append(process)
            self._pipes.append(ours)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
            process.join()
        for pipe in self._pipes:
            pipe.close()

    def connect(self, pattern: Pattern, processes: int) -> None:
        self._connected = self._pipes[:processes]
        for rank, pipe in enumerate(self._connected):
            pipe.send(Order(pattern, rank, processes, self._next_sentence, self._seed))
        self._answers()

    def run(self) -> Round:
        start_at = time.monotonic() + _START_NOTICE_SECONDS
        for pipe in self._connected:
            pipe.send(start_at)
        tallies = self._answers()
        self._next_sentence += len(tallies) * max(len(tally.traces) for tally in tallies)
        return Round(start_at, tallies)

    def _answers(self) -> list[Tally]:
        try:
            return [pipe.recv() for pipe in self._connected]
        except (EOFError, ConnectionError):
            raise BenchError("A process of the load generator died") from None
