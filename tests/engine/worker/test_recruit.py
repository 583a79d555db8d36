"""A worker that is started ahead of its `Synthesizer`."""

import psutil
import pytest

from evenvox.engine import Synthesizer
from evenvox.engine.errors import SetupError
from evenvox.engine.worker.recruit import head_start


def recruits():
    living = (child for child in psutil.Process().children() if child.status() != "zombie")
    return {child for child in living if "worker" in child.cmdline()}


def test_a_worker_that_finds_no_job_is_ended():
    before = recruits()
    with head_start():
        assert len(recruits() - before) == 1
    with pytest.raises(SetupError, match="unknown model family"):
        Synthesizer("nonesuch")
    assert recruits() == before


def test_the_first_synthesizer_takes_the_worker_and_speaks_without_a_warm_up():
    with head_start():
        started = recruits()
        synthesizer = Synthesizer(device="cpu", warm_up=False)
    with synthesizer:
        assert recruits() == started
        assert synthesizer.speak("The ferry leaves at dawn, so bring a warm coat and something to eat.").seconds > 3
