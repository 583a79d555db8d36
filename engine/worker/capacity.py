"""What a worker can do with a model, from its stages' measured costs."""

from evenvox.batching import SENTENCE_SECONDS, Capacity
from evenvox.engine.models.card import Card
from evenvox.engine.runtime import Model


def capacity_of(card: Card, model: Model, slowdown: float) -> Capacity:
    """`slowdown` is how much longer batches have lately taken than at warm-up."""
    share = sentence_seconds = 0.0
    for stage in model.stages:
        positions, full_seconds = card.positions_per_second[stage.name], slowdown * stage.buckets.seconds[-1]
        share += positions * full_seconds / stage.buckets.largest
        batches = positions * SENTENCE_SECONDS / (1 if stage.repeats else stage.buckets.largest)
        sentence_seconds += max(batches, 1) * full_seconds if positions else 0
    return Capacity.of(1 / share, sentence_seconds)
