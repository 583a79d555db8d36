"""One line for each request, under the id that its client saw, and nothing in the log that a client wrote."""

import asyncio
import json
import logging
import os
import sys

import pytest

from evenvox.server.logs import Formatter
from evenvox.server.web.connections.request_log import MAX_WAITING_LINES, RequestLog
from support.guarded import BEARER, HTTP_ROUTES, SPEAKING_ROUTES, ask, open_socket
from support.served import PATIENCE_SECONDS, http, wait_until
from support.voices import MEDIUM

SECRET = "xyzzy"


@pytest.mark.parametrize("route", SPEAKING_ROUTES)
def test_a_finished_request_has_one_line(guarded, route):
    line = guarded.line_of(ask(guarded, route, "[pause:2s]").id)
    expected = {"route": route, "outcome": "finished", "model": MEDIUM, "characters": 10, "audio_seconds": 2}
    assert line.items() >= expected.items()


@pytest.mark.parametrize("route", [*SPEAKING_ROUTES, "/v1/text"])
def test_a_refused_request_has_one_line(guarded, route):
    line = guarded.line_of(ask(guarded, route, "Hi.", voice="nobody").id)
    assert (line["route"], line["outcome"], line["code"]) == (route, "refused", "unknown_voice")


@pytest.mark.parametrize("route", SPEAKING_ROUTES)
def test_overload_that_is_found_after_opening_is_still_a_proper_refusal(guarded, route):
    outcome = ask(guarded, route, "OVERLOAD")
    assert outcome.code == "overloaded"
    assert guarded.line_of(outcome.id)["outcome"] == "refused"
    if route in HTTP_ROUTES:
        assert (outcome.response.status_code, outcome.response.headers["retry-after"]) == (503, "1")


def test_a_disconnect_is_logged_as_cancelled(guarded):
    with open_socket(guarded, "/v1/stream", additional_headers=BEARER) as connection:
        connection.send('{"type": "start"}')
        request_id = json.loads(connection.recv(PATIENCE_SECONDS))["id"]
    assert guarded.line_of(request_id)["outcome"] == "cancelled"


def test_nothing_that_a_client_wrote_is_logged_even_by_a_traceback(guarded):
    for route in SPEAKING_ROUTES:
        ask(guarded, route, f"[pause:99s] {SECRET}")
        ask(guarded, route, "Hi.", voice=SECRET)
        ask(guarded, route, "Hi.", model=SECRET)
    crashed = ask(guarded, "/v1/tts", f"CRASH {SECRET}")
    assert (crashed.code, guarded.line_of(crashed.id)["outcome"]) == ("internal", "failed")
    wait_until(lambda: any(line.get("traceback", "").endswith("\nValueError") for line in guarded.lines()))
    with http(guarded) as client:
        client.get(f"/{SECRET}", headers={"Origin": f"https://{SECRET}.example"})
        last = client.get(f"/{SECRET}?{SECRET}", headers={"X-API-Key": SECRET, "X-Request-Id": SECRET})
    assert guarded.line_of(last.headers["x-request-id"])["reason"] == "key"
    assert [word for word in (SECRET, "sesame") if word in guarded.log.read_text()] == []


@pytest.mark.parametrize("as_json", [False, True])
def test_causes_and_the_event_loops_reports_are_logged_without_their_messages(as_json):
    try:
        raise ExceptionGroup(SECRET, [KeyError(SECRET), RuntimeError("CUDA error: launch failed")]) from OSError(
            28, SECRET
        )
    except ExceptionGroup:
        record = logging.LogRecord("asyncio", 40, "", 0, f"Exception in callback f({SECRET})", (), sys.exc_info())
    line = Formatter(as_json).format(record)
    assert SECRET not in line
    assert all(part in line for part in ("KeyError", "CUDA error: launch failed", "No space left", __file__))


def test_an_unread_pipe_keeps_room_for_warnings_and_dropped_lines_are_counted():
    async def write_then_read(reader, writer):
        log, total, read = RequestLog(True, writer), MAX_WAITING_LINES + 5000, b""
        for number in range(total):
            log.write({"id": number})
            if number % 100 == 0:
                log.flush()
        assert os.write(writer, b'{"message": "a warning"}\n')
        while b"dropped" not in read:
            read += os.read(reader, 2**16)
            log.flush()
        lines = [json.loads(line) for line in read.splitlines()]
        assert sum("id" in line for line in lines) + lines[-1]["lines"] == total

    reader, writer = os.pipe2(os.O_NONBLOCK)  # so that a write which would block fails the test
    try:
        asyncio.run(write_then_read(reader, writer))
    finally:
        os.close(reader)
        os.close(writer)
