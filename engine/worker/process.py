"""A `Synthesizer`'s worker. In a process of its own, it shares neither the GIL nor torch's settings with its caller."""

import gc
import logging
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source, open_card
from evenvox.engine.processes.companion import Companion, as_line, socket_to_parent
from evenvox.engine.processes.devices import plan_workers
from evenvox.engine.processes.tuning import Tuning


class WorkerProcess:
    def __init__(self, sources: Sequence[Source], tuning: Tuning) -> None:
        """The device of `tuning` may be `auto`."""
        self._folder = tempfile.mkdtemp(prefix="evenvox-")  # private, so no other user can reach the socket
        self.address = _address(self._folder)
        self._companion = Companion("evenvox.engine.worker.process")
        self._companion.socket.sendall(as_line((sources, tuning, self._folder)))

    def dismiss(self) -> None:
        """Makes `wait` end the process."""
        with suppress(OSError):  # it already has
            self._companion.socket.shutdown(socket.SHUT_RDWR)

    def wait(self) -> str:
        """Until it fails or is dismissed. Returns the cause."""
        last_words = b""
        with suppress(ConnectionError), self._companion.socket as child, child.makefile("rb") as lines:
            last_words = lines.readline()
        shutil.rmtree(self._folder, ignore_errors=True)  # first, while the worker would do it if we were killed
        status = self._companion.kill()
        return msgspec.json.decode(last_words, type=str) if last_words else f"the worker ended with status {status}"


def main() -> None:
    parent = socket_to_parent()
    if not (briefing := parent.makefile("rb").readline()):
        return
    sources, tuning, folder = msgspec.json.decode(briefing, type=tuple[list[Source], Tuning, str])
    threading.Thread(target=_end_with, args=(parent, folder), daemon=True).start()
    try:
        from evenvox.engine.worker.loop import Worker

        worker = Worker([open_card(source) for source in sources], plan_workers([tuning.device], 1, tuning)[0])
        gc.freeze()  # a collection that walked torch's objects would stall every stream
        worker.serve(_address(folder), threading.Event())
    except SetupError as error:
        parent.sendall(as_line(str(error)))
    except Exception as error:
        logging.getLogger("evenvox").exception("The worker failed")
        parent.sendall(as_line(f"the worker failed with {type(error).__name__}: {error}"))
    _end_with(parent, folder)


def _end_with(parent: socket.socket, folder: str) -> None:
    """Takes the compiler's processes along. An orderly exit would wait for the device, which may be what failed."""
    with suppress(ConnectionError):
        parent.recv(1)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _address(folder: str) -> str:
    return f"ipc://{folder}/worker"


if __name__ == "__main__":
    main()
