"""The accounts behind admission: what each utterance, each connection and all front ends ask of the workers."""

import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import SENTENCE_SECONDS, Capacity, Gate, Load, Reason
from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError

COLUMNS = len(Load._fields)  # listeners, milliseconds of speech needed soon, whole files

# How many of a whole file's phrases may be requested and not yet taken by its consumer.
LEAST_FILE_PHRASES, FILE_ROOMS = 8, 2

REFUSALS: dict[Reason, str] = {
    "listeners": 'the server has as many listeners as it can keep playing; try again, or ask for "stream": false',
    "queue": "the server has as many new requests as it can start in time; try again",
    "files": "the server has as many whole files waiting as it can take; try again",
    "connection": "this connection already has half of the server's capacity; let one of its utterances end",
}


class Account(dict[int, list[int]]):
    """One connection's part of the demand, by model."""


class Ledger:
    """`demands` is [front ends, models, `COLUMNS`], in memory that all front ends share. Each writes its own `row`.

    So a front end decides by itself, at once, even while a worker is deep in a batch.
    """

    def __init__(self, models: Sequence[str], demands: NDArray[np.int64], row: int, refusing: bool) -> None:
        self.models = {name: index for index, name in enumerate(models)}
        self.capacities: list[Capacity] = []
        self._demands, self._own = demands, demands[row].reshape(-1).data
        self._gate = Gate() if refusing else None
        for reason in REFUSALS:
            metrics.REFUSALS.labels(reason)  # shown at zero

    def set_workers(self, workers: Collection[Mapping[str, Capacity]]) -> None:
        if workers:
            by_model = (zip(*(worker[name] for worker in workers), strict=True) for name in self.models)
            self.capacities = [Capacity(*map(sum, fields)) for fields in by_model]

    def load(self) -> Load:
        return self._load_of(dict(enumerate(self._demands.sum(0).tolist()))) if self.capacities else Load()

    def check(self, model: int, live: bool, account: Account) -> None:
        """Raises `overloaded` unless there is room."""
        if self._gate and (
            reason := self._gate.refusal(
                live, self.capacities[model], self.load(), self._load_of(account), time.monotonic()
            )
        ):
            metrics.REFUSALS.labels(reason).inc()
            raise SpeechError("overloaded", REFUSALS[reason])

    def add(self, model: int, column: int, amount: int) -> None:
        self._own[model * COLUMNS + column] += amount

    def _load_of(self, demands: Mapping[int, list[int]]) -> Load:
        return Load.of(
            (self.capacities[model], listeners, milliseconds / 1000, files)
            for model, (listeners, milliseconds, files) in demands.items()
        )


class Ticket:
    """One utterance's entry in the ledger and in its connection's account."""

    def __init__(self, ledger: Ledger, model: str, live: bool, account: Account) -> None:
        self._ledger, self._model, self._live, self._account = ledger, ledger.models[model], live, account
        self._connection = account.setdefault(self._model, [0] * COLUMNS)
        self._held = (0, 0, 0)

    def check(self) -> None:
        self._ledger.check(self._model, self._live, self._account)

    def hold(self, *, listening: bool = False, starting_seconds: float = 0.0, filing: bool = False) -> None:
        """In place of what it held before."""
        wanted = int(listening), round(1000 * starting_seconds), int(filing)
        for column, (new, old) in enumerate(zip(wanted, self._held, strict=True)):
            if new != old:
                self._ledger.add(self._model, column, new - old)
                self._connection[column] += new - old
        self._held = wanted

    def file_phrases(self) -> int:
        """Enough for all whole files together to fill the workers' batches."""
        own = SENTENCE_SECONDS / self._ledger.capacities[self._model].room_seconds
        return max(int(FILE_ROOMS / max(self._ledger.load().filing, own)), LEAST_FILE_PHRASES)

    def turn_seconds(self, phrases_ahead: int) -> float:
        """When a whole file's next phrase would be reached if its connection had the workers to itself."""
        _, _, files = self._connection
        return phrases_ahead * files * SENTENCE_SECONDS / self._ledger.capacities[self._model].speed
