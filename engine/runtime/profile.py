"""All that a stage must know about the kind of device that it runs on."""

from dataclasses import dataclass

import torch

from evenvox.batching import ladder


@dataclass(frozen=True, slots=True)
class Profile:
    half: torch.dtype
    fixed_shapes: bool
    """Whether each size is a CUDA graph, so that sizes must be few, and shapes cannot follow the data."""
    batch_seconds: float
    window_batch_seconds: float
    """For a stage whose windows overlap, where each cut in a sentence costs a CPU as much as 25 more frames."""
    few_rows: tuple[int, ...]
    """A repeating stage's sizes below its ladder."""
    streams: int
    """How many may keep state on the device at once."""
    cache_cells: int | None
    """Of a KV cache. None is the device's spare memory."""
    voices: int
    """The most whose weights are kept ready, if memory allows."""

    def sizes(self, step: int, most: int, per_octave: int, *, needed: int, least: int = 1) -> tuple[int, ...]:
        """A GPU's `ladder`. A CPU gains little from large batches, so its sizes are close together up to `needed`."""
        sizes = ladder(step, most, per_octave) if self.fixed_shapes else ladder(4, needed, per_octave=64)
        return tuple(size for size in sizes if size >= least)


GPU = Profile(
    half=torch.float16,
    fixed_shapes=True,
    batch_seconds=0.004,
    window_batch_seconds=0.004,
    few_rows=(2, 4, 6),  # the compiler would treat a size of 1 as a special case
    streams=2048,
    cache_cells=None,
    voices=256,
)
CPU = Profile(
    half=torch.float32,
    fixed_shapes=False,
    batch_seconds=0.1,
    window_batch_seconds=0.25,
    few_rows=(1, 2),
    streams=32,
    cache_cells=16_384,
    voices=6,
)
