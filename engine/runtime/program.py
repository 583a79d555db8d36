from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import torch

from evenvox.engine.runtime.lanes import CudaLane, Lane
from evenvox.engine.runtime.runtime import Runtime


class Program:
    """A function that runs only at a few sizes, each compiled and captured as a CUDA graph here and now.

    `function(size)` reads and writes tensors that outlive it, and never waits for the device, unless `capturable` says
    otherwise once it has run.
    """

    def __init__(
        self,
        runtime: Runtime,
        lane: Lane,
        function: Callable[[int], None],
        sizes: Sequence[int],
        capturable: Callable[[], bool] = lambda: True,
    ) -> None:
        self.sizes = tuple(sizes)
        self._runs: dict[int, Callable[[], None]] = {size: partial(function, size) for size in sizes}
        if not isinstance(lane, CudaLane):
            return
        runtime.synchronize()  # the weights and buffers were written outside this lane
        with lane.active():
            # Largest first: the smaller graphs then fit in the memory that it took.
            for size in reversed(self.sizes):
                function(size)
                if size == self.sizes[-1]:
                    torch.cuda.empty_cache()  # a capture that runs short of memory cannot free what is only cached
                if runtime.tuning.graphs and capturable():
                    self._runs[size] = lane.capture(self._runs[size])
                    runtime.count_compilation("graph")
        lane.wait()

    def fit(self, size: int) -> int:
        return self.sizes[bisect_left(self.sizes, size)]

    def __call__(self, size: int) -> None:
        """Launch at the smallest size that holds `size`."""
        self._runs[self.fit(size)]()
