"""What the real server cannot be made to do on cue, against a scripted one."""

import asyncio
import contextlib
import json
import pickle
import socket
import threading

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from evenvox.clients import AsyncClient, Client, EvenvoxError, Word

AUDIO = b"\x01\x00" * 800


class ScriptedServer:
    """Answers a start frame with 0.1 s of audio, and goes on as the frame's `prompt` says."""

    def __init__(self):
        self.url = ""
        self.sockets = []
        self.frames = []
        self.retry_after = None

    def check_key(self, connection, request):
        if self.retry_after:
            response = connection.respond(503, "Busy")
            response.headers["Retry-After"] = self.retry_after
            return response
        if request.headers.get("Authorization", "Bearer right") != "Bearer right":
            return connection.respond(401, json.dumps({"error": {"code": "unauthorized", "message": "Wrong key"}}))
        return None

    def handle(self, connection):
        self.sockets.append(connection)
        with contextlib.suppress(ConnectionClosed):
            for message in connection:
                self.frames.append(frame := json.loads(message))
                if frame["type"] == "start":
                    connection.send(json.dumps({"type": "started", "sample_rate": 8000}))
                    connection.send(AUDIO)
                    self.go_on(connection, frame.get("prompt", "finished"))
                elif frame["type"] == "cancel":
                    connection.send(AUDIO)
                    self.go_on(connection, "cancelled")

    def go_on(self, connection, script):
        if script == "vanish":
            connection.socket.shutdown(socket.SHUT_RDWR)
        elif script == "close":
            connection.close()
        elif script in ("overloaded", "internal"):
            when = {"retry_after": 7} if script == "overloaded" else {}
            connection.send(json.dumps({"type": "error", "code": script, "message": "No", **when}))
        elif script != "wait":
            connection.send(json.dumps({"type": "words", "words": [{"text": "Hi", "start": 0.0, "end": 0.1}]}))
            connection.send(json.dumps({"type": "done", "reason": script}))


@pytest.fixture
def scripted():
    script = ScriptedServer()
    with serve(script.handle, "127.0.0.1", 0, process_request=script.check_key) as server:
        script.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield script


@pytest.fixture(params=["sync", "async"])
def speak(request):
    """Speak once with a new client of either kind."""

    def speak_sync(url, text="Hi", api_key=None, **options):
        with Client(url, api_key) as client:
            return client.speak(text, **options)

    async def speak_async(url, text="Hi", api_key=None, **options):
        async with AsyncClient(url, api_key) as client:
            return await client.speak(text, **options)

    return speak_sync if request.param == "sync" else lambda *args, **kwargs: asyncio.run(speak_async(*args, **kwargs))


def test_words_are_collected_with_the_audio(scripted, speak):
    speech = speak(scripted.url, timestamps=True)
    assert (speech.pcm, speech.seconds, speech.words) == (AUDIO, 0.1, (Word("Hi", 0.0, 0.1),))


def test_compression_is_not_offered(scripted, speak):
    speak(scripted.url)
    assert "Sec-WebSocket-Extensions" not in scripted.sockets[0].request.headers


@pytest.mark.parametrize(
    ("script", "code"), [("vanish", "connection_lost"), ("close", "connection_lost"), ("cancelled", "cancelled")]
)
def test_an_utterance_cut_short_is_an_error_and_never_short_audio(scripted, speak, script, code):
    with pytest.raises(EvenvoxError) as raised:
        speak(scripted.url, prompt=script)
    assert raised.value.code == code


def test_a_refused_connection_names_the_url(speak):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        for call in (speak, lambda url: Client(url).voices()):
            with pytest.raises(EvenvoxError, match=url) as raised:
                call(url)
            assert raised.value.code == "connection_failed"


def test_the_key_is_sent_as_a_bearer_token(scripted, speak):
    assert speak(scripted.url, api_key="right").pcm == AUDIO
    with pytest.raises(EvenvoxError) as raised:
        speak(scripted.url, api_key="wrong")
    assert (raised.value.code, raised.value.message) == ("unauthorized", "Wrong key")


def test_mistakes_in_the_call_are_pythons_own_errors(scripted, speak):
    with pytest.raises(TypeError, match="'format'"):
        speak(scripted.url, format="mp3")
    with pytest.raises(TypeError, match="must be a str"):
        speak(scripted.url, ["Hi", None], prompt="wait")
    with pytest.raises(ValueError, match="must look like"):
        speak("127.0.0.1")


def test_barge_in_cancels_on_the_same_socket_and_late_text_is_dropped(scripted):
    interrupted, source_closed = threading.Event(), threading.Event()

    def pieces():
        try:
            interrupted.wait(10)
            yield "too late"
        finally:
            source_closed.set()

    with Client(scripted.url) as client:
        for _ in client.stream(pieces(), prompt="wait"):
            break
        interrupted.set()
        assert source_closed.wait(10)
        assert client.speak("Hi").pcm == AUDIO
    assert [frame["type"] for frame in scripted.frames] == ["start", "cancel", "start"]
    assert len(scripted.sockets) == 1


def test_cancelling_the_task_cancels_the_utterance_and_its_source(scripted):
    async def main():
        asked = asyncio.Event()

        async def pieces():
            asked.set()
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(60)
            yield "too late"

        async with AsyncClient(scripted.url) as client:
            task = asyncio.create_task(client.speak(pieces(), prompt="wait"))
            await asked.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            return await client.speak("Hi")

    assert asyncio.run(main()).pcm == AUDIO
    assert [frame["type"] for frame in scripted.frames] == ["start", "cancel", "start"]
    assert len(scripted.sockets) == 1


def test_a_socket_closed_while_idle_is_replaced(scripted):
    with Client(scripted.url) as client:
        client.speak("Hi")
        scripted.sockets[0].close()
        assert client.speak("Hi").pcm == AUDIO
    assert len(scripted.sockets) == 2


@pytest.mark.parametrize(("script", "seconds"), [("overloaded", 7), ("internal", None)])
def test_an_error_frame_says_when_to_retry_if_the_server_did(scripted, speak, script, seconds):
    with pytest.raises(EvenvoxError) as raised:
        speak(scripted.url, prompt=script)
    assert (raised.value.code, raised.value.retry_after) == (script, seconds)
    assert pickle.loads(pickle.dumps(raised.value)).retry_after == seconds  # as from a process pool


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("Fri, 31 Dec 2027 23:59:59 GMT", None)])
def test_a_refused_connection_says_when_to_retry_if_its_header_is_seconds(scripted, speak, header, seconds):
    scripted.retry_after = header
    for call in (speak, lambda url: Client(url).voices()):
        with pytest.raises(EvenvoxError) as raised:
            call(scripted.url)
        assert (raised.value.code, raised.value.retry_after) == ("overloaded", seconds)
