"""Where sentences lie in a packed sequence."""

from typing import NamedTuple

import torch
from torch import Tensor


class Spans(NamedTuple):
    """Each sentence follows a gap. Unused slots are empty sentences, which own no position.

    An upsampled tensor has a run of rows for each position. With a `lead`, each sentence also has that many rows at
    the end of its gap.
    """

    owners: Tensor
    """[positions]: the slot of the sentence, also in the gap before it and in the padding after the last."""
    starts: Tensor
    """[slots], in positions, like `ends`."""
    ends: Tensor

    def mask(self, run: int = 1, lead: int = 0) -> Tensor:
        """[positions * run]: which rows belong to a sentence."""
        rows = torch.arange(len(self.owners) * run, device=self.owners.device).view(-1, run)
        first, last = self.starts * run - lead, self.ends * run
        return ((rows >= first[self.owners, None]) & (rows < last[self.owners, None])).flatten()
