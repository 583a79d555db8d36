"""Lets go of the voices that are no longer served, and on a CPU of those that have long been silent."""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from evenvox.engine.messages import Segment
from evenvox.engine.models.card import Card
from evenvox.engine.worker.batcher import Batcher

if TYPE_CHECKING:
    from evenvox.engine.runtime.residents import Residents

REMOVED_SECONDS = 5.0  # a stream that is still open would otherwise load it for each sentence
SILENT_SECONDS = 900.0


class Departures:
    def __init__(self, cards: Sequence[Card], batcher: Batcher, residents: "Residents", on_gpu: bool) -> None:
        """A CPU keeps the `cards` that it started with. A GPU keeps all that are served, and its graphs."""
        self.served: Collection[str] | None = None
        """The voices' weights, once a front end has told them."""
        self._batcher, self._residents, self._on_gpu = batcher, residents, on_gpu
        self._first_weights, self._first_models = {card.weights for card in cards}, set(batcher.models)
        self._uses = {card.weights: (card.architecture, -math.inf) for card in cards if card.weights}
        self._latest = ""

    def note_use(self, segment: Segment, now: float) -> None:
        if segment.weights:
            self._uses[segment.weights], self._latest = (segment.model, now), segment.weights

    def see_off(self, now: float) -> bool:
        """While the worker holds no segment, and builds nothing. Returns whether any have gone."""
        leaving = [weights for weights, (_, used_at) in self._uses.items() if now - used_at > self._stay(weights)]
        for weights in leaving:
            del self._uses[weights]
            self._residents.drop(weights)
        if leaving and not self._on_gpu:
            for name in self._batcher.models.keys() - self._first_models - {name for name, _ in self._uses.values()}:
                self._batcher.remove(name)
        return bool(leaving)

    def _stay(self, weights: str) -> float:
        """The voice that spoke last stays, since a home has one that it uses, however seldom."""
        if self.served is not None and weights not in self.served:
            return REMOVED_SECONDS
        return math.inf if self._on_gpu or weights == self._latest or weights in self._first_weights else SILENT_SECONDS
