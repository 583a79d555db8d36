"""A server of our own, in a subprocess."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx

from evenvox.bench.errors import BenchError

EVENVOX = (sys.executable, "-m", "evenvox.server")

_HOST = "127.0.0.1"
_STOP_SECONDS = 20.0
_READY = b"Ready at"


@dataclass(frozen=True)
class Server:
    url: str
    ready_seconds: float
    """From starting the process until all of its children are ready."""
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        return self.process.pid


@contextlib.contextmanager
def launch(
    arguments: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    timeout_seconds: float = 600.0,
    program: Sequence[str] = EVENVOX,
) -> Iterator[Server]:
    """Run `evenvox serve` with these arguments on a free port until the block ends. `env` adds to the environment."""
    port = _free_port()
    url = f"http://{_HOST}:{port}"
    command = [*program, "serve", "--host", _HOST, "--port", str(port), *arguments]
    # Nobody is left to drain for once the block has ended.
    variables = {**os.environ, "EVENVOX_DRAIN_SECONDS": "0", **(env or {})}
    with tempfile.NamedTemporaryFile("ab") as output:
        started_at, log = time.monotonic(), Path(output.name)
        process = subprocess.Popen(command, stdout=output, stderr=output, env=variables)
        try:
            if problem := _wait_until_healthy(process, url, log, timeout_seconds):
                ending = log.read_text(errors="replace")[-2000:].rstrip()
                raise BenchError(f"The server {problem}. Its log ends:\n{ending}")
            yield Server(url, time.monotonic() - started_at, process, log)
        finally:
            _stop(process)


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_healthy(process: subprocess.Popen[bytes], url: str, log: Path, timeout_seconds: float) -> str | None:
    """Returns what went wrong, if anything did."""
    give_up_at = time.monotonic() + timeout_seconds
    with httpx.Client(timeout=2, trust_env=False) as http:
        while process.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                # `/health` alone would not wait for the second worker.
                if _READY in log.read_bytes() and http.get(f"{url}/health").status_code == 200:
                    return None
            if time.monotonic() > give_up_at:
                return f"was not ready after {timeout_seconds:g} s"
            time.sleep(0.1)
    return f"exited with status {process.returncode}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
