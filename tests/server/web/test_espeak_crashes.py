"""A crash of espeak-ng costs the request that it was reading, and no other."""

import time
from contextlib import suppress

import psutil
import pytest

from evenvox.engine import Synthesizer
from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import hazards
from support.faults import children, has_ended
from support.served import Socket, metric, post_speech, wait_until

TRIGGER = "é." * 110


def espeak_children(server):
    hosts = [host for front_end in children(server, "front-end") for host in front_end.children()]
    return [child for host in hosts if "espeak_host" in host.cmdline() for child in host.children()]


def test_a_known_trigger_is_spoken(server):
    reply = post_speech(server, "Loading ⣯ done.", language="ar", normalize=False)
    assert reply.status_code == 200
    assert len(reply.content) > 10_000


def test_a_crash_fails_its_request_while_another_stream_goes_on(server, socket):
    def is_killed_while_reading():
        victim.say("Hi.")
        doomed = espeak_children(server)
        for child in doomed:
            child.suspend()
        victim.send("start", text="Hi.", end=True)
        time.sleep(0.3)  # if the text has not reached it by then, it is spoken, and we try again
        for child in doomed:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        wait_until(lambda: all(map(has_ended, doomed)))
        return victim.hear().last.get("code") == "internal"

    restarts = metric(server, "restarts_total")
    socket.send("start", text="One comes first. ", timestamps=True)
    heard = socket.hear(until="audio")
    with Socket(server) as victim:
        wait_until(is_killed_while_reading)
        assert victim.say("Hi.").last["reason"] == "finished"
    socket.send("text", text="Two follows.")
    socket.send("end")
    assert socket.hear(heard=heard).texts == ["One", "comes", "first.", "Two", "follows."]
    assert metric(server, "restarts_total") == restarts


def test_a_crash_fails_one_call_of_a_synthesizer_while_another_goes_on(monkeypatch):
    monkeypatch.setattr(hazards, "divide_if_too_long", lambda _clause: [])
    with Synthesizer(device="cpu") as synthesizer:
        other = iter(synthesizer.stream("Yes. " * 6, timestamps=True))
        first = next(other)
        with pytest.raises(SpeechError, match="espeak-ng failed"):
            synthesizer.speak(TRIGGER, normalize=False)
        assert [word.text for chunk in (first, *other) for word in chunk.words] == ["Yes."] * 6
        assert synthesizer.speak("Yes.").seconds > 0
