"""A server from `.venv` for other people's clients, which `scripts/test-clients` runs in `.venv-clients`."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

EVENVOX = Path(__file__).parents[2] / ".venv/bin/evenvox"
HOST, KEY = "127.0.0.1", "sesame"

os.environ |= {"no_proxy": HOST, "OTEL_SDK_DISABLED": "true"}


def _stay_on_loopback(event, arguments):
    """Each client's default address is its vendor's, so a forgotten override must fail here."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (HOST, HOST.encode()):
        raise PermissionError(f"tests may only reach {HOST}, not {host!r}")


sys.addaudithook(_stay_on_loopback)


def _utterances(url, outcome):
    """How many have ended in that way."""
    with urlopen(f"{url}/metrics?api_key={KEY}", timeout=60) as reply:
        found = re.search(rf'^evenvox_utterances_total{{outcome="{outcome}"}} (\S+)', reply.read().decode(), re.M)
    return float(found[1]) if found else 0


@pytest.fixture(scope="session")
def server():
    """Has `url`, `ws_url`, `key` and `utterances`, and serves the default voice."""
    command = [EVENVOX, "serve", "--device=cpu", f"--host={HOST}", "--port=0", f"--api-key={KEY}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (ready := re.search(r"Ready at http(\S+)", log)):
                log += (line := process.stderr.readline())
                assert line, f"The server ended:\n{log}"
            url = f"http{ready[1]}"
            yield SimpleNamespace(url=url, ws_url=f"ws{ready[1]}", key=KEY, utterances=partial(_utterances, url))
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
