import torch
from torch import Tensor

from evenvox.engine.runtime import Runtime


class Embedding:
    """The model's table, then a row of zeros for unused codebooks, then rows for one batch's own vectors."""

    def __init__(self, table: Tensor, vectors: int, runtime: Runtime) -> None:
        self.blank, self.first_vector = len(table), len(table) + 1
        self.table = torch.cat([table, table.new_zeros(1 + vectors, table.shape[1])]).to(runtime.device, runtime.half)

    def __call__(self, tokens: Tensor) -> Tensor:
        """[n, codebooks] to [n, width]."""
        return self.table[tokens].sum(1)
