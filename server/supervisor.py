"""Starts the workers and the front ends, and stops them all when it is told to or one of them ends."""

import logging
import os
import resource
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

import msgspec

from evenvox.engine.catalog import Catalog
from evenvox.engine.devices import usable_cores
from evenvox.engine.errors import SetupError
from evenvox.engine.models import open_card
from evenvox.engine.tuning import Tuning
from evenvox.server.plan import Plan
from evenvox.server.settings import Settings

log = logging.getLogger(__name__)

FRONT_ENDS_PER_GPU = 6  # what it takes to carry one H100's Piper audio
STOP_SECONDS = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
MAX_ADDRESS_BYTES = len("ipc://") + 107  # the kernel's limit on the path of a socket


def default_front_ends(workers: Sequence[Tuning], cores: int) -> int:
    gpus = {worker.device for worker in workers} - {"cpu"}
    return max(min(FRONT_ENDS_PER_GPU * len(gpus), (cores - len(workers)) // 2), 1)


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    workers, host, wyoming_port = settings.workers, settings.host, settings.wyoming_port
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    # Each listener is a descriptor, and the usual soft limit is 1,024.
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        front_ends = settings.front_ends or default_front_ends(workers, usable_cores())
        http = _bind(host, settings.port, front_ends, "--port")
        wyoming = [] if wyoming_port is None else _bind(host, wyoming_port, front_ends, "--wyoming-port")
        # Its faults are reported once, not by every child.
        Catalog([open_card(source) for source in settings.models], settings.lexicon)
        folder = stack.enter_context(TemporaryDirectory(prefix="evenvox-"))
        wyoming_url = _url("tcp", host, wyoming[0]) if wyoming else None
        plan = Plan(settings, front_ends, folder, _url("http", host, http[0]), wyoming_url)
        if len(os.fsencode(plan.addresses[-1])) > MAX_ADDRESS_BYTES:
            raise SetupError(f"{folder} is too long a path to hold sockets: set TMPDIR to a shorter one")
        plan.loads_file.write_bytes(bytes(8 * front_ends * len(workers)))

        log.info("Starting %d worker(s) and %d front end(s)", len(workers), front_ends)
        children = [stack.enter_context(_child(plan, "worker", index)) for index in range(len(workers))]
        for index in range(front_ends):
            descriptors = [listeners[index].fileno() for listeners in (http, wyoming) if listeners]
            children.append(stack.enter_context(_child(plan, "front-end", index, *descriptors)))
        for listener in http + wyoming:
            listener.close()
        try:
            ended, status = _first_to_end(children)
        finally:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
            for child in children[len(workers) :]:
                child.terminate()
        role = "worker" if ended < len(workers) else "front end"
        cause = f"signal {-status}" if status < 0 else f"status {status}"
        raise SetupError(f"a {role} ended unexpectedly with {cause}, so the server has stopped")


def _first_to_end(children: Sequence["subprocess.Popen[bytes]"]) -> tuple[int, int]:
    """Its index and exit code. As a container's first process we also inherit orphans, whose ends do not count."""
    indices = {child.pid: index for index, child in enumerate(children)}
    while True:
        pid, status = os.wait()
        if pid in indices:
            return indices[pid], os.waitstatus_to_exitcode(status)


def _bind(host: str, port: int, count: int, option: str) -> list[socket.socket]:
    """A socket for each front end. The kernel spreads connections evenly over them, as it does not on a shared one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Without `reuse_port` first, or we would quietly split a port with another server.
        with socket.create_server((host, port), family=family) as probe:
            port = probe.getsockname()[1]
        return [socket.create_server((host, port), family=family, reuse_port=True) for _ in range(count)]
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise SetupError(f"cannot listen on {host}:{port}: {reason}; choose another --host or {option}") from error


def _url(scheme: str, host: str, listener: socket.socket) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


@contextmanager
def _child(plan: Plan, role: str, index: int, *descriptors: int) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "evenvox.server.child", role, str(index), *map(str, descriptors)],
        stdin=subprocess.PIPE,
        pass_fds=descriptors,
        env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": plan.folder},
        process_group=0,  # Ctrl-C reaches only the supervisor, which stops front ends before workers
    ) as child:
        try:
            assert child.stdin
            child.stdin.write(msgspec.json.encode(plan) + b"\n")
            child.stdin.flush()
            yield child
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            child.kill()
