"""Chunk sizes: small at first for latency, then growing for efficiency."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

SHORTEST_FIRST_SECONDS = 0.19
STEP_SECONDS = 0.001  # about what a chunk costs the host, so one that the device makes sooner is not worth cutting
MANY_VOICES, MANY_SENTENCES = 3, 16
USABLE_LEAD = 0.75  # the rest is for the network, and for a load that grows meanwhile
TURN_STEPS = 4  # what a chunk takes besides its own steps: its audio, and the waits on either side
# Streams that start together end their chunks together. Past this many, the host's time for each outlasts those waits.
FEW_STREAMS, STREAM_SECONDS = 150, 0.0002


@dataclass(frozen=True, slots=True)
class Ramp:
    """Sizes are in the model's frames. A chunk is `growth` times what precedes it, from `first` up to `limit`."""

    first: int
    growth: float
    limit: int
    cheap: int = 0
    """No chunk but the first is shorter."""

    @classmethod
    def for_speed(cls, times_real_time: float, frame_seconds: float, limit: int) -> "Ramp":
        """A ramp gentle enough that each chunk is made well before the ones ahead of it have been played."""
        first_seconds = max(SHORTEST_FIRST_SECONDS, 2 / times_real_time)
        growth = min(times_real_time / 6, 4.0)
        cheap = int(STEP_SECONDS * times_real_time / frame_seconds)
        return cls(min(int(first_seconds / frame_seconds), limit), growth, limit, cheap)

    def among(self, voices: int, sentences: int) -> "Ramp":
        """With many of either under way, the wait is for a turn and not for the chunk, so a second turn only harms."""
        is_crowded = voices >= MANY_VOICES or sentences >= MANY_SENTENCES
        return replace(self, first=max(self.first, self.cheap)) if is_crowded else self

    def size(self, before: float) -> int:
        """Of the chunk that follows `before` frames."""
        return int(min(max(self.growth * before, self.first, self.cheap if before else 0), self.limit))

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


@dataclass(frozen=True, slots=True)
class Relay:
    """For a model that makes a frame at each step, and begins a chunk only when the one before has gone out."""

    frame_seconds: float
    """For which a frame plays."""
    step_seconds: float
    """At the present load."""
    slowest_seconds: float
    """What a step could come to take before a chunk is finished."""
    streams: int

    @property
    def _turn_seconds(self) -> float:
        return TURN_STEPS * self.step_seconds + max(self.streams - FEW_STREAMS, 0) * STREAM_SECONDS

    def size(self, lead_seconds: float) -> int:
        """The most frames that are made before a listener who holds `lead_seconds` runs dry."""
        spare_seconds = USABLE_LEAD * lead_seconds - self._turn_seconds
        return int(spare_seconds / max(self.step_seconds, self.slowest_seconds))

    def least(self, limit: int) -> int:
        """The fewest that play for as long as it takes to make as many again, so that a lead can only grow."""
        gain_seconds = USABLE_LEAD * self.frame_seconds - self.step_seconds
        return min(math.ceil(self._turn_seconds / gain_seconds), limit) if gain_seconds > 0 else limit
