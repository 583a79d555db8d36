"""The accounts behind admission: what each utterance, each connection and all front ends ask of the workers."""

import asyncio
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evenvox.batching import Capacity, Demand, Load
from evenvox.batching.admission import Kind, Newcomer, file_may_grow
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.board import Columns

NOTHING, NO_LOAD = Demand(), Load()
UNIT = 1000  # amounts are kept in thousandths
WIDTH = len(NOTHING)
FILE_SECONDS = Demand._fields.index("file_seconds")
UNMEASURED = Capacity.of(speed=1, sentence_seconds=0)  # for a front end that starts while the workers are unloaded


@dataclass(slots=True)
class Account:
    """What the utterances of one connection hold between them."""

    max_chars: float = math.inf
    chars: int = 0
    demands: dict[int, list[int]] = field(default_factory=dict)
    """By model."""

    def check_room(self, chars: int) -> None:
        if self.chars + chars > self.max_chars:
            message = f"a connection's open utterances are limited to {self.max_chars:,} characters in all"
            raise SpeechError("too_large", message, "text")

    def add_chars(self, chars: int) -> None:
        self.check_room(chars)
        self.chars += chars


def capacity_for(model: str, worker: Mapping[str, Capacity]) -> Capacity:
    """An architecture that the worker has yet to build is taken to be as slow as its slowest."""
    return worker.get(model) or min(worker.values())


class Ledger:
    """It is in shared memory, so a front end decides by itself, at once, even while a worker is deep in a batch."""

    def __init__(self, models: Sequence[str], demands: Columns) -> None:
        self.demands = demands
        self.capacities: list[Capacity] = []
        self._workers: list[Mapping[str, Capacity]] = [{"": UNMEASURED}]
        self.set_models(models)

    def set_models(self, models: Sequence[str]) -> None:
        """The architectures, in the order of their columns. More may follow those that were there."""
        self.models = {name: index for index, name in enumerate(models)}
        self.set_workers(self._workers)

    def set_workers(self, workers: Collection[Mapping[str, Capacity]]) -> None:
        """With none left, the last ones stand for their successors."""
        self._workers = list(workers) or self._workers
        by_model = (zip(*(capacity_for(name, each) for each in self._workers), strict=True) for name in self.models)
        self.capacities = [Capacity(*map(sum, fields)) for fields in by_model]

    def load(self, seen_by: Capacity | None = None) -> Load:
        totals = self.demands.totals()
        rows = (totals[WIDTH * model : WIDTH * (model + 1)] for model in range(len(self.capacities)))
        return self.load_of(enumerate(rows), seen_by)

    def load_of(self, rows: Iterable[tuple[int, list[int]]], seen_by: Capacity | None) -> Load:
        demands = [(self.capacities[model], Demand(*[each / UNIT for each in row])) for model, row in rows if any(row)]
        return Load.of(demands, seen_by) if demands else NO_LOAD


class Ticket:
    """One utterance's entry in the ledger and in its connection's account."""

    def __init__(self, ledger: Ledger, model: str, account: Account) -> None:
        self.model, self._ledger, self._account = ledger.models[model], ledger, account
        self._connection = account.demands.setdefault(self.model, [0] * WIDTH)
        self.demand = NOTHING
        self._lapse: asyncio.TimerHandle | None = None

    def hold(self, demand: Demand, seconds: float | None = None) -> None:
        """In place of what it held before, and for no longer than `seconds`."""
        if self._lapse:
            self._lapse.cancel()
        self._lapse = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.hold, NOTHING)
        if demand != self.demand:
            own, first = self._ledger.demands.own, WIDTH * self.model
            for column, (new, old) in enumerate(zip(demand, self.demand, strict=True)):
                if new != old:
                    change = round(UNIT * new) - round(UNIT * old)
                    own[first + column] += change
                    self._connection[column] += change
            self.demand = demand

    def as_newcomer(self, kind: Kind) -> Newcomer:
        """What the others hold."""
        ledger, held = self._ledger, self.demand
        model = ledger.capacities[self.model]
        self.hold(NOTHING)
        newcomer = Newcomer(kind, model, ledger.load(model), ledger.load_of(self._account.demands.items(), model))
        self.hold(held)
        return newcomer

    def file_may_grow(self) -> bool:
        own_rooms = self.demand.file_seconds / self._ledger.capacities[self.model].room_seconds
        return file_may_grow(own_rooms, self._ledger.load())

    def turn_seconds(self) -> float:
        """When a whole file's next phrase would be reached if its connection had the workers to itself."""
        return self._connection[FILE_SECONDS] / UNIT / self._ledger.capacities[self.model].speed
