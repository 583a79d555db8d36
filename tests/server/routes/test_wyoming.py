"""Wyoming, through the client library that Home Assistant uses, and in the order in which it sends events."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import psutil
import pytest
from wyoming.audio import AudioChunk
from wyoming.error import Error
from wyoming.event import read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop, SynthesizeVoice

from evenvox.bench.load.launch import launch
from support.served import ENDLESS_TEXT, PATIENCE_SECONDS, metric, post_speech, sound_alike, wait_until, wait_until_idle
from support.voices import MEDIUM, onnx_path

HOST = "127.0.0.1"
SPOKEN = ["audio-start", "audio-chunk", "audio-stop"]
ONE_SECOND_BYTES = 2 * 22050


class Peer:
    def __init__(self, file):
        self.file = file

    def send(self, *events):
        for event in events:
            write_event(event.event(), self.file)

    def send_raw(self, data):
        self.file.write(data)
        self.file.flush()

    def until(self, kind):
        events = [read_event(self.file)]
        while events[-1].type != kind:
            events.append(read_event(self.file))
        return events


def kinds(events):
    return [kind for kind, _ in groupby(event.type for event in events)]


def audio(events):
    return b"".join(AudioChunk.from_event(event).audio for event in events if AudioChunk.is_type(event.type))


@pytest.fixture(scope="module")
def port():
    with socket.create_server((HOST, 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def home(port, tmp_path_factory):
    """Its voice has no noise, so that a text always sounds the same: Wyoming has no seed."""
    (model := tmp_path_factory.mktemp("steady") / f"{MEDIUM}.onnx").symlink_to(onnx_path(MEDIUM))
    settings = json.loads(Path(f"{onnx_path(MEDIUM)}.json").read_text())
    settings["inference"] |= {"noise_scale": 0, "noise_w": 0}
    Path(f"{model}.json").write_text(json.dumps(settings))
    arguments = ["--device=cpu", f"--model=piper:{model}", "--front-ends=2", "--volume=0.5"]
    with launch(arguments, {"EVENVOX_WYOMING_PORT": str(port)}) as running:
        wait_until(lambda: all(is_ready(port) for _ in range(20)))  # /health has spoken for one front end only
        yield running


def is_ready(port):
    with connected(port) as peer:
        peer.send(Synthesize(""))
        return "error" not in kinds(peer.until("audio-stop"))


@contextmanager
def connected(port):
    with socket.create_connection((HOST, port), PATIENCE_SECONDS) as connection, connection.makefile("rwb") as file:
        yield Peer(file)


@pytest.fixture
def peer(home, port):
    with connected(port) as opened:
        yield opened


def test_describe_lists_the_voices_and_offers_streaming(peer):
    peer.send(Describe(), Ping("there?"))
    info, pong = peer.until("pong")
    (program,) = Info.from_event(info).tts
    assert program.installed
    assert program.supports_synthesize_streaming
    assert [(voice.name, voice.languages) for voice in program.voices] == [(MEDIUM, ["en_US", "en"])]
    assert Pong.from_event(pong).text == "there?"


@pytest.mark.parametrize(
    "voice", [None, SynthesizeVoice(MEDIUM), SynthesizeVoice(language="en_US"), SynthesizeVoice(MEDIUM, speaker=0)]
)
def test_synthesize_speaks(peer, voice):
    peer.send(Synthesize("Yes.", voice))
    events = peer.until("audio-stop")
    assert kinds(events) == SPOKEN
    assert events[0].data == events[1].data == {"rate": 22050, "width": 2, "channels": 1}
    assert any(audio(events))


def test_streamed_text_is_spoken_before_it_ends(peer):
    peer.send(SynthesizeStart(), SynthesizeChunk("The light is o"), SynthesizeChunk("n. And"))
    events = peer.until("audio-chunk")
    peer.send(SynthesizeStop())
    assert kinds(events + peer.until("synthesize-stopped")) == [*SPOKEN, "synthesize-stopped"]


def test_the_whole_text_that_home_assistant_repeats_is_not_spoken_twice(peer):
    peer.send(SynthesizeStart(), SynthesizeChunk("[pause:1s]"), Synthesize("[pause:1s]"), SynthesizeStop())
    assert len(audio(peer.until("synthesize-stopped"))) == ONE_SECOND_BYTES


def test_requests_sent_together_are_answered_in_order(peer):
    peer.send(Synthesize("[pause:2s]"), SynthesizeStart(), SynthesizeChunk("[pause:1s]"), SynthesizeStart())
    assert [len(audio(peer.until("audio-stop"))) / ONE_SECOND_BYTES for _ in range(2)] == [2, 1]


@pytest.mark.parametrize("voice", [SynthesizeVoice("nobody"), SynthesizeVoice(MEDIUM, speaker="nobody")])
def test_a_refused_stream_gets_one_error_and_the_end_that_its_reader_waits_for(peer, voice):
    peer.send(SynthesizeStart(voice), SynthesizeChunk("Hi."), Synthesize("Hi.", voice), SynthesizeStop(), Ping())
    events = peer.until("pong")
    assert [event.type for event in events] == ["error", "audio-stop", "synthesize-stopped", "pong"]
    assert Error.from_event(events[0]).code == "unknown_voice"


def test_a_text_with_a_bad_tag_gets_an_error_and_its_end(peer):
    peer.send(Synthesize("Hi. [pause:9999s]"))
    assert kinds(peer.until("audio-stop"))[-2:] == ["error", "audio-stop"]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("text", "said"),
    [("Turn on the light", "Turn on the light."), ("It is 50%", "It is fifty percent."), ("On?", "On?")],
)
def test_an_unpunctuated_command_is_ended_as_a_sentence(home, peer, streamed, text, said):
    peer.send(*((SynthesizeStart(), SynthesizeChunk(text), SynthesizeStop()) if streamed else (Synthesize(text),)))
    assert sound_alike(audio(peer.until("audio-stop")), post_speech(home, said, sample_rate=22050).content)


def test_a_bad_chunk_fails_its_stream(peer):
    peer.send(SynthesizeStart(), SynthesizeChunk(5))
    assert kinds(peer.until("synthesize-stopped")) == ["audio-start", "error", "audio-stop", "synthesize-stopped"]


@pytest.mark.parametrize(
    "event",
    [
        b"hello\n",
        b'{"type": "ping", "data_length": -1}\n',
        b'{"type": "ping", "data_length": 2, "payload_length": 1}\n[]x',
        b'{"type": "synthesize-chunk", "data": {"text": "Hi."}}\n',
    ],
)
def test_a_bad_event_gets_an_error_and_leaves_the_connection_usable(peer, event):
    peer.send(Ping())
    peer.send_raw(event + b'{"type": "synthesize", "data": {"text": "[pause:1s]"}}\n')
    assert kinds(peer.until("audio-stop")) == ["pong", "error", *SPOKEN]


def test_a_web_pages_post_is_closed_before_the_events_in_its_body(peer):
    body = b'\n{"type": "synthesize", "data": {"text": "[pause:1s]"}}\n'
    peer.send_raw(b"POST / HTTP/1.1\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    assert Error.from_event(read_event(peer.file)).code == "unauthorized"
    assert read_event(peer.file) is None


def test_an_event_too_large_to_read_closes_the_connection_with_an_error(peer):
    peer.send_raw(b'{"type": "synthesize", "data_length": 99000000}\n')
    assert Error.from_event(read_event(peer.file)).code == "too_large"
    assert read_event(peer.file) is None


def test_a_reader_that_stalls_is_bounded_and_its_disconnect_frees_the_work(home, port, peer):
    before = metric(home, "segments_total")
    with connected(port) as stalled:
        stalled.send(Synthesize("Hi. [pause:30s] " * 100 + ENDLESS_TEXT))
        wait_until(lambda: metric(home, "segments_total") > before + 1)
        peer.send(Synthesize("Hi."))
        assert kinds(peer.until("audio-stop")) == SPOKEN
        assert metric(home, "segments_total") < before + 20
    wait_until_idle(home)


def test_every_front_end_listens(home, port):
    def listens(process):
        return any(each.status == "LISTEN" and each.laddr.port == port for each in process.net_connections())

    assert sum(map(listens, psutil.Process(home.pid).children())) == 2


def test_a_port_in_use_is_named_by_its_option(home, port):
    command = [sys.executable, "-m", "evenvox.server", "serve", "--device=cpu", "--port=0", f"--wyoming-port={port}"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert ended.returncode == 1
    assert "--wyoming-port" in ended.stderr


def test_the_servers_volume_is_that_of_requests_without_their_own(home, port):
    with connected(port) as peer:
        peer.send(Synthesize("Hello."))
        quiet = audio(peer.until("audio-stop"))
    own = post_speech(home, "Hello.", volume=1, sample_rate=22050).content
    assert np.frombuffer(own, np.int16).max() / np.frombuffer(quiet, np.int16).max() == pytest.approx(2, rel=0.1)
