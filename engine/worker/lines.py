"""Where steps wait: a line for each stage, and for each voice if the voices' weights differ."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenvox.batching import Line, Queue, Roster
from evenvox.engine.messages import Segment
from evenvox.engine.metrics import StageMeter
from evenvox.engine.stage import Stage
from evenvox.engine.worker.jobs import Job

if TYPE_CHECKING:
    from evenvox.engine.runtime import Lane


class Lines:
    def __init__(self, batching: bool) -> None:
        self.by_lane: defaultdict[Lane, dict[Line[Job], Stage[Any, Any]]] = defaultdict(dict)
        self._lines: dict[tuple[Stage[Any, Any], str], Line[Job]] = {}
        self._max_jobs = None if batching else 1

    def __iter__(self) -> Iterator[Line[Job]]:
        return iter(self._lines.values())

    def of(self, stage: Stage[Any, Any], segment: Segment) -> Line[Job]:
        if (line := self._lines.get(key := (stage, segment.weights))) is None:
            line = self._lines[key] = (Roster if stage.repeats else Queue)(stage.buckets, self._max_jobs)
            self.by_lane[stage.lane][line] = stage
        return line

    def meter(self, stage: Stage[Any, Any], segment: Segment) -> StageMeter:
        return _meter(segment.model, segment.weights, stage.name)

    def adopt_buckets(self) -> None:
        for (stage, _), line in self._lines.items():
            line.buckets = stage.buckets

    def drop_voices(self) -> None:
        """While all are empty, so that a voice which has fallen silent costs no turn of the loop anything."""
        for stage, weights in [key for key in self._lines if key[1]]:
            del self.by_lane[stage.lane][self._lines.pop((stage, weights))]


@cache
def _meter(model: str, weights: str, stage: str) -> StageMeter:
    """A voice's file is named after it."""
    return StageMeter(Path(weights).stem or model, stage)
