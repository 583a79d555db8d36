"""Zeroconf listens on every address, so it is tried only where loopback is the whole network."""

import json
import shutil
import subprocess
import sys

import pytest

from evenvox.engine.errors import SetupError
from evenvox.server import discovery
from support import discovering
from support.voices import MEDIUM, card_of

ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]


@pytest.fixture(scope="module")
def run_isolated():
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs network namespaces")
    return lambda *arguments: subprocess.run([*ISOLATED, sys.executable, *arguments], capture_output=True, text=True)


def test_a_server_is_announced_once_and_withdrawn_when_it_stops(run_isolated):
    card_of(MEDIUM)  # it cannot be fetched from in there
    ended = run_isolated("-P", discovering.__file__)
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout) == {"changes": ["Added", "Removed"], "program": "Evenvox", "status": 0}


def test_a_machine_with_no_network_says_so_before_it_starts(run_isolated):
    exposed = ["--host=0.0.0.0", "--allow-no-key", "--allow-open-wyoming"]
    ended = run_isolated("-m", "evenvox.server", "serve", *exposed, "--wyoming-port=0", "--zeroconf")
    assert ended.returncode == 1
    assert ended.stderr.startswith("Error: --zeroconf cannot announce 0.0.0.0")


@pytest.mark.parametrize(
    ("host", "port", "has_extra", "advice"),
    [("127.0.0.1", None, True, "--wyoming-port"), ("127.0.0.1", 0, False, r"\[zeroconf\]"), ("::1", 0, True, "IPv4")],
)
def test_what_zeroconf_lacks_is_named(monkeypatch, host, port, has_extra, advice):
    monkeypatch.setattr(discovery, "find_spec", lambda _: has_extra)
    with pytest.raises(SetupError, match=advice):
        discovery.address_to_announce(host, port)
