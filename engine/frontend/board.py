"""The table in shared memory in which front ends add up what they ask of the workers.

A row has the work that its front end has placed on each worker, and then its `Demand` for each model.
The last row is everybody's, with a cell for each model's `Gate`.
"""

from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import Demand
from evenvox.batching.admission import Gate


def board_shape(front_ends: int, models: int, workers: int) -> tuple[int, ...]:
    """Each front end writes one row, which is to be zeroed when it ends."""
    return front_ends + 1, workers + models * len(Demand._fields)


def rows_on(board: NDArray[np.int64]) -> NDArray[np.int64]:
    """The front ends' own, which are all zeros on an idle server."""
    return board[:-1]


def gates_on(board: NDArray[np.int64]) -> list[Gate]:
    """By model, with some to spare."""
    cells = cast(list[float], board[-1].view(np.float64).data)
    return [Gate(cells[model : model + 1]) for model in range(len(cells))]


class Columns(NamedTuple):
    """Some of the board's. They hold integers, so that what is added and taken away again leaves exactly nothing."""

    rows: NDArray[np.int64]
    own: memoryview

    @classmethod
    def of(cls, rows: NDArray[np.int64], row: int) -> Self:
        return cls(rows, rows[row].data)

    def totals(self) -> list[int]:
        totals: list[int] = self.rows.sum(0).tolist() if len(self.rows) > 1 else self.own.tolist()
        return totals
