from dataclasses import dataclass
from typing import Literal

CacheFormat = Literal["full", "fp8", "int8", "k8v4"]
WeightFormat = Literal["full", "fp8", "int4"]


@dataclass(frozen=True, slots=True)
class Tuning:
    """How one worker uses its device. The switches are there for ablations and debugging."""

    device: str = "cpu"
    sharers: int = 1
    """The workers on this device, which divide its memory evenly."""
    threads: int | None = None
    gpu_memory_bytes: int | None = None
    kv_cache: CacheFormat = "full"
    weights: WeightFormat = "full"
    """Of autoregressive models' layers."""
    batching: bool = True
    graphs: bool = True
    compile: bool = True
    warm_up: bool = True
    """Whether a CPU times its stages before it speaks, rather than guess. A GPU always does."""
