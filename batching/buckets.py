"""The few sizes that batches are padded to, and what each costs."""

from bisect import bisect_left
from dataclasses import dataclass


def ladder(step: int, largest: int, per_octave: int) -> tuple[int, ...]:
    """Sizes up to `largest`, at least `step` apart, so that padding wastes at most `1 / per_octave` of a large one."""
    sizes = [min(step, largest)]
    while sizes[-1] < largest:
        octave = 1 << (sizes[-1].bit_length() - 1)
        sizes.append(min(sizes[-1] + max(step, octave // per_octave), largest))
    return tuple(sizes)


@dataclass(frozen=True, slots=True)
class Buckets:
    """A stage's batch sizes, ascending, with the measured seconds that a batch of each takes."""

    sizes: tuple[int, ...]
    seconds: tuple[float, ...]

    @property
    def largest(self) -> int:
        return self.sizes[-1]

    def fit(self, size: int) -> int:
        """The smallest bucket that holds `size`, or `size` itself beyond the largest."""
        return size if size > self.largest else self.sizes[bisect_left(self.sizes, size)]

    def cost(self, size: int) -> float:
        """Beyond the largest bucket, in proportion."""
        if size > self.largest:
            return self.seconds[-1] * size / self.largest
        return self.seconds[bisect_left(self.sizes, size)]

    def within(self, seconds: float, at_least: int) -> "Buckets":
        """Only the buckets that take no longer than `seconds`, or that are needed to hold `at_least`."""
        count = bisect_left(self.sizes, at_least) + 1
        while count < len(self.sizes) and self.seconds[count] <= seconds:
            count += 1
        return Buckets(self.sizes[:count], self.seconds[:count])
