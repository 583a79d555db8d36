"""Utilisation and memory of this machine's GPUs, sampled in the background."""

import statistics
import threading
from dataclasses import dataclass
from typing import Any, Self

import pynvml

_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class GpuUse:
    name: str
    utilization: float
    """Share of the time in which a kernel ran, averaged over the cards."""
    peak_memory_gib: float
    """Of all processes, summed over the cards."""


class GpuMonitor:
    def __init__(self) -> None:
        self._name = ""
        self._samples: list[tuple[float, int]] = []
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample_until_stopped, daemon=True)

    def __enter__(self) -> Self:
        # Starting NVML is slow and holds the driver's lock, so it is over before the load begins.
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError:
            return self
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread.ident is not None:
            self._stopped.set()
            self._thread.join()
            pynvml.nvmlShutdown()

    def use(self) -> GpuUse | None:
        if not self._samples:
            return None
        percents, memory_bytes = zip(*self._samples, strict=True)
        return GpuUse(self._name, statistics.fmean(percents) / 100, max(memory_bytes) / 2**30)

    def _sample_until_stopped(self) -> None:
        try:
            cards = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
            self._name = ", ".join(pynvml.nvmlDeviceGetName(card) for card in cards)
            stopped = not cards
            while not stopped:
                stopped = self._stopped.wait(_SAMPLE_SECONDS)
                self._samples.append(_sample(cards))
        except pynvml.NVMLError:
            self._samples.clear()  # Partitioned and some virtual cards do not report.


def _sample(cards: list[Any]) -> tuple[float, int]:
    percent = statistics.fmean(pynvml.nvmlDeviceGetUtilizationRates(card).gpu for card in cards)
    return percent, sum(pynvml.nvmlDeviceGetMemoryInfo(card).used for card in cards)
