"""What a server still holds after many unruly callers."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx
import psutil

from evenvox.bench.load.launch import Server
from evenvox.bench.report.output import Row
from evenvox.bench.report.scrape import parse
from evenvox.bench.soak import unruly

MIB = 2**20
MAX_GROWTH = 0.05
WARM_UP_SHARE = 0.2
SETTLING_SECONDS = 30.0


@dataclass(frozen=True)
class Findings:
    outcomes: dict[str, int]
    seconds: float
    left: dict[str, int]
    """The streams, segments and KV pages that were never freed."""
    restarts: int
    warm_bytes: int
    final_bytes: int

    @property
    def growth(self) -> float:
        return self.final_bytes / self.warm_bytes - 1

    def problems(self) -> list[str]:
        failures = {name: count for name, count in self.outcomes.items() if name not in unruly.EXPECTED}
        problems = [f"{count:,} requests ended in {name}" for name, count in failures.items()]
        problems += [f"{count:,} {name} were left" for name, count in self.left.items() if count]
        if self.restarts:
            problems.append(f"{self.restarts} processes were replaced")
        if self.growth > MAX_GROWTH:
            problems.append(f"memory grew by {self.growth:.1%}")
        return problems

    def row(self) -> Row:
        return {
            **{name: f"{count:,}" for name, count in sorted(self.outcomes.items())},
            "seconds": f"{self.seconds:.0f}",
            **{f"{name}\nleft": f"{count:,}" for name, count in self.left.items()},
            "MiB\nwarm": f"{self.warm_bytes / MIB:,.0f}",
            "MiB\nafter": f"{self.final_bytes / MIB:,.0f}",
            "growth": f"{self.growth:+.1%}",
        }


def look_for_leaks(
    server: Server, requests: int, in_flight: int, seed: int, options: Mapping[str, Any] = {}
) -> Findings:
    """`options` go with every request."""
    restarts = _total(server, "restarts_total")
    asyncio.run(unruly.call(server.url, round(WARM_UP_SHARE * requests), in_flight, f"warm-up {seed}", options))
    _left_once_settled(server)
    warm_bytes, started_at = _memory_bytes(server), time.monotonic()
    outcomes = asyncio.run(unruly.call(server.url, requests, in_flight, str(seed), options))
    seconds, left = time.monotonic() - started_at, _left_once_settled(server)
    restarts = _total(server, "restarts_total") - restarts
    return Findings(dict(outcomes), seconds, left, restarts, warm_bytes, _memory_bytes(server))


def _left_once_settled(server: Server) -> dict[str, int]:
    give_up_at = time.monotonic() + SETTLING_SECONDS
    while True:
        left = {
            "streams": _total(server, "active_streams"),
            "segments": _total(server, "active_segments"),
            "KV pages": _total(server, "cache_pages", state="used"),
        }
        if not any(left.values()) or time.monotonic() > give_up_at:
            return left
        time.sleep(0.1)


def _total(server: Server, name: str, **labels: str) -> int:
    exposition = httpx.get(f"{server.url}/metrics", timeout=SETTLING_SECONDS, trust_env=False).raise_for_status().text
    samples = parse(exposition).items()
    return round(sum(n for (found, has), n in samples if found == f"evenvox_{name}" and has >= set(labels.items())))


def _memory_bytes(server: Server) -> int:
    """Resident in all of its processes, espeak's too, less the libraries and weights that are mapped from files."""
    time.sleep(1)  # until the processes have noticed that they are idle
    parent = psutil.Process(server.pid)
    usages = [process.memory_info() for process in (parent, *parent.children(recursive=True))]
    return sum(usage.rss - usage.shared for usage in usages)
