"""The signals that stop a server. The first starts a drain, and a second cuts that short."""

import logging
import os
import signal
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

log = logging.getLogger(__name__)

STDOUT, STDERR = 1, 2


class Signals:
    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds, self._is_draining = drain_seconds, False
        self._caught: SimpleQueue[int] = SimpleQueue()
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        for number in (signal.SIGINT, signal.SIGTERM, *(() if under_nohup else (signal.SIGHUP,))):
            signal.signal(number, lambda number, _: self._caught.put(number))

    def wait(self, seconds: float) -> bool:
        """Whether one came that starts the drain, or ends it."""
        with suppress(Empty):
            caught = signal.Signals(self._caught.get(timeout=seconds))
            _leave_dead_terminal()
            if self._is_draining:
                return caught is not signal.SIGHUP  # a closing terminal sends one, and so does its shell
            self._is_draining = True
            log.info("Draining for up to %g s on %s; Ctrl-C or SIGTERM stops it now", self._drain_seconds, caught.name)
            return True
        return False


def _leave_dead_terminal() -> None:
    """Python would keep what it cannot write there, and exit with status 120 for it."""
    for descriptor in (STDOUT, STDERR):
        try:
            os.write(descriptor, b"")
        except OSError:
            with Path(os.devnull).open("wb") as nothing:
                os.dup2(nothing.fileno(), descriptor)
