"""`evenvox ray`: a cluster of one machine, which lasts as long as the command."""

import asyncio
import logging
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.environment import usable_cores
from evenvox.engine.processes.janitor import Janitor
from evenvox.server.replicas import proxy
from evenvox.server.replicas.options import Scaling
from evenvox.server.settings import Settings
from evenvox.server.supervisor import main as supervisor
from evenvox.server.supervisor.children import TEND_SECONDS
from evenvox.server.supervisor.signals import Signals

if TYPE_CHECKING:
    from ray.serve.handle import DeploymentBroadcastResponse

log = logging.getLogger(__name__)

APPLICATION = "evenvox"
PROXY_ENVIRONMENT = {proxy.VARIABLE: proxy.IMPORT_PATH, "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0"}
OBJECT_STORE_BYTES = 2**30  # audio only passes through it; Ray would take 30% of the machine's memory


def run(settings: Settings, scaling: Scaling) -> None:
    """Serve until a signal, then drain."""
    [listener] = supervisor.bind(settings.host, settings.port, 1, "--port")
    with listener:
        port, url = listener.getsockname()[1], supervisor.url_of("http", settings.host, listener)
    gpus = _show_only_chosen_gpus(settings)
    _keep_ray_private()

    from ray import serve

    from evenvox.server.replicas.deployment import CLOSING_SECONDS, LOGGING, bind
    from evenvox.server.replicas.scaling import autoscaling

    config = autoscaling(scaling, gpus)
    if 0 < gpus < config.max_replicas:
        raise SetupError(f"{config.max_replicas} replicas need a GPU each, and there are {gpus}")
    cpus = max(usable_cores() // config.max_replicas, 1)
    application = bind(_of_one_replica(settings, cpus), config, settings.drain_seconds, cpus, min(gpus, 1))
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    # Ray's processes inherit this. They share our terminal, and must outlast its hang-up for the drain.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    with _cluster(cpus * config.max_replicas, gpus) as folder:
        serve.start(
            http_options={"host": settings.host, "port": port},
            controller_options={"runtime_env": {"env_vars": PROXY_ENVIRONMENT}},
            logging_config=LOGGING,
        )
        try:
            handle = serve.run(application, name=APPLICATION)
        except RuntimeError as error:
            _, found, cause = str(error).rpartition("SetupError: ")
            raise SetupError(cause.partition("\n")[0] if found else f"the replicas could not start: {error}") from None
        signals = Signals(settings.drain_seconds)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        log.info("Ready at %s with %d to %d replica(s)", url, config.min_replicas, config.max_replicas)
        while not signals.wait(TEND_SECONDS):
            if not folder.exists():  # without its sockets, Ray can start no process
                raise SetupError(f"Ray's folder {folder} was deleted: set TMPDIR to one that is not cleaned")
        asyncio.run(_drain(handle.broadcast("drain"), settings.drain_seconds + CLOSING_SECONDS, signals))
        handle.shutdown()


async def _drain(replies: "DeploymentBroadcastResponse", seconds: float, signals: Signals) -> None:
    drained = asyncio.create_task(replies.results_async(timeout_s=seconds, return_exceptions=True))
    while not signals.wait(0) and not drained.done():
        await asyncio.wait([drained], timeout=TEND_SECONDS)


def _show_only_chosen_gpus(settings: Settings) -> int:
    """Returns their number."""
    devices = list(dict.fromkeys(worker.device for worker in settings.workers))
    if devices == ["cpu"]:
        return 0
    if "cpu" in devices:
        raise SetupError("replicas are all alike, so --device takes GPUs or the CPU, not both")
    chosen = [device.removeprefix("cuda:") for device in devices]
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        chosen = [visible.split(",")[int(index)] for index in chosen]
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(chosen)
    return len(chosen)


def _of_one_replica(settings: Settings, cpus: int) -> Settings:
    """Ray shows a replica only its own GPU."""
    first = settings.workers[0]
    threads = min(first.threads or 1, max(cpus // first.sharers, 1))
    worker = replace(first, device="cpu" if first.device == "cpu" else "cuda:0", threads=threads)
    return msgspec.structs.replace(settings, workers=[worker] * first.sharers)


def _keep_ray_private() -> None:
    """Ray reads these as it is imported."""
    os.environ |= {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps Ray's own ports on loopback
        "RAY_AUTH_MODE": "token",  # whoever can use those ports can run code
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_AUTO_CONNECT": "0",  # or a late call from one of its threads would start a second cluster
        "RAY_COLOR_PREFIX": str(int(sys.stderr.isatty())),
        "RAY_DEDUP_LOGS": "0",  # or it would fold our request lines together
        "RAY_task_events_report_interval_ms": "0",  # only the dashboard would read them
    }


@contextmanager
def _cluster(cpus: int, gpus: int) -> Iterator[Path]:
    import ray

    from evenvox.server.replicas.internals import start_no_api_server

    start_no_api_server()
    folder = tempfile.mkdtemp(prefix="evenvox-")
    with Janitor(folder):
        try:
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=gpus,
                object_store_memory=OBJECT_STORE_BYTES,
                include_dashboard=False,
                logging_level=logging.WARNING,
                _temp_dir=folder,
            )
            yield Path(folder)
        finally:
            ray.shutdown()
