"""The main process of `evenvox serve`: holds the ports, has its children tended, and drains them on a signal."""

import logging
import os
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack

import msgspec

from evenvox.engine.errors import SetupError, some_of
from evenvox.engine.processes.environment import usable_cores
from evenvox.engine.processes.shared import BACKLOG
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.worker.recruit import Recruit
from evenvox.server.discovery import announcing
from evenvox.server.settings import Settings
from evenvox.server.supervisor.children import TEND_SECONDS, Children
from evenvox.server.supervisor.descriptors import fitted, raise_descriptor_limit
from evenvox.server.supervisor.plan import Plan
from evenvox.server.supervisor.signals import Signals

log = logging.getLogger(__name__)

FRONT_ENDS_PER_GPU = 8  # what it takes to carry one H100's Piper audio
CLOSING_SECONDS = 3  # after the drain, for front ends to close their connections


def default_front_ends(workers: Sequence[Tuning], cores: int) -> int:
    gpus = {worker.device for worker in workers} - {"cpu"}
    return max(min(FRONT_ENDS_PER_GPU * len(gpus), (cores - len(workers) + 1) // 2), 1)


def run(settings: Settings, recruits: list[Recruit]) -> None:
    """Serve until a signal, then drain."""
    workers, host, wyoming_port = settings.workers, settings.host, settings.wyoming_port
    signals = Signals(settings.drain_seconds)
    front_ends = settings.front_ends or default_front_ends(workers, usable_cores())
    # These stay open here too, so that connections queue for a front end's replacement and are not reset.
    http = bind(host, settings.port, front_ends, "--port")
    wyoming = [] if wyoming_port is None else bind(host, wyoming_port, front_ends, "--wyoming-port")
    descriptors = [[each[index].fileno() for each in (http, wyoming) if each] for index in range(front_ends)]
    limits = fitted(settings.limits, raise_descriptor_limit(), len(workers) + front_ends)
    settings = msgspec.structs.replace(settings, limits=limits)

    plan = Plan.create(settings, front_ends, recruits)
    with Children(plan, descriptors, recruits) as children, ExitStack() as discovery:
        log.info("Starting %d worker(s) and %d front end(s)", len(workers), front_ends)
        announced = False
        while _tend(children, signals):
            if not announced and children.are_ready:
                announced = True
                if wyoming:
                    log.info("Wyoming at %s", url_of("tcp", host, wyoming[0]))
                log.info("Ready at %s with %s", url_of("http", host, http[0]), some_of(settings.model_ids))
                if settings.zeroconf_address:
                    discovery.enter_context(announcing(settings.zeroconf_address, wyoming[0].getsockname()[1]))

        discovery.close()
        for listener in http + wyoming:
            listener.close()
        for child in children.front_ends:
            child.dismiss()
        give_up_at = time.monotonic() + settings.drain_seconds + CLOSING_SECONDS
        while any(child.process for child in children.front_ends) and time.monotonic() < give_up_at:
            if not _tend(children, signals):
                break


def _tend(children: Children, signals: Signals) -> bool:
    """One round and the wait for the next. False if a signal came."""
    children.tend()
    _reap_orphans(children.pids)
    return not signals.wait(TEND_SECONDS)


def _reap_orphans(own_pids: Sequence[int]) -> None:
    """As a container's first process, we inherit whatever a dead child had started."""
    while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid not in own_pids:
        os.waitpid(ended.si_pid, 0)


def bind(host: str, port: int, count: int, option: str) -> list[socket.socket]:
    """A socket for each front end. The kernel spreads connections evenly over them, as it does not on a shared one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Without `reuse_port` first, or we would quietly split a port with another server.
        with socket.create_server((host, port), family=family) as probe:
            port = probe.getsockname()[1]
        return [
            socket.create_server((host, port), family=family, reuse_port=True, backlog=BACKLOG) for _ in range(count)
        ]
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise SetupError(f"cannot listen on {host}:{port}: {reason}; choose another --host or {option}") from error


def url_of(scheme: str, host: str, listener: socket.socket) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
