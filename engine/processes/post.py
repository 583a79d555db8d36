"""A place in a server, held by one process after another."""

import pkgutil
from collections.abc import Callable
from typing import Literal

import msgspec

from evenvox.engine.processes.shared import Table
from evenvox.engine.processes.tally import count_in, zero_gauges

Role = Literal["worker", "front-end"]


class Post(msgspec.Struct, frozen=True):
    role: Role
    index: int
    beats: Table
    """Its one cell counts heartbeats. That is 0 until the process is ready, and once it has ended."""
    tally: int
    log_setup: str
    """Names the server's function that takes `json_logs`, since the engine knows no server."""
    json_logs: bool

    def __str__(self) -> str:
        return f"{self.role}-{self.index}"

    @property
    def descriptors(self) -> tuple[int, ...]:
        return self.beats.descriptor, self.tally

    def take(self, is_replacement: bool) -> None:
        """Has this process log and count as the server's. Call before anything imports the metrics."""
        count_in(self.tally)
        from evenvox.engine import metrics

        pkgutil.resolve_name(self.log_setup)(self.json_logs)
        metrics.RESTARTS.labels(self.role).inc(is_replacement)

    def heart(self) -> Callable[[], None]:
        beats = self.beats.map()

        def beat() -> None:
            beats[0] += 1

        return beat

    def vacate(self) -> None:
        zero_gauges(self.tally)
        self.beats.map()[0] = 0
