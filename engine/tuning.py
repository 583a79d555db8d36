from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tuning:
    """How one worker uses its device. The switches are there for ablations and debugging."""

    device: str = "cpu"
    sharers: int = 1
    """The workers on this device, which divide its memory evenly."""
    threads: int | None = None
    gpu_memory_bytes: int | None = None
    batching: bool = True
    graphs: bool = True
    compile: bool = True
