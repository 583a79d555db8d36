"""A device that was busy during warm-up seemed slower than it is, so its stages are timed again while it is idle."""

from collections.abc import Iterator, Mapping

from evenvox.engine.stage import Model

FIRST_REST_SECONDS, LONGEST_REST_SECONDS = 10.0, 600.0


class Retiming:
    def __init__(self, models: Mapping[str, Model], now: float) -> None:
        self._models, self._rest_seconds = models, FIRST_REST_SECONDS
        self._rest(now)

    def is_due(self, now: float) -> bool:
        return now >= self._due_at

    def advance(self, now: float) -> bool:
        """Time one size, which is all that a newcomer may have to wait for. Returns whether any buckets changed."""
        if (changed := next(self._round, None)) is None:
            self._rest_seconds = min(2 * self._rest_seconds, LONGEST_REST_SECONDS)
            self._rest(now)
        return bool(changed)

    def _rest(self, now: float) -> None:
        self._due_at = now + self._rest_seconds
        self._round = self._timings()

    def _timings(self) -> Iterator[bool]:
        for model in list(self._models.values()):
            for stage in model.stages:
                yield from stage.measure_again()
