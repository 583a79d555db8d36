import torch
from torch import Tensor

from evenvox.engine.runtime import Runtime

VECTORS = 256  # one for each prompt in a batch


class Embedding:
    """A position's input is a sum of rows: one for each codebook, and with `has_queue` one that the host supplies.

    The table is the model's, then a row of zeros for unused columns, then rows for one batch's own vectors.
    """

    def __init__(self, table: Tensor, runtime: Runtime, *, has_queue: bool = False) -> None:
        self.has_queue = has_queue
        self.blank, self.first_vector = len(table), len(table) + 1
        self.table = torch.cat([table, table.new_zeros(1 + VECTORS, table.shape[1])]).to(runtime.device, runtime.half)

    def __call__(self, tokens: Tensor) -> Tensor:
        """[n, columns] to [n, width]."""
        return self.table[tokens].sum(1)
