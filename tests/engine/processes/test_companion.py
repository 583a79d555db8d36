import os
import py_compile
import signal
import socket
import sys
from importlib.util import spec_from_file_location
from pathlib import Path

import psutil
import pytest

from evenvox.engine.processes import environment
from evenvox.engine.processes.companion import Companion
from evenvox.engine.processes.environment import DEFAULTS
from support.faults import has_ended
from support.served import wait_until

JOB = "support.obedient"


@pytest.fixture(autouse=True)
def findable_job(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)


def outcome(order, **options):
    child = Companion(JOB, **options)
    child.tell(order)
    return child.last_words(dict)


def test_a_child_has_only_the_descriptors_that_it_is_given():
    given, withheld = socket.socketpair()
    with given, withheld:
        withheld.set_inheritable(True)
        held = outcome("descriptors", descriptors=[given.fileno()], quiet=True)
        others = {number: target for number, target in held.items() if target != os.devnull}
        assert others.pop(str(given.fileno())) == str(Path(f"/proc/self/fd/{given.fileno()}").readlink())
        assert len(others) == 1  # its socket


def test_a_child_is_tuned_unless_the_operator_has_chosen_and_the_parent_is_left_alone(monkeypatch):
    for name in DEFAULTS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GOMP_SPINCOUNT", "7")
    assert outcome("environment").items() >= (DEFAULTS | {"GOMP_SPINCOUNT": "7"}).items()
    assert DEFAULTS.keys() & os.environ.keys() == {"GOMP_SPINCOUNT"}


def test_bytecode_goes_to_our_cache_only_if_torch_has_none_and_python_may_not_add_it(monkeypatch, tmp_path):
    (source := tmp_path / "torch" / "__init__.py").parent.mkdir()
    source.touch()
    monkeypatch.setattr(environment, "find_spec", lambda name: spec_from_file_location(name, source))
    monkeypatch.setattr(sys, "pycache_prefix", None)
    monkeypatch.delenv("PYTHONPYCACHEPREFIX", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for may_write, cache in [(True, tmp_path), (False, source / "no folder")]:
        monkeypatch.setattr(sys, "dont_write_bytecode", not may_write)
        monkeypatch.setenv("EVENVOX_CACHE", str(cache))
        assert "PYTHONPYCACHEPREFIX" not in environment.child_environment()

    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path))
    outcome("environment")
    assert list((tmp_path / "bytecode").rglob("companion.*.pyc"))
    py_compile.compile(source)
    assert "PYTHONPYCACHEPREFIX" not in environment.child_environment()


def test_a_child_that_is_given_an_environment_has_no_other():
    names = outcome("environment", environment={"PYTHONPATH": os.environ["PYTHONPATH"]}).keys()
    assert names <= {"PYTHONPATH", "LC_CTYPE"}  # Python adds the second


@pytest.mark.parametrize(
    ("order", "cause"),
    [("refuse", "no such voice"), ("fail", "ValueError: one line"), ("die", f"it ended with signal {signal.SIGKILL}")],
)
def test_a_child_that_fails_is_explained_in_one_line(order, cause):
    assert outcome(order, quiet=True) == cause


def test_hanging_up_ends_a_child_and_what_it_started():
    child = Companion(JOB)
    child.tell("wait")
    wait_until(psutil.Process(child.pid).children)
    [grandchild] = psutil.Process(child.pid).children()
    child.socket.close()
    wait_until(lambda: has_ended(grandchild))
    wait_until(child.has_ended)
