"""The load generator: a pool of processes that start each round at one instant."""

import math
import multiprocessing
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Self

from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.patterns import Burst, Pattern
from evenvox.bench.load.target import Target
from evenvox.bench.load.trace import FINISHED, REFUSED
from evenvox.bench.load.worker import Assignment, Load, Tally, work
from evenvox.bench.report import scrape
from evenvox.bench.report.gpu import GpuMonitor
from evenvox.bench.report.results import Result, Round, summarize
from evenvox.engine.processes.environment import usable_cores

_SOCKETS_PER_PROCESS = 32
# The server usually shares the machine, and needs the larger part of it.
_SHARE_OF_CORES = 3 / 8
_START_NOTICE_SECONDS = 0.02


def measure(
    target: Target, patterns: Sequence[Pattern], processes: int | None = None, seed: int = 0
) -> Iterator[Result]:
    """Run the patterns on sentences one after another, yielding each result as it is known."""
    return measure_levels([[Load(target, pattern, Script(seed=seed))] for pattern in patterns], processes)


def measure_levels(levels: Sequence[Sequence[Load]], processes: int | None = None) -> Iterator[Result]:
    """The levels run one after another, and the loads of a level at once. Each load gets a result."""
    with Generator(processes) as generator:
        for load in levels[0]:
            generator.check(load)
        for loads in levels:
            yield from _measure(generator, loads)


def _measure(generator: "Generator", loads: Sequence[Load]) -> Iterator[Result]:
    target, pattern = loads[0].target, loads[0].pattern
    before = None if target.api == Api.IN_PROCESS else scrape.read_when_idle(target)
    generator.connect(loads)
    with GpuMonitor() as gpu:
        repeat_until = time.monotonic() + pattern.seconds - pattern.round_seconds
        rounds = [generator.run()]
        while time.monotonic() < repeat_until:
            generator.connect(loads)
            rounds.append(generator.run())
    after = None if before is None else scrape.read(target)
    for load, own_rounds in zip(loads, zip(*rounds, strict=True), strict=True):
        model = load.target.options.get("model") if len(loads) > 1 else None
        server = scrape.work_between(before, after, model) if before and after else None
        yield replace(summarize(load.pattern, own_rounds, gpu.use(), server), model=model)


class Generator:
    """Starts processes as they are needed, and keeps them from one run to the next."""

    def __init__(self, processes: int | None = None) -> None:
        self._most_processes = processes
        self.next_number = 0
        """Of the next text. Set it back to have the same ones spoken again."""
        self._processes: list[BaseProcess] = []
        self._pipes: list[Connection] = []
        self._teams: list[list[Connection]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self._processes if process.pid]

    def close(self) -> None:
        for process, pipe in zip(self._processes, self._pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()
        self._processes, self._pipes = [], []

    def check(self, load: Load) -> None:
        """Turn a wrong URL, key or option into one clear message rather than a table of errors."""
        self.connect([Load(load.target, Burst(1, 0.0), replace(load.script, input=Input.WORD))])
        [tally] = self.run()[0].tallies
        if (outcome := tally.traces[0].outcome) not in (FINISHED, REFUSED):
            message = f"A trial request by {load.target.api} failed ({outcome}). {tally.error_message}"
            raise BenchError(message.strip())

    def connect(self, loads: Sequence[Load]) -> None:
        """Give each load processes of its own, and have them open its sockets."""
        counts = self._divide(loads)
        while len(self._pipes) < sum(counts):
            self._start_process()
        idle = iter(self._pipes)
        self._teams = [[next(idle) for _ in range(count)] for count in counts]
        places = iter(range(sum(counts)))
        for load, team in zip(loads, self._teams, strict=True):
            for rank, pipe in enumerate(team):
                self._tell(pipe, Assignment(load, rank, len(team), self.next_number + next(places), sum(counts)))
        self._answers()

    def run(self) -> list[Round]:
        """One round of each load."""
        start_at = time.monotonic() + _START_NOTICE_SECONDS
        for team in self._teams:
            for pipe in team:
                self._tell(pipe, start_at)
        teams = self._answers()
        self.next_number += sum(map(len, teams)) * max(len(tally.traces) for team in teams for tally in team)
        return [Round(start_at, tallies) for tallies in teams]

    def _divide(self, loads: Sequence[Load]) -> list[int]:
        if loads[0].target.api == Api.IN_PROCESS:
            return [1] * len(loads)  # or each process would load the model
        sockets = [load.pattern.sockets for load in loads]
        processes = self._most_processes or _default_processes(sum(sockets))
        return [min(max(round(processes * own / sum(sockets)), 1), own) for own in sockets]

    def _start_process(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=work, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self._processes.append(process)
        self._pipes.append(ours)

    def _tell(self, pipe: Connection, message: Assignment | float) -> None:
        try:
            pipe.send(message)
        except ConnectionError:
            raise self._died() from None

    def _answers(self) -> list[list[Tally]]:
        try:
            return [[pipe.recv() for pipe in team] for team in self._teams]
        except (EOFError, ConnectionError):
            raise self._died() from None

    def _died(self) -> BenchError:
        self.close()  # the others are in the middle of a round, so the next run starts afresh
        return BenchError("A process of the load generator died")


def _default_processes(sockets: int) -> int:
    return min(math.ceil(sockets / _SOCKETS_PER_PROCESS), math.ceil(usable_cores() * _SHARE_OF_CORES))
