"""What all the utterances of one front end share."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenvox.batching.admission import shares_of_limits
from evenvox.engine.frontend.admission import Admission
from evenvox.engine.frontend.board import Columns, board_shape, gates_on, rows_on
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.follower import Follower
from evenvox.engine.frontend.ledger import Ledger
from evenvox.engine.frontend.link import Link
from evenvox.engine.frontend.pool import WorkerPool
from evenvox.engine.frontend.scribes import Scribes
from evenvox.engine.models import Source
from evenvox.engine.models.card import Card
from evenvox.engine.processes.rest import Rest
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.engine.voices.shelf import Shelf


class FrontEnd:
    """Lives on one event loop, once `connect` has been called on it."""

    def __init__(
        self,
        shelf: Shelf,
        lexicon: Mapping[str, str] | None = None,
        volume: float = 1.0,
        opened: Mapping[Source, Card] | None = None,
    ) -> None:
        """`opened` has the cards that this process has opened already."""
        self.volume = volume
        """For requests that ask for none."""
        self.follower = Follower(shelf, opened or {})
        self.catalog = Catalog(self.follower.cards, lexicon)
        for card in self.follower.given_cards:
            self.catalog.warm_up(card)
        self.scribes = Scribes(shelf.sources)

    def connect(
        self,
        addresses: Sequence[str],
        board: NDArray[np.int64] | None = None,
        row: int = 0,
        *,
        refusing: bool,
        rest: Rest | None = None,
        link: Callable[..., Link] = Link,
    ) -> None:
        """A front end that has the workers to itself needs no `board` and no `rest`."""
        models, workers = self.follower.shelf.architectures, len(addresses)
        if board is None:
            board = np.zeros(board_shape(1, len(models), workers), np.int64)
        rows = rows_on(board)
        self.ledger = Ledger(models, Columns.of(rows[:, workers:], row))
        rest = rest or Rest.of(np.zeros(Rest.shape(len(rows)), np.int64))
        self.pool = WorkerPool(addresses, self.ledger, Columns.of(rows[:, :workers], row), rest, row, link)
        self.admission = Admission(refusing, gates_on(board), lambda: self.pool.is_unloaded)

    async def follow(self, noticeboard: Noticeboard, row: int) -> None:
        """Serves whatever is posted there, for as long as this runs."""
        await self.follower.follow(noticeboard, row, self._adopt_shelf)

    def load(self) -> Mapping[str, float]:
        """Admitted work, as a share of each limit."""
        return shares_of_limits(self.ledger.load())

    def close(self) -> None:
        self.pool.close()

    def _adopt_shelf(self) -> None:
        self.ledger.set_models(self.follower.shelf.architectures)
        self.catalog.set_cards(self.follower.cards)
        self.pool.tell_served([card.weights for card in self.follower.cards if card.weights])
        self.scribes.set_sources(self.follower.shelf.sources)
