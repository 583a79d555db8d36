"""The accounts behind admission: what each utterance, each connection and all front ends ask of the workers."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenvox.batching import SENTENCE_SECONDS, Capacity, Gate, Kind, Load, Reason
from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError

COLUMNS = len(Load._fields)  # in thousandths: listeners, seconds of speech needed soon, whole files

SHORT_CHARS = 300  # about 20 seconds
AMPLE_LEAD_SECONDS = 1.0  # a listener with more than this left to play does not need its next phrase soon

# How many of a whole file's phrases may be requested and not yet taken by its consumer.
LEAST_FILE_PHRASES, FILE_ROOMS = 8, 2

REFUSALS: dict[Reason, str] = {
    "listeners": "the server has as many listeners as it can keep playing; try again",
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

    def check(self, model: int, kind: Kind, account: Account) -> None:
        """Raises `overloaded` unless there is room."""
        if self._gate and (
            reason := self._gate.refusal(
                kind, self.capacities[model], self.load(), self._load_of(account), time.monotonic()
            )
        ):
            metrics.REFUSALS.labels(reason).inc()
            raise SpeechError("overloaded", REFUSALS[reason])

    def add(self, model: int, column: int, amount: int) -> None:
        self._own[model * COLUMNS + column] += amount

    def _load_of(self, demands: Mapping[int, list[int]]) -> Load:
        return Load.of(
            (self.capacities[model], listeners / 1000, seconds / 1000, files / 1000)
            for model, (listeners, seconds, files) in demands.items()
        )


class Ticket:
    """One utterance's entry in the ledger and in its connection's account."""

    def __init__(self, ledger: Ledger, model: str, live: bool, account: Account) -> None:
        self._ledger, self._model, self._live, self._account = ledger, ledger.models[model], live, account
        self._connection = account.setdefault(self._model, [0] * COLUMNS)
        self._held = [0] * COLUMNS
        self._chars, self._text_ended = 0, False
        self._speech_seconds = self._pause_seconds = self._starting_seconds = 0.0
        self._dry_timer: asyncio.TimerHandle | None = None

    @property
    def speed(self) -> float:
        """The workers' with its model, in times real time."""
        return self._ledger.capacities[self._model].speed

    def check(self) -> None:
        """Raises `overloaded` unless there is room. Before any text, it judges as if the text were short."""
        self._ledger.check(self._model, self._kind, self._account)

    def note_text(self, chars: int, end: bool) -> None:
        self._chars += chars
        self._text_ended |= end

    def note_pause(self, seconds: float) -> None:
        self._pause_seconds += seconds

    def note_phrase(self, seconds: float, lead_seconds: float) -> None:
        self._speech_seconds += seconds
        self._starting_seconds = seconds if lead_seconds < AMPLE_LEAD_SECONDS or self._kind == "short" else 0.0

    def update(self, *, in_progress: bool, has_more: bool, lead_seconds: float) -> None:
        """Whether a worker has a phrase of it, and whether more text waits to be spoken."""
        if self._dry_timer:
            self._dry_timer.cancel()
            self._dry_timer = None
        kind, spoken = self._kind, self._speech_seconds
        listener = spoken / (spoken + self._pause_seconds) if spoken and kind != "short" else 0.0
        if kind == "file":
            self._hold(0, 0, in_progress)
        elif in_progress:
            self._hold(listener, self._starting_seconds, 0)
        elif has_more and listener:  # a reader that has not asked for more by the time it runs dry has gone
            self._hold(listener, 0, 0)
            self._dry_timer = asyncio.get_running_loop().call_later(lead_seconds, self._hold, 0, 0, 0)
        else:
            self._hold(0, 0, 0)

    def file_phrases(self) -> int:
        """Enough for all whole files together to fill the workers' batches."""
        own = SENTENCE_SECONDS / self._ledger.capacities[self._model].room_seconds
        return max(int(FILE_ROOMS / max(self._ledger.load().filing, own)), LEAST_FILE_PHRASES)

    def turn_seconds(self, phrases_ahead: int) -> float:
        """When a whole file's next phrase would be reached if its connection had the workers to itself."""
        _, _, files = self._connection
        return phrases_ahead * files / 1000 * SENTENCE_SECONDS / self.speed

    @property
    def _kind(self) -> Kind:
        if not self._live:
            return "file"
        return "long" if self._chars > SHORT_CHARS else "open" if self._chars and not self._text_ended else "short"

    def _hold(self, *amounts: float) -> None:
        """In place of what it held before."""
        for column, amount in enumerate(amounts):
            if change := round(1000 * amount) - self._held[column]:
                self._ledger.add(self._model, column, change)
                self._connection[column] += change
                self._held[column] += change
