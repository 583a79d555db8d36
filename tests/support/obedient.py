"""A child process that does as it is told."""

import os
import signal
import subprocess
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import run_briefed


def obey(order):
    match order:
        case "descriptors":
            return {link.name: str(link.readlink()) for link in list(Path("/proc/self/fd").iterdir()) if link.exists()}
        case "environment":
            return dict(os.environ)
        case "refuse":
            raise SetupError("no such voice")
        case "fail":
            raise ValueError("one line\nand another")
        case "die":
            os.kill(os.getpid(), signal.SIGKILL)
    return subprocess.call(["sleep", "60"])


if __name__ == "__main__":
    run_briefed(str, obey)
