"""Admission in the real server. A suspended worker stands for a busy one, whatever the speed of this machine."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from evenvox.batching.admission import LULL_SECONDS
from evenvox.bench.load.launch import launch
from support.faults import Faults, children, suspended
from support.json_socket import json_socket
from support.served import ENDLESS_TEXT, Socket, http, metric, post_speech, wait_until, wait_until_idle

SENTENCE = "The ferry leaves at dawn, so bring a warm coat and something to read on the way."
CARTESIA = {"model_id": "sonic-3", "output_format": {"container": "raw", "encoding": "pcm_s16le", "sample_rate": 22050}}


def load(server, kind):
    return metric(server, "load", kind=kind)


@pytest.fixture(autouse=True)
def _nothing_stays_in_the_ledger(server):
    wait_until_idle(server)
    time.sleep(LULL_SECONDS)  # after which an idle server has forgotten any overload
    yield
    wait_until_idle(server)
    assert metric(server, "load") == 0


def fill(server, stack, text, **options):
    """The sockets that were admitted before the first refusal."""
    admitted = []
    for _ in range(200):
        socket = stack.enter_context(Socket(server))
        socket.send("start", text=text, end=True, **options)
        if (reply := socket.receive())["type"] == "error":
            assert reply["code"] == "overloaded"
            return admitted
        admitted.append(socket)
    pytest.fail("nobody was refused")


def test_the_excess_is_refused_without_asking_a_worker_and_all_who_were_admitted_finish(server):
    before = metric(server, "refusals_total", reason="queue")
    with ExitStack() as stack:
        with suspended(children(server, "worker")):
            admitted = fill(server, stack, SENTENCE)
            refused = post_speech(server, SENTENCE)
            whole_file = stack.enter_context(Socket(server))
            whole_file.send("start", text="Hi.", end=True, stream=False)
            assert whole_file.receive()["type"] == "started"
            with http(server) as client:
                assert client.get("/health").status_code == 200
        assert len(admitted) >= 16
        assert refused.status_code == 503
        assert int(refused.headers["retry-after"]) > 1
        assert refused.json()["error"]["code"] == "overloaded"
        for socket in admitted[8:-2]:  # some leave the line
            socket.send("cancel")
        assert {socket.hear().last["reason"] for socket in (*admitted[:8], *admitted[-2:], whole_file)} == {"finished"}
    assert metric(server, "refusals_total", reason="queue") == before + 2
    assert post_speech(server, "Hi.").status_code == 200


def test_text_that_comes_late_is_judged_when_it_comes(server):
    with ExitStack() as stack, Socket(server) as late:
        late.send("start")
        assert late.receive()["type"] == "started"
        assert metric(server, "load") == 0
        with suspended(children(server, "worker")):
            fill(server, stack, SENTENCE)
            late.send("text", text=SENTENCE)
            late.send("end")
            assert late.receive()["code"] == "overloaded"


def test_a_paced_listener_keeps_its_share_while_the_worker_is_idle(server, socket):
    socket.send("start", text=ENDLESS_TEXT, end=True, max_lead_seconds=1)
    socket.hear(until="audio")
    wait_until(lambda: metric(server, "active_segments") == 0 < load(server, "listeners"))
    socket.send("cancel")


def test_pauses_take_no_share(server):
    with Socket(server) as paced, Socket(server) as meditating:
        paced.send("start", text="Breathe in. " * 40, end=True, max_lead_seconds=1)
        paced.hear(until="audio")
        whole_share = load(server, "listeners")
        paced.send("cancel")
        paced.hear()
        meditating.send("start", text="Breathe in. [pause:30s] " * 40, end=True, max_lead_seconds=1)
        wait_until(lambda: 0 < load(server, "listeners") < whole_share / 5)


def test_one_connection_cannot_take_the_whole_server(server, socket):
    with json_socket(server, "/tts/websocket") as greedy, suspended(children(server, "worker")):
        for context in range(100):
            greedy.send(CARTESIA | {"context_id": str(context), "transcript": SENTENCE, "voice": {"id": "alloy"}})
        errors = [greedy.receive() for _ in range(55)]
        assert all("half of the server" in str(error) for error in errors)
        socket.send("start", text=SENTENCE, end=True)
        assert socket.receive()["type"] == "started"
    assert socket.hear().last["reason"] == "finished"


def test_thirty_two_requests_at_once_are_all_served_and_so_are_the_next(server):
    with ThreadPoolExecutor(32) as callers:
        for count in (32, 24):
            replies = callers.map(lambda _: post_speech(server, "The ferry leaves at dawn."), range(count))
            assert {reply.status_code for reply in replies} == {200}


def test_a_server_slower_than_real_time_takes_one_long_stream_and_still_serves_whole_files(tmp_path):
    faults = Faults(tmp_path)  # a frame lasts 12 ms
    with faults.ordered("seconds_per_position", "0.013"), launch(["--device=cpu"], faults.env) as slow:
        with Socket(slow) as listener:
            listener.send("start", text=ENDLESS_TEXT, end=True)
            assert listener.hear(until="audio").kinds == ["started", "audio"]
            assert post_speech(slow, ENDLESS_TEXT).status_code == 503
        assert post_speech(slow, "Hi. Bye.", stream=False).status_code == 200
