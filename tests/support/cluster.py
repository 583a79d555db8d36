"""A local Ray, started as `evenvox ray` starts it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from support.faults import has_ended
from support.guarded import BEARER, KEY
from support.served import PATIENCE_SECONDS

START_SECONDS = 240
TOKEN = "ab" * 32
SERVE = Path(sys.executable).with_name("serve")


@dataclass(frozen=True)
class Cluster:
    url: str
    process: subprocess.Popen
    folder: Path
    """Its temporary folder."""
    log: Path

    def http(self):
        return httpx.Client(base_url=self.url, headers=BEARER, timeout=PATIENCE_SECONDS, trust_env=False)

    def metric(self, name):
        """By replica."""
        with self.http() as client:
            families = text_string_to_metric_families(client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {sample.labels["replica"]: sample.value for sample in samples if sample.name == f"evenvox_{name}"}

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def replicas(self):
        """Those that have started a worker."""
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[-3:-1] == ["evenvox.engine.worker.process", "worker"]:
                    found.append(process.parent())
        return found

    def deploy(self, config):
        """Has Ray's own command submit a config file."""
        [raylet] = (process for process in self.processes() if not has_ended(process) and process.name() == "raylet")
        address = re.search(r"--gcs-address=(\S+)", " ".join(raylet.cmdline()))[1]
        env = os.environ | {name: value for name, value in raylet.environ().items() if name.startswith("RAY_")}
        command = [SERVE, "run", "--non-blocking", "--address", address, config]
        subprocess.run(command, env=env | {"TMPDIR": str(self.folder)}, check=True, timeout=START_SECONDS)


def wait_for_ray(condition):
    """Starting its processes can take minutes on a busy machine, and asking often would slow them further."""
    give_up_at = time.monotonic() + START_SECONDS
    while not condition():
        assert time.monotonic() < give_up_at, "it never happened"
        time.sleep(0.25)


@contextmanager
def launch_cluster(*options):
    # Not under pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile("ab") as output:
        env, log = os.environ | {"TMPDIR": folder, "EVENVOX_API_KEY": KEY, "RAY_AUTH_TOKEN": TOKEN}, Path(output.name)
        command = [sys.executable, "-m", "evenvox.server", "ray", "--port=0", *options]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=env, process_group=0)
        try:
            wait_for_ray(lambda: process.poll() is not None or "Ready at" in log.read_text())
            ready = re.search(r"Ready at (\S+)", log.read_text())
            assert ready
            yield Cluster(ready[1], process, Path(folder), log)
        finally:
            process.kill()
            process.wait()
            print(log.read_text())
