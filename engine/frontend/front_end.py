"""What all the utterances of one front end share."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenvox.batching.admission import shares_of_limits
from evenvox.engine.frontend.admission import Admission
from evenvox.engine.frontend.board import Columns, board_shape
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.ledger import Ledger
from evenvox.engine.frontend.link import Link
from evenvox.engine.frontend.pool import WorkerPool
from evenvox.engine.frontend.scribes import Scribes
from evenvox.engine.models import Source, open_card


class FrontEnd:
    """Lives on one event loop, once `connect` has been called on it."""

    def __init__(
        self, sources: Sequence[Source], lexicon: Mapping[str, str] | None = None, volume: float = 1.0
    ) -> None:
        self.volume = volume
        """For requests that ask for none."""
        self.catalog = Catalog([open_card(source) for source in sources], lexicon)
        self.scribes = Scribes(sources)

    def connect(
        self,
        addresses: Sequence[str],
        board: NDArray[np.int64] | None = None,
        row: int = 0,
        *,
        refusing: bool,
        link: Callable[..., Link] = Link,
    ) -> None:
        """A front end that has the workers to itself needs no `board`."""
        models, workers = list(self.catalog.cards), len(addresses)
        if board is None:
            board = np.zeros(board_shape(1, len(models), workers), np.int64)
        self.ledger = Ledger(models, Columns.of(board[:, workers:], row))
        self.admission = Admission(refusing)
        self.pool = WorkerPool(addresses, self.ledger, Columns.of(board[:, :workers], row), link)

    def load(self) -> Mapping[str, float]:
        """Admitted work, as a share of each limit."""
        return shares_of_limits(self.ledger.load())

    def close(self) -> None:
        self.pool.close()
