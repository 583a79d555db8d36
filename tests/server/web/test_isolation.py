"""What one client does costs the others nothing."""

import json
import select
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from support.served import ENDLESS_TEXT, PATIENCE_SECONDS, Socket, metric, wait_until, wait_until_idle

# Cheap to make and large to send: each sentence is almost 3 MB at 48 kHz.
MOSTLY_SILENCE = "Hi. [pause:30s] " * 100


@contextmanager
def over_websocket(server, text, **options):
    with Socket(server) as socket:
        socket.send("start", text=text, end=True, **options)
        yield socket.receive


@contextmanager
def over_rest(server, text, **options):
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST", "/v1/audio/speech", json.dumps({"input": text, "response_format": "pcm", **options}))
        yield lambda: connection.sock.recv(2**20)


def settled_segments(server):
    """The count once it has stood still for a second."""
    before, now = None, metric(server, "segments_total")
    while now != before:
        time.sleep(1)
        before, now = now, metric(server, "segments_total")
    return now


@pytest.fixture(autouse=True)
def _idle(server):
    wait_until_idle(server)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("request_speech", [over_websocket, over_rest])
def test_a_disconnect_frees_the_work(server, socket, request_speech, stream):
    cancelled = metric(server, "utterances_total", outcome="cancelled")
    with request_speech(server, ENDLESS_TEXT, stream=stream):
        wait_until(lambda: metric(server, "active_segments") > 0)
        assert metric(server, "active_streams") == 1
    wait_until_idle(server)
    assert metric(server, "utterances_total", outcome="cancelled") == cancelled + 1
    socket.say("Hi.")  # the worker takes commands in order, so it has now counted all that were sent before
    segments = metric(server, "segments_total")
    socket.say("Hi.")
    assert metric(server, "segments_total") == segments + 1


def test_cancel_drops_the_segments_that_a_worker_holds_unspoken(server, socket):
    socket.send("start", text=ENDLESS_TEXT, end=True, stream=False)
    wait_until(lambda: metric(server, "active_segments") >= 6)
    batches = metric(server, "batches_total", stage="audio")
    socket.send("cancel")
    assert socket.hear().last["reason"] == "cancelled"
    wait_until_idle(server)
    assert metric(server, "batches_total", stage="audio") - batches < 5


@pytest.mark.parametrize("request_speech", [over_websocket, over_rest])
def test_a_client_that_stops_reading_stalls_only_itself_and_can_resume(server, socket, request_speech):
    before = metric(server, "segments_total")
    with request_speech(server, MOSTLY_SILENCE, sample_rate=48000) as read:
        read()
        stalled = settled_segments(server)
        assert stalled - before < 20
        assert socket.say("Hi.").last["reason"] == "finished"
        assert metric(server, "active_streams") == 1
        wait_until(lambda: all(read() for _ in range(10)) and metric(server, "segments_total") > stalled + 1)
    wait_until_idle(server)


def test_a_million_characters_start_at_once_and_hold_up_nobody(server, socket):
    # The text reader needs seconds for these, and finds nothing to say in the tags.
    with Socket(server) as huge:
        huge.send("start", text="Hello there.\n\n" + "<b>" * 333_000, end=True)
        assert huge.hear(until="audio").kinds == ["started", "audio"]
        for _ in range(3):
            assert socket.say("").last["reason"] == "finished"
        assert metric(server, "active_streams") == 1


def test_reading_a_book_as_text_holds_up_nobody(server, socket):
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=PATIENCE_SECONDS)) as connection:
        connection.request("POST", "/v1/text", json.dumps({"input": "Go on, $4. " * 20_000}))
        for _ in range(20):
            assert socket.say("").last["reason"] == "finished"
        assert not select.select([connection.sock], [], [], 0)[0]
        assert len(json.load(connection.getresponse())["sentences"]) == 20_000
