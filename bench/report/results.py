"""From traces to figures. These classes are also the layout of the JSON files."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evenvox.bench.load.patterns import Pattern
from evenvox.bench.load.trace import CUT_OFF, FINISHED, REFUSED, Trace
from evenvox.bench.load.worker import Tally
from evenvox.bench.report.gpu import GpuUse
from evenvox.bench.report.scrape import ServerWork

_BUSY_CPU_SHARE = 0.8


@dataclass(frozen=True)
class Round:
    start_at: float
    tallies: list[Tally]

    @property
    def traces(self) -> list[Trace]:
        return [trace for tally in self.tallies for trace in tally.traces]


@dataclass(frozen=True)
class Milliseconds:
    mean: float
    p50: float
    p95: float
    p99: float
    max: float

    @classmethod
    def of(cls, seconds: Iterable[float]) -> Self | None:
        """Percentiles are by nearest rank, so each is a value that occurred."""
        ordered = sorted(1000 * value for value in seconds)
        if not ordered:
            return None
        p50, p95, p99 = (ordered[math.ceil(len(ordered) * percent / 100) - 1] for percent in (50, 95, 99))
        return cls(statistics.fmean(ordered), p50, p95, p99, ordered[-1])


@dataclass(frozen=True)
class GeneratorLoad:
    processes: int
    cpu_share: float
    """Of one core, in the busiest process."""
    send_lag_ms: Milliseconds | None
    loop_lag_ms: Milliseconds | None

    @property
    def is_busy(self) -> bool:
        return self.cpu_share > _BUSY_CPU_SHARE

    @property
    def lag_p99_ms(self) -> float:
        return max((lag.p99 for lag in (self.send_lag_ms, self.loop_lag_ms) if lag), default=0.0)


@dataclass(frozen=True)
class Result:
    level: float
    seconds: float
    requests: int
    finished: int
    refusals: int
    errors: dict[str, int]
    first_audio_ms: Milliseconds | None
    last_byte_ms: Milliseconds | None
    underruns: int
    stalled_seconds: float
    audio_seconds: float
    times_real_time: float
    generator: GeneratorLoad
    gpu: GpuUse | None
    server: ServerWork | None
    refusal_ms: Milliseconds | None = None
    model: str | None = None
    """Where several were measured at once."""


@dataclass(frozen=True)
class Report:
    pattern: str
    level_name: str
    url: str
    api: str
    options: dict[str, Any]
    seed: int
    results: list[Result]


def summarize(pattern: Pattern, rounds: Sequence[Round], gpu: GpuUse | None, server: ServerWork | None) -> Result:
    tallies = [tally for round_ in rounds for tally in round_.tallies]
    traces = [trace for round_ in rounds for trace in round_.traces]
    finished = [trace for trace in traces if trace.outcome == FINISHED]
    failures = Counter(trace.outcome for trace in traces if trace.outcome not in (FINISHED, CUT_OFF))
    seconds = sum(max(_busy_seconds(round_), pattern.round_seconds) for round_ in rounds)
    audio_seconds = sum(trace.audio_seconds for trace in traces if trace.outcome in (FINISHED, CUT_OFF))
    return Result(
        level=pattern.level,
        seconds=seconds,
        requests=len(traces),
        finished=len(finished),
        refusals=failures.pop(REFUSED, 0),
        errors=dict(failures),
        first_audio_ms=Milliseconds.of(
            trace.first_audio_at - trace.sent_at for trace in traces if trace.first_audio_at is not None
        ),
        last_byte_ms=Milliseconds.of(trace.last_byte_at - trace.sent_at for trace in finished),
        underruns=sum(trace.underruns for trace in traces),
        stalled_seconds=sum(trace.stalled_seconds for trace in traces),
        audio_seconds=audio_seconds,
        times_real_time=audio_seconds / seconds if seconds else 0.0,
        generator=GeneratorLoad(
            processes=len(rounds[0].tallies),
            cpu_share=max(tally.cpu_share for tally in tallies),
            send_lag_ms=Milliseconds.of(trace.lag_seconds for trace in traces),
            loop_lag_ms=Milliseconds.of(lag for tally in tallies for lag in tally.loop_lags_seconds),
        ),
        gpu=gpu,
        server=server,
        refusal_ms=Milliseconds.of(trace.ended_at - trace.sent_at for trace in traces if trace.outcome == REFUSED),
    )


def _busy_seconds(round_: Round) -> float:
    """From the shared start to the last byte of audio, so that no work is counted without the time it took."""
    last_byte_at = max((trace.last_byte_at for trace in round_.traces), default=0.0)
    return last_byte_at - round_.start_at
