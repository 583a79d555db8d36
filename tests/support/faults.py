"""The test's side of `injected/sitecustomize.py`, and a server's processes."""

from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.served import health, metric, wait_until

# Faults strike only the requests that have these options.
MARKED_PIPER = {"speed": 0.99}
MARKED_CHATTTS = {"top_k": 99}


class Faults:
    def __init__(self, folder):
        self._folder = folder
        self.env = {"PYTHONPATH": str(Path(__file__).with_name("injected")), "FAULTS_FOLDER": str(folder)}

    @contextmanager
    def ordered(self, name, value="yes"):
        self._write(name, value)
        try:
            yield
        finally:
            (self._folder / name).unlink(missing_ok=True)

    def arm(self, fault):
        """The next worker that is in the middle of a marked sentence waits there for `strike`."""
        for name in ("go", "taken"):
            (self._folder / name).unlink(missing_ok=True)
        self._write("armed", fault)

    def wait_for_victim(self):
        wait_until((self._folder / "taken").exists)

    def strike(self):
        self.wait_for_victim()
        self._write("go", "")

    def _write(self, name, text):
        (self._folder / "draft").write_text(text)
        (self._folder / "draft").rename(self._folder / name)


def children(server, role):
    found = []
    for child in psutil.Process(server.pid).children():
        with suppress(psutil.NoSuchProcess):
            if role in child.cmdline():
                found.append(child)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def wait_until_whole(server, workers, restarts):
    """Until that many workers have been replaced, and all can speak."""
    wait_until(lambda: metric(server, "restarts_total", role="worker") >= restarts)
    wait_until(lambda: metric(server, "workers_ready") == workers and health(server) == "ok")
