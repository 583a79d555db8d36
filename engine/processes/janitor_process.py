"""The `Janitor`'s child. It waits for as long as a server runs, so it imports little, which saves 4 MB."""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

ATTEMPTS = 20


def main(*folders: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    groups: list[int] = []
    with suppress(ConnectionError):
        for line in sys.stdin.buffer:
            groups = json.loads(line)
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    for folder in folders:
        _remove(folder)


def _remove(folder: str) -> None:
    for _ in range(ATTEMPTS):  # a dying process may yet add a file
        shutil.rmtree(folder, ignore_errors=True)
        if not Path(folder).exists():
            return
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
