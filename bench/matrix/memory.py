"""The peak resident memory of a process and its children, sampled in the background."""

import mmap
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

_SAMPLE_SECONDS = 0.05


class MemoryMonitor:
    def __init__(self, pid: int | None) -> None:
        self.peak_mib: float | None = None
        self._pids = [pid, *_children(pid)] if pid else []
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample_until_stopped, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _sample_until_stopped(self) -> None:
        while pages := sum(map(_resident_pages, self._pids)):
            self.peak_mib = max(self.peak_mib or 0, pages * mmap.PAGESIZE / 2**20)
            if self._stopped.wait(_SAMPLE_SECONDS):
                return


def _children(pid: int) -> list[int]:
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has just ended
            if b"\nPPid:\t%d\n" % pid in status.read_bytes():
                children.append(int(status.parent.name))
    return children


def _resident_pages(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
