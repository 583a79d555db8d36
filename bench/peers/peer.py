"""What the comparisons with other packages share."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evenvox.bench.errors import BenchError
from evenvox.bench.load.caller import Caller
from evenvox.bench.load.trace import FINISHED, Trace
from evenvox.bench.report.output import Row

# After their work, onnxruntime's and OpenMP's threads spin for up to 200 ms, on cores that the other side needs.
SETTLE_SECONDS = 0.5

Speak = Callable[[str], float]
"""Speaks a text, and returns the seconds of audio."""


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


def import_peer(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise BenchError(f"This comparison needs the peer: pip install {package}") from None


async def finished(caller: Caller, text: str) -> Trace:
    """A comparison means nothing once a request has failed."""
    trace = await caller.speak(text)
    if trace.outcome != FINISHED:
        raise BenchError(f"A request failed ({trace.outcome}). {caller.error_message}".strip())
    return trace
