"""What one client may take. Pauses stand in for speech where a clock runs, since they need no worker."""

import json
import socket
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from wyoming.event import read_event

from evenvox.bench.load.launch import launch
from evenvox.engine.options import MAX_TEXT_CHARS
from evenvox.server.web.connections.limits import BURST_SECONDS, MESSAGES_PER_SECOND
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES
from evenvox.server.web.uvicorn_limits import MAX_HEAD_BYTES, PINGS_PER_SECOND
from support.faults import children, suspended
from support.guarded import HOST, RAW, open_socket, open_wyoming
from support.json_socket import json_socket
from support.served import PATIENCE_SECONDS, Socket, http, metric, wait_until, wait_until_idle

CONNECTIONS = 6
IDLE_SECONDS = 2


@pytest.fixture(scope="module")
def strict():
    options = [f"--max-connections={CONNECTIONS}", f"--idle-seconds={IDLE_SECONDS}", "--wyoming-port=0"]
    with launch(["--device=cpu", *options]) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


def post_head(server, length, body=b""):
    connection = socket.create_connection((HOST, int(server.url.rpartition(":")[2])), PATIENCE_SECONDS)
    connection.sendall(
        b"POST /v1/audio/speech HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (length, body)
    )
    return connection


def status_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status


def test_a_body_too_large_is_refused_on_its_stated_length_or_as_it_comes(server, client):
    refused = metric(server, "refusals_total", reason="too_large")
    with post_head(server, MAX_MESSAGE_BYTES + 1) as connection:
        assert status_on(connection) == 413
    assert client.post("/v1/text", content=(b" " * 2**20 for _ in range(17))).status_code == 413
    assert metric(server, "refusals_total", reason="too_large") == refused + 2


def test_a_frame_too_large_closes_its_socket_with_1009(server):
    with open_socket(server, "/v1/stream") as connection:
        connection.socket.sendall(b"\x81\xff" + (MAX_MESSAGE_BYTES + 1).to_bytes(8) + bytes(4))
        with pytest.raises(ConnectionClosed, match="1009"):
            connection.recv(PATIENCE_SECONDS)


def test_the_contexts_of_a_socket_share_a_limit_on_text_and_ending_one_frees_its_share(server):
    def message(name, text):
        return {"context_id": name, "transcript": text, "continue": True, "output_format": RAW}

    with json_socket(server, "/tts/websocket") as cartesia:
        for name in "ab":
            cartesia.send(message(name, " " * MAX_TEXT_CHARS))
        cartesia.send(message("c", "Hi."))
        refusal = cartesia.receive()
        assert (refusal["context_id"], refusal["error_code"]) == ("c", "too_large")
        cartesia.send({"context_id": "a", "continue": False})
        assert cartesia.receive()["type"] == "done"
        cartesia.send(message("d", "[pause:1s]") | {"continue": False})
        assert cartesia.until("done")[-1]["type"] == "done"


def test_a_flood_of_frames_is_read_no_faster_than_the_limit_and_loses_none(server):
    flush = b'{"type":"flush"}'
    frame = bytes([0x81, 0x80 | len(flush), 0, 0, 0, 0]) + flush
    with Socket(server) as flooder:
        started = time.monotonic()
        flooder.connection.socket.sendall(frame * int(MESSAGES_PER_SECOND * (BURST_SECONDS + 1)))
        assert flooder.say("[pause:1s]").seconds == 1
        assert time.monotonic() - started > 0.95


def test_past_the_limit_connections_are_refused_but_health_answers(strict):
    def refused(stack):
        try:
            stack.enter_context(Socket(strict)).send("start", text="[pause:30s]", end=True, max_lead_seconds=0.2)
        except InvalidStatus as refusal:
            return refusal.response

    with ExitStack() as stack, http(strict) as client:
        *taken, refusal = (refused(stack) for _ in range(CONNECTIONS + 1))
        assert client.post("/v1/text").status_code == 503
        with open_wyoming(strict) as file:
            assert read_event(file).data["code"] == "overloaded"
        assert client.get("/health").status_code == 200
        assert taken == [None] * CONNECTIONS
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
        assert metric(strict, "refusals_total", reason="connections") == 3
        stack.close()
        wait_until(lambda: client.post("/v1/text").status_code == 400)


def test_whatever_stays_silent_is_told_why_and_closed(strict):
    with open_socket(strict, "/v1/realtime") as quiet, open_wyoming(strict) as file, post_head(strict, 9) as bodiless:
        assert status_on(bodiless) == 408
        assert "idle" in read_event(file).data["text"]
        assert read_event(file) is None
        with pytest.raises(ConnectionClosed, match=r"1001 .* idle for 2 seconds"):
            [quiet.recv(PATIENCE_SECONDS) for _ in range(2)]


def test_a_context_that_is_never_ended_expires_while_a_paced_listener_plays_on(strict):
    with json_socket(strict, "/tts/websocket") as cartesia, Socket(strict) as listener:
        listener.send("start", text=f"[pause:{2 * IDLE_SECONDS}s]", end=True, max_lead_seconds=0.2)
        cartesia.send({"context_id": "left", "continue": True, "output_format": RAW})
        answer = None
        while not answer:
            cartesia.send({"context_id": "other", "cancel": True})  # the socket itself is in use
            with suppress(TimeoutError):
                answer = json.loads(cartesia.connection.recv(0.1))
        assert (answer["context_id"], answer["status_code"]) == ("left", 408)
        assert listener.hear().last["reason"] == "finished"


def test_readers_that_have_stalled_are_dropped(strict):
    text = "[pause:30s] Hi. " * 100
    body = json.dumps({"input": text, "response_format": "pcm_f32le", "sample_rate": 48000}).encode()
    before = strict.log.read_text().count("outcome=failed code=invalid_request reason=idle")
    with post_head(strict, len(body), body), Socket(strict) as stalled, open_wyoming(strict) as file:
        stalled.send("start", text=text, end=True, format="pcm_f32le", sample_rate=48000)
        file.write(json.dumps({"type": "synthesize", "data": {"text": text}}).encode() + b"\n")
        file.flush()
        wait_until(
            lambda: strict.log.read_text().count("outcome=failed code=invalid_request reason=idle") == before + 3
        )
        wait_until_idle(strict)


def test_a_head_that_never_ends_or_never_comes_is_closed(server, strict):
    def connect(to):
        return socket.create_connection((HOST, int(to.url.rpartition(":")[2])), PATIENCE_SECONDS)

    with connect(strict) as silent, connect(strict) as unfinished, connect(server) as endless:
        unfinished.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert status_on(unfinished) == 200
        unfinished.sendall(b"GET /health HT")
        endless.sendall(b"GET /health HTTP/1.1\r\nX-Long: ".ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert status_on(endless) == 400
        assert silent.recv(1) == b""
        while unfinished.recv(1024):
            pass


def test_a_flood_of_pings_drops_its_socket(server):
    with open_socket(server, "/v1/stream") as connection:
        assert connection.ping().wait(PATIENCE_SECONDS)
        connection.socket.sendall(b"\x89\x80\0\0\0\0" * 10 * PINGS_PER_SECOND)
        with pytest.raises(ConnectionClosed):
            connection.recv(PATIENCE_SECONDS)


def test_waiting_for_the_server_is_not_being_idle(strict):
    with Socket(strict) as waiting:
        with suspended(children(strict, "worker")):
            waiting.send("start", text="Hi.", end=True)
            time.sleep(1.5 * IDLE_SECONDS)
        assert waiting.hear().last["reason"] == "finished"
