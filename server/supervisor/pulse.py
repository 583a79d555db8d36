"""Tells a hung process from a slow one."""

from contextlib import suppress

import psutil

# How long a heartbeat may be missing. A long batch or a compilation silences it too, but uses the CPU meanwhile.
STILL_SECONDS = 10.0
BUSY_SECONDS = 120.0
# Before its first beat a process may wait on a slow disk, and compile for as long as it likes.
STARTING_STILL_SECONDS = 300.0

STILL_CPU_SHARE = 0.02
MAX_STEP_SECONDS = 1.0  # so that a pause of the whole machine is not held against anyone


class Pulse:
    def __init__(self, pid: int, now: float) -> None:
        self._pid, self._checked_at = pid, now
        self._beats = 0
        self._silent_seconds = self._still_seconds = self._cpu_seconds = 0.0

    def has_stopped(self, beats: int, now: float) -> bool:
        """To be asked several times a second."""
        step, self._checked_at = min(now - self._checked_at, MAX_STEP_SECONDS), now
        if beats != self._beats:
            self._beats = beats
            self._silent_seconds = self._still_seconds = 0.0
            return False
        self._silent_seconds += step
        if self._silent_seconds < STILL_SECONDS / 5:  # too short to be worth reading its CPU time
            return False
        self._still_seconds += step
        limit = STILL_SECONDS if beats else STARTING_STILL_SECONDS
        cpu_seconds = _cpu_seconds(self._pid)
        if abs(cpu_seconds - self._cpu_seconds) > STILL_CPU_SHARE * limit:
            self._cpu_seconds, self._still_seconds = cpu_seconds, 0.0
        return self._still_seconds > limit or (beats > 0 and self._silent_seconds > BUSY_SECONDS)


def _cpu_seconds(pid: int) -> float:
    """With its descendants', since a compiler works in processes of its own."""
    seconds = 0.0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            seconds += sum(each.cpu_times()[:4])
    return seconds
