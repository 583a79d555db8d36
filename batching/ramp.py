"""Chunk sizes: small at first for latency, then growing for efficiency."""

from collections.abc import Iterator
from dataclasses import dataclass

SHORTEST_FIRST_SECONDS = 0.19


@dataclass(frozen=True, slots=True)
class Ramp:
    """Sizes are in the model's frames. A chunk is `growth` times what precedes it, from `first` up to `limit`."""

    first: int
    growth: float
    limit: int

    @classmethod
    def for_speed(cls, times_real_time: float, frame_seconds: float, limit: int) -> "Ramp":
        """A ramp gentle enough that each chunk is made well before the ones ahead of it have been played."""
        first_seconds = max(SHORTEST_FIRST_SECONDS, 2 / times_real_time)
        growth = min(times_real_time / 6, 4.0)
        return cls(min(int(first_seconds / frame_seconds), limit), growth, limit)

    def size(self, before: float) -> int:
        """Of the chunk that follows `before` frames."""
        return int(min(max(self.growth * before, self.first), self.limit))

    def cut(self, frames: int, lead: float = 0.0) -> Iterator[tuple[int, int]]:
        """The (start, end) chunks of `frames`, for a listener who already holds `lead` frames."""
        start = 0
        while start < frames:
            size = self.size(lead + start)
            left = frames - start
            # A short tail would pay for a whole window's context, so the chunk before takes it along.
            end = frames if left <= min(size + size // 2, self.limit) else start + size
            yield start, end
            start = end
