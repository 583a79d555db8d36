"""Brings the cards' models onto a worker's device."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

import torch

from evenvox.engine.errors import SetupError
from evenvox.engine.messages import Segment
from evenvox.engine.models import Source, open_card
from evenvox.engine.models.card import Card
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model

log = logging.getLogger(__name__)


def load_models(cards: Sequence[Card], runtime: Runtime) -> dict[str, Model]:
    """Those with a cache come last and share what is left. The largest is first, so only smaller sizes are guessed."""
    firsts = {card.architecture: card for card in reversed(cards)}.values()  # other voices must not take their room
    ordered = sorted(
        cards, key=lambda card: (card.bytes_before_cache > 0, -card.bytes_before_cache, card not in firsts)
    )
    models: dict[str, Model] = {}
    for index, card in enumerate(ordered):
        runtime.later_models = [later.bytes_before_cache for later in ordered[index + 1 :] if later.bytes_before_cache]
        if card.architecture not in models:
            models[card.architecture] = card.load(runtime)
        elif runtime.on_gpu and runtime.residents.has_room:  # a CPU's memory is better left to its owner
            card.join(models[card.architecture], runtime)
    return models


def build_late(runtime: Runtime, segment: Segment) -> Future[Model]:
    """The architecture of a voice that came after the worker had started."""

    def build() -> Model:
        card = open_card(Source(segment.model.partition(":")[0], segment.weights))
        if runtime.compiled:
            log.warning("%s is of a new architecture, which runs uncompiled until the next start", card.id)
        return card.load(runtime.beside_listeners())

    return runtime.background.submit(build)


@contextmanager
def device_errors_explained(device: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, torch.OutOfMemoryError | torch.AcceleratorError):
            cause = cause.__cause__ or cause.__context__  # the compiler wraps what it meets
        if cause is None:
            raise
        reason = str(cause).partition("\n")[0]
        if isinstance(cause, torch.OutOfMemoryError) or "out of memory" in reason:
            reason = "it ran out of memory; raise --gpu-memory, free the card, or load fewer models or workers"
        raise SetupError(f"cannot warm up on {device}: {reason}") from error
