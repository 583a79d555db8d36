"""What batching, CUDA graphs and compilation each give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenvox.bench.load.generator import measure
from evenvox.bench.load.launch import launch
from evenvox.bench.load.patterns import Listeners, Saturate
from evenvox.bench.load.target import Target
from evenvox.bench.report.output import Row, milliseconds
from evenvox.bench.report.results import Result

_UNBATCHED = "eager, unbatched"
CONFIGURATIONS = {
    _UNBATCHED: ["--no-batching", "--no-graphs", "--no-compile"],
    "+ batching": ["--no-graphs", "--no-compile"],
    "+ graphs": ["--no-compile"],
    "+ compilation": [],
}
# A few requests keep an unbatched server busy; more would only queue until they time out.
_MOST_IN_FLIGHT_UNBATCHED = 16


@dataclass(frozen=True)
class Step:
    name: str
    arguments: list[str]
    ready_seconds: float
    lone_listener: Result
    saturation: Result

    def row(self) -> Row:
        results = (self.lone_listener, self.saturation)
        return {
            "server": self.name,
            "ready s": f"{self.ready_seconds:.1f}",
            "lone first audio ms\np50 / p95": milliseconds(self.lone_listener.first_audio_ms, "p50", "p95"),
            "in\nflight": f"{self.saturation.level:,g}",
            "× real\ntime": f"{self.saturation.times_real_time:,.1f}",
            "errors": f"{sum(sum(result.errors.values()) for result in results):,}",
            "refused": f"{sum(result.refusals for result in results):,}",
        }


def ablate(server_arguments: Sequence[str], seconds: float, in_flight: int) -> Iterator[Step]:
    for name, switches in CONFIGURATIONS.items():
        arguments = [*server_arguments, *switches, "--no-admission"]  # the slow ones would refuse most of the load
        level = min(in_flight, _MOST_IN_FLIGHT_UNBATCHED) if name == _UNBATCHED else in_flight
        with launch(arguments) as server:
            patterns = [Listeners(1, seconds / 2, min_requests=1), Saturate(level, seconds)]
            lone_listener, saturation = measure(Target(server.url), patterns)
        yield Step(name, arguments, server.ready_seconds, lone_listener, saturation)
