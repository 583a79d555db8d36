"""What counts as a hang, on real processes and a made-up clock."""

import subprocess
import sys
from itertools import count

import pytest

from evenvox.server.supervisor import pulse
from evenvox.server.supervisor.pulse import BUSY_SECONDS, STARTING_STILL_SECONDS, STILL_SECONDS, Pulse
from support.served import wait_until


def seconds_to_verdict(beats, limit=1000):
    watched = Pulse(0, now=0)
    return next((now for now in range(1, limit) if watched.has_stopped(beats(now), now)), None)


@pytest.mark.parametrize(
    ("beats", "cpu_share", "verdict"),
    [
        (lambda now: now, 0, None),
        (lambda _: 1, 0, pytest.approx(STILL_SECONDS, abs=3)),
        (lambda _: 1, 0.1, pytest.approx(BUSY_SECONDS, abs=3)),
        (lambda _: 0, 0, pytest.approx(STARTING_STILL_SECONDS, abs=3)),
        (lambda _: 0, 0.1, None),
    ],
    ids=["idle", "blocked", "spinning", "blocked while starting", "compiling while starting"],
)
def test_silence_is_borne_longer_from_a_process_that_works_or_is_starting(monkeypatch, beats, cpu_share, verdict):
    readings = count(step=cpu_share)
    monkeypatch.setattr(pulse, "_cpu_seconds", lambda _: next(readings))
    assert seconds_to_verdict(beats) == verdict


def test_a_pause_of_the_whole_machine_is_no_hang(monkeypatch):
    monkeypatch.setattr(pulse, "_cpu_seconds", lambda _: 0)
    watched = Pulse(0, now=0)
    assert not any(watched.has_stopped(1, now) for now in (1, 3600, 3601))


def test_the_work_of_a_process_includes_that_of_its_compilers():
    compiler = "import sys, time\nwhile time.process_time() < 0.3: pass\nsys.stdin.read()"
    waiter = f"import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', {compiler!r}])"
    with subprocess.Popen([sys.executable, "-S", "-c", waiter], stdin=subprocess.PIPE) as process:
        wait_until(lambda: pulse._cpu_seconds(process.pid) > 0.25)
