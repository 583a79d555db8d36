"""One row of a comparison with a model's own package."""

from dataclasses import dataclass

from evenvox.bench.output import Row


@dataclass(frozen=True)
class PeerRun:
    package: str
    way: str
    requests: int
    mean_last_byte_ms: float
    times_real_time: float

    def row(self) -> Row:
        return {
            f"{self.package} package": self.way,
            "requests": f"{self.requests:,}",
            "mean last byte ms": f"{self.mean_last_byte_ms:,.0f}",
            "× real time": f"{self.times_real_time:,.1f}",
        }
