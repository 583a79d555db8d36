"""Two pieces of work side by side, each on half of a CPU's threads.

Threads that share every operation wait for one another at its end, and for Python before the next.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

Part = TypeVar("Part")


class Halves:
    def __init__(self) -> None:
        threads, both_started = torch.get_num_threads(), threading.Barrier(2)
        self.even = threads % 2 == 0
        """Otherwise halves would leave a thread idle."""
        self._pool = ThreadPoolExecutor(2, "half")

        def take_half(_: int) -> None:
            torch.get_num_threads()  # a thread's first call gives it the default, over anything set before
            torch.set_num_threads(threads // 2)
            both_started.wait()

        # Each thread has its own count, but setting one also sets the default for threads to come.
        if self.even:
            self.run(take_half, range(2))
            torch.set_num_threads(threads)

    def run(self, work: Callable[[Part], None], parts: Iterable[Part]) -> None:
        """Returns, or raises, once every part has ended."""
        for future in wait([self._pool.submit(torch.inference_mode()(work), part) for part in parts]).done:
            future.result()
