"""The shared memory in which a supervisor that unloads idle workers meets its front ends."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Rest:
    """Each array but the first has a cell for every front end."""

    unloaded: NDArray[np.int64]
    """Set from before the workers are ended until every front end has one again, or they have all failed to wake."""
    asked: NDArray[np.int64]
    """The segments that it has ever submitted."""
    held: NDArray[np.int64]
    """Those that have not ended."""
    greeted: NDArray[np.int64]
    """Whether a worker has answered it since the last unloading."""

    @staticmethod
    def shape(front_ends: int) -> tuple[int, ...]:
        return 4, front_ends

    @classmethod
    def of(cls, cells: NDArray[np.int64]) -> Self:
        return cls(cells[0, :1], *cells[1:])

    def forget(self, front_end: int) -> None:
        """It has ended."""
        self.held[front_end] = self.greeted[front_end] = 0
