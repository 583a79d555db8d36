"""What is asked of a generator, and what is reported of it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evenvox.bench.report.output import Row

SAMPLING: dict[str, Any] = {"temperature": 0.8, "top_p": 0.95, "top_k": 50}


class Work(NamedTuple):
    """`batch` requests at one instant. Lengths are in tokens."""

    batch: int
    prompt: int
    output: int

    @property
    def length(self) -> int:
        return self.prompt + self.output


# From other cards and other runs: context, not a comparison.
PUBLISHED = {
    ("llama3-8b", Work(100, 128, 512)): "vLLM 0.4.2, AWQ, on an unnamed card: 3,321 total tokens a second",
    ("llama2-7b", Work(1, 128, 128)): "LMDeploy, 4-bit, on an A100: 246 output tokens a second",
    ("llama2-7b", Work(64, 128, 128)): "LMDeploy on an A100: 4,099 output tokens a second",
}


@dataclass
class Figures:
    engine: str
    batch: int
    prompt: int
    output: int
    requests_per_second: float
    output_tokens_per_second: float
    total_tokens_per_second: float
    first_token_ms: dict[str, float]
    per_token_ms: dict[str, float]
    peak_memory_gib: float
    share_of_floor: float | None

    @classmethod
    def of(
        cls, engine: str, work: Work, times: list[list[float]], memory_bytes: int, floor_seconds: float | None = None
    ) -> "Figures":
        """`times` is [request, token], in seconds from the start."""
        arrivals_ms = 1000 * np.array(times)
        (requests, made), seconds = arrivals_ms.shape, float(arrivals_ms.max()) / 1000
        first, gaps = arrivals_ms[:, 0], np.diff(arrivals_ms)
        return cls(
            engine,
            *work,
            requests / seconds,
            requests * made / seconds,
            requests * (work.prompt + made) / seconds,
            {"min": float(first.min()), "mean": float(first.mean()), "max": float(first.max())},
            {f"p{rank}": float(np.percentile(gaps, rank)) for rank in (50, 75, 95, 99)},
            memory_bytes / 2**30,
            floor_seconds and floor_seconds / seconds,
        )

    def row(self) -> Row:
        return {
            "engine": self.engine,
            "batch": f"{self.batch:,}",
            "in": f"{self.prompt:,}",
            "out": f"{self.output:,}",
            "requests\na second": f"{self.requests_per_second:,.2f}",
            "output\ntokens/s": f"{self.output_tokens_per_second:,.0f}",
            "total\ntokens/s": f"{self.total_tokens_per_second:,.0f}",
            "first token ms\nmin / mean / max": " / ".join(f"{ms:,.1f}" for ms in self.first_token_ms.values()),
            "per token ms\np50 / p75 / p95 / p99": " / ".join(f"{ms:,.2f}" for ms in self.per_token_ms.values()),
            "peak\nGiB": f"{self.peak_memory_gib:.1f}",
            "share of\nthe floor": None if self.share_of_floor is None else f"{self.share_of_floor:.0%}",
        }
