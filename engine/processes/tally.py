"""Metrics that add up over processes. All that we use of prometheus_client's private parts is here.

Its own multi-process mode needs a folder on a disk. A tally is a file in memory that one process at a time writes.
"""

import json
import sys
import threading
from collections.abc import Iterable, Sequence
from functools import partial

from prometheus_client import Metric, generate_latest, values
from prometheus_client.mmap_dict import MmapedDict
from prometheus_client.multiprocess import MultiProcessCollector

from evenvox.engine.processes.shared import path_of


class Value(values.MutexValue):
    """One sample. It carries on from what the tally holds."""

    def __init__(
        self,
        tally: MmapedDict,
        lock: threading.Lock,
        kind: str,
        family: str,
        name: str,
        label_names: Sequence[str],
        label_values: Sequence[str],
        description: str,
        multiprocess_mode: str = "",
    ) -> None:
        labels = sorted(zip(label_names, label_values, strict=True))
        self._key = json.dumps([kind, multiprocess_mode, family, description, name, labels])
        self._tally, self._lock, self._exemplar = tally, lock, None
        with lock:
            self._value, _ = tally.read_value(self._key)

    def inc(self, amount: float) -> None:
        with self._lock:
            self._value += amount
            self._tally.write_value(self._key, self._value, 0.0)

    def set(self, value: float, timestamp: float | None = None) -> None:
        with self._lock:
            self._value = value
            self._tally.write_value(self._key, value, timestamp or 0.0)


def count_in(tally: int) -> None:
    """Has this process's metrics kept there. Call before any is made."""
    assert "evenvox.engine.metrics" not in sys.modules
    values.ValueClass = partial(Value, MmapedDict(path_of(tally)), threading.Lock())


def zero_gauges(tally: int) -> None:
    """Once its process has ended."""
    samples = MmapedDict(path_of(tally))
    for key, _, _ in samples.read_all_values():
        if json.loads(key)[0] == "gauge":
            samples.write_value(key, 0.0, 0.0)
    samples.close()


class Totals:
    def __init__(self, tallies: Sequence[int]) -> None:
        self._tallies = tallies

    def as_text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for tally in self._tallies:
            for key, value, timestamp, _ in MmapedDict.read_all_values_from_file(path_of(tally)):
                kind, mode, family, description, name, labels = json.loads(key)
                if family not in families:
                    families[family] = Metric(family, description, kind)
                    families[family]._multiprocess_mode = mode  # type: ignore[attr-defined]
                families[family].add_sample(name, tuple(map(tuple, labels)), value, timestamp)  # type: ignore[arg-type]
        return list(MultiProcessCollector._accumulate_metrics(families, accumulate=True))
