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

import httpx

from evenvox.bench.errors import BenchError

_HOST = "127.0.0.1"
_STOP_SECONDS = 20.0


@dataclass(frozen=True)
class Server:
    url: str
    ready_seconds: float
    """From starting the process to the first 200 from `/health`."""
    pid: int


@contextlib.contextmanager
def launch(
    arguments: Sequence[str] = (), env: Mapping[str, str] | None = None, timeout_seconds: float = 600.0
) -> Iterator[Server]:
    """Run `evenvox serve` with these arguments on a free port until the block ends. `env` adds to the environment."""
    port = _free_port()
    url = f"http://{_HOST}:{port}"
    command = [sys.executable, "-m", "evenvox.server", "serve", "--host", _HOST, "--port", str(port), *arguments]
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        started_at = time.monotonic()
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(env or {})})
        try:
            if problem := _wait_until_healthy(process, url, timeout_seconds):
                log.seek(0)
                raise BenchError(f"The server {problem}. Its log ends:\n{log.read()[-2000:].rstrip()}")
            yield Server(url, time.monotonic() - started_at, process.pid)
        finally:
            _stop(process)


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_healthy(process: subprocess.Popen[bytes], url: str, timeout_seconds: float) -> str | None:
    """Returns what went wrong, if anything did."""
    give_up_at = time.monotonic() + timeout_seconds
    with httpx.Client(timeout=2, trust_env=False) as http:
        while process.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                if http.get(f"{url}/health").status_code == 200:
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
