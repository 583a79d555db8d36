from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import Lease
from evenvox.engine.autoregressive.drawing.head import Head
from evenvox.engine.autoregressive.drawing.sampling import Sampling


@dataclass(slots=True, eq=False)
class Sequence:
    """One generation. Lengths count the prompt."""

    tokens: NDArray[np.int32]
    """[length, codebooks] rows of the embedding table, which are summed."""
    head: Head
    sampling: Sampling
    end_token: int
    """Ends the sequence, in any of the head's leading codebooks."""
    lease: Lease
    prompt_length: int
    expected_length: int
    min_length: int
    vector: tuple[int, NDArray[np.float32]] | None = None
    """A position of the prompt, not its last, and the embedding that replaces the one there."""
    queued: NDArray[np.int32] | None = None
    """Rows of the table that the generated positions add, one each. The last stays for all that follow."""
    prefilled: int = 0
    ended: bool = False
    """Whether the model chose to end. The end token is not among `tokens`."""

    @property
    def generated(self) -> int:
        return len(self.tokens) - self.prompt_length

    @property
    def seat(self) -> int:
        """The number of the first page that it never shares."""
        return self.lease.pages[len(self.lease.names)]

    def output(self) -> NDArray[np.int32]:
        """[generated, the head's codebooks], numbered as the head numbers them."""
        first_rows = np.array(self.head.first_rows, np.int32)
        return self.tokens[self.prompt_length :, : len(first_rows)] - first_rows
