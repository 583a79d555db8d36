"""The peak resident memory of a process and its descendants, sampled in the background."""

import threading
from contextlib import suppress
from typing import Self

import psutil

_SAMPLE_SECONDS = 0.05


class MemoryMonitor:
    def __init__(self, pid: int | None) -> None:
        self.peak_mib: float | None = None
        self._pid = pid
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample_until_stopped, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _sample_until_stopped(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while self._pid:
                root = psutil.Process(self._pid)
                resident = sum(map(_resident_bytes, (root, *root.children(recursive=True))))
                self.peak_mib = max(self.peak_mib or 0, resident / 2**20)
                if self._stopped.wait(_SAMPLE_SECONDS):
                    return


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.NoSuchProcess:
        return 0
