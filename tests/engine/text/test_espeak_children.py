"""espeak-ng's processes. These tests go round the filter, so that it really crashes."""

import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import espeak_host
from evenvox.engine.text.phonemes.children import MOST_LANGUAGES, Children
from support.awkward import LANGUAGES
from support.faults import has_ended
from support.served import wait_until

CRASH = ["é." * 110]
WATER = ["wˈɔːtə"]


@pytest.fixture
def children():
    with closing(Children()) as children:
        assert children.ask("en", ["water"]) == WATER
        yield children


def processes(children):
    """The first, and those that it forked."""
    host = psutil.Process(children._host.pid)
    return [host, *(child for child in host.children() if not has_ended(child))]


def test_a_crash_fails_only_its_own_text_and_in_silence(capfd):
    with closing(Children()) as children:
        with pytest.raises(SpeechError, match="espeak-ng failed on a sentence") as raised:
            children.ask("en", CRASH)
        assert raised.value.code == "internal"
        assert children.ask("en", ["water"]) == WATER
    assert "terminated" not in capfd.readouterr().err  # as glibc says when it aborts


def test_a_text_that_crashed_twice_is_refused_without_a_third_crash(children, caplog):
    for _ in range(5):
        with pytest.raises(SpeechError):
            children.ask("en", CRASH)
    assert len(caplog.records) == 2


def test_a_hang_is_cut_short_and_fails_only_its_own_text(monkeypatch, tmp_path):
    # No text is known to hang espeak, so this copy of its host spins on one.
    source = Path(espeak_host.__file__).read_text()
    hanging = source.replace("while cursor.value:", 'while cursor.value or clause == b"hang":')
    (tmp_path / "espeak_host.py").write_text(hanging)
    monkeypatch.setattr(espeak_host, "__file__", str(tmp_path / "espeak_host.py"))
    with closing(Children()) as children:
        with pytest.raises(SpeechError, match="espeak-ng failed on a sentence"):
            children.ask("en", ["hang"])
        assert children.ask("en", ["water"]) == WATER


def test_a_text_that_leaves_espeak_changed_is_the_last_that_its_child_reads(children):
    children.ask("en", ["\x0120Y a"])  # from here on, it would spell every word
    assert children.ask("en", ["water", "Water"]) == WATER * 2


@pytest.mark.parametrize("victim", [0, 1], ids=["host", "child"])
def test_a_process_that_is_killed_while_idle_fails_nothing(children, victim):
    before = processes(children)
    before[victim].kill()
    wait_until(lambda: all(map(has_ended, before[victim:])))
    assert children.ask("en", ["water"]) == WATER


def test_a_suspended_child_is_given_up(children):
    children._channels["en"].settimeout(0.05)
    _, child = processes(children)
    child.suspend()
    with pytest.raises(SpeechError, match="cannot be reached"):
        children.ask("en", ["water"])
    wait_until(lambda: has_ended(child))
    assert children.ask("en", ["water"]) == WATER


@pytest.mark.parametrize("answer", [b"+a\tb\n", b"+a\n+b\n", b"a\n", b"+" + b"a" * 100_000], ids=len)
def test_an_answer_of_the_wrong_shape_fails_its_text(children, answer):
    children._channels["en"].close()
    children._channels["en"], impostor = socket.socketpair()
    with impostor:
        impostor.sendall(answer)
        with pytest.raises(SpeechError):
            children.ask("en", ["water"])
    assert children.ask("en", ["water"]) == WATER


def test_each_language_keeps_its_child_and_their_number_is_bounded(children):
    _, english = processes(children)
    for language in LANGUAGES[: 2 * MOST_LANGUAGES]:
        children.ask(language, ["1"])
        children.ask("en", ["1"])
    wait_until(lambda: len(processes(children)) == 1 + MOST_LANGUAGES)
    assert english in processes(children)


def test_they_get_no_keys_or_descriptors(monkeypatch):
    monkeypatch.setenv("EVENVOX_API_KEY", "secret")
    with closing(Children()) as children:
        children.ask("en", ["water"])
        host, _ = processes(children)
        assert set(host.environ()) <= {"PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH"}
        wait_until(lambda: host.num_fds() == 3)


def test_they_outlast_the_signals_that_start_a_drain(children):
    before = processes(children)
    for process in before:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            process.send_signal(number)
    assert children.ask("en", ["water"]) == WATER
    assert processes(children) == before


FORKING = """
import os, sys
from evenvox.engine.text.phonemes import espeak
words = {word: espeak().phonemes(word, "en") for word in ("parent", "fork")}
is_fork = os.fork() == 0
word = "fork" if is_fork else "parent"
os.write(1, b"%d" % all(espeak().phonemes(word, "en") == words[word] for _ in range(200)))
sys.stdin.read()
"""


def test_a_fork_has_children_of_its_own_and_they_end_with_their_parent():
    with subprocess.Popen([sys.executable, "-c", FORKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.read(2) == b"11"
        (host,) = (child for child in psutil.Process(program.pid).children() if "espeak_host" in child.cmdline())
        orphans = [host, *host.children()]
        program.kill()
        wait_until(lambda: all(map(has_ended, orphans)))  # while the fork lives on
