"""What all the utterances of one front end share."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.frontend.board import board_shape
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.ledger import COLUMNS, Ledger
from evenvox.engine.frontend.pool import WorkerPool
from evenvox.engine.frontend.scribes import Scribes
from evenvox.engine.models import Source, open_card


class FrontEnd:
    """Lives on one event loop, once `connect` has been called on it."""

    def __init__(self, sources: Sequence[Source], lexicon: Mapping[str, str] | None = None) -> None:
        self.catalog = Catalog([open_card(source) for source in sources], lexicon)
        self.scribes = Scribes(sources)

    def connect(
        self, addresses: Sequence[str], board: NDArray[np.int64] | None = None, row: int = 0, *, refusing: bool
    ) -> None:
        """A front end that has the workers to itself needs no `board`."""
        models = list(self.catalog.cards)
        if board is None:
            board = np.zeros(board_shape(1, len(models), len(addresses)), np.int64)
        demands = board[:, len(addresses) :].reshape(len(board), len(models), COLUMNS)
        self.pool = WorkerPool(addresses, Ledger(models, demands, row, refusing), board[:, : len(addresses)], row)

    def load(self) -> Mapping[str, float]:
        """Admitted work, as a share of each limit."""
        return dict(self.pool.ledger.load().shares_of_limits().items())

    def close(self) -> None:
        self.pool.close()
