"""A small process that clears up after a server however it ends, since one that is killed outright cannot.

Its argument is the server's folder. Each line on its standard input lists the server's process groups.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

ATTEMPTS = 20


def kill_group(group: int) -> None:
    """Unlike a request to exit, this also ends a process that is suspended or stuck, and those that it started."""
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def main(folder: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    groups: list[str] = []
    for line in sys.stdin:
        groups = line.split()
    for group in groups:
        kill_group(int(group))
    for _ in range(ATTEMPTS):  # a dying process may yet add a file
        shutil.rmtree(folder, ignore_errors=True)
        if not Path(folder).exists():
            return
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
