"""Two threads that each take half of a CPU's cores, for independent blocks of work.

Cores that share every operation wait for each other after each, which on two undoes most of the second's gain.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Block = TypeVar("Block")


class Pair:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        self._divides = threads % 2 == 0
        self._pool = ThreadPoolExecutor(2, initializer=torch.set_num_threads, initargs=(threads // 2,))

    def each(self, work: Callable[[Block], None], blocks: Sequence[Block]) -> None:
        run = self._pool.map if self._divides and len(blocks) > 1 else map
        list(run(torch.inference_mode()(work), blocks))
