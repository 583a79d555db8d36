"""A server with a key, an allowed origin, Wyoming and JSON logs, whose front end runs `probe/sitecustomize.py`."""

import json
import os
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from wyoming.event import Event, read_event, write_event

from evenvox.bench.load.launch import launch
from support.served import PATIENCE_SECONDS, wait_until

HOST = "127.0.0.1"
KEY = "open+sesame/42=="
BEARER = {"Authorization": f"Bearer {KEY}"}
STOCK_VOICE = "JBFqnCBsd6RMkjVDRZzb"
ELEVENLABS_POST = "/v1/text-to-speech/{voice_id}/stream"
ELEVENLABS_SOCKET = "/v1/text-to-speech/{voice_id}/multi-stream-input"
RAW = {"container": "raw", "sample_rate": 8000}


@dataclass(frozen=True)
class Guarded:
    url: str
    pid: int
    log: Path
    origin: str
    opened: Path

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def line_of(self, request_id):
        wait_until(lambda: any(line.get("id") == request_id for line in self.lines()))
        (line,) = (line for line in self.lines() if line.get("id") == request_id)
        return line


@contextmanager
def serving_examples():
    """Yields the origin of `browser.html`."""
    handler = partial(SimpleHTTPRequestHandler, directory=files("evenvox.clients.examples"))
    with ThreadingHTTPServer((HOST, 0), handler) as pages:
        threading.Thread(target=pages.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{HOST}:{pages.server_port}"
        finally:
            pages.shutdown()


@contextmanager
def launch_guarded(folder):
    path = os.pathsep.join([str(Path(__file__).with_name("probe")), *filter(None, [os.environ.get("PYTHONPATH")])])
    variables = {"EVENVOX_API_KEY": KEY, "PYTHONPATH": path, "PROBE_OPENED": str(folder / "opened")}
    with serving_examples() as origin:
        options = ["--device=cpu", "--wyoming-port=0", "--log-format=json", f"--allow-origin={origin}/"]
        with launch(options, variables) as server:
            yield Guarded(server.url, server.pid, server.log, origin, folder / "opened")


def open_socket(server, path, **options):
    url = server.url.replace("http", "ws", 1) + path
    return connect(url, proxy=None, max_size=None, close_timeout=0.2, open_timeout=PATIENCE_SECONDS, **options)


@contextmanager
def open_wyoming(server):
    port = int(re.search(r"Wyoming at tcp://[\d.]+:(\d+)", server.log.read_text())[1])
    with socket.create_connection((HOST, port), PATIENCE_SECONDS) as connection, connection.makefile("rwb") as file:
        yield file


@dataclass(frozen=True)
class Outcome:
    """How a request ended, in any protocol."""

    id: str
    code: str | None
    response: object = None


def ask(server, route, text, voice=None, model=None, language=None):
    """One request with the key, in the route's own terms."""
    names = {"voice": voice, "model": model, "language": language}
    cartesia = {"transcript": text, "output_format": RAW, "model_id": model, **names}
    if route == "wyoming":
        return _ask_wyoming(server, text, {"name": voice or model, "language": language})
    if route == "/v1/stream":
        return _ask_socket(server, route, {"type": "start", "text": text, "end": True, **names})
    if route == "/tts/websocket":
        return _ask_socket(server, route, {"context_id": text, **cartesia})
    path = route.replace("{voice_id}", quote(voice or STOCK_VOICE, safe=""))
    eleven = {name: value for name, value in [("model_id", model), ("language_code", language)] if value}
    deepgram = urlencode({"model": voice or model or "", "encoding": "linear16"})
    if route == ELEVENLABS_SOCKET:
        message = {"text": text, "flush": True, "close_context": True}
        try:
            return _ask_socket(server, f"{path}?output_format=pcm_8000&{urlencode(eleven)}", message)
        except InvalidStatus as refused:
            response = refused.response
            return Outcome(response.headers["x-request-id"], json.loads(response.body)["detail"]["status"])
    if route == "/v1/realtime":
        response = {"input": [{"content": [{"text": text}]}], "model": model, "audio": {"output": {"voice": voice}}}
        return _ask_socket(server, route, {"type": "response.create", "response": response})
    # Without TLS there is nothing to verify, and loading the certificates takes longer than a request.
    with httpx.Client(base_url=server.url, timeout=PATIENCE_SECONDS, trust_env=False, verify=False) as client:
        if route == "/v1/tts":
            response = client.get(route, params={"text": text, "spk": voice, "model": model, "api_key": KEY})
        elif route == ELEVENLABS_POST:
            response = client.post(f"{path}?output_format=pcm_8000", json={"text": text, **eleven}, headers=BEARER)
        elif route == "/v1/speak":
            response = client.post(f"{path}?{deepgram}", json={"text": text}, headers=BEARER)
        else:
            body = cartesia if route == "/tts/bytes" else {"input": text, "response_format": "pcm", **names}
            response = client.post(route, json=body, headers=BEARER)
    error = response.json() if response.is_error else {}
    codes = error.get("error", {}).get("code"), error.get("detail", {}).get("status"), error.get("err_code")
    return Outcome(response.headers["x-request-id"], next(filter(None, codes), error.get("error_code")), response)


def _ask_socket(server, route, message):
    with open_socket(server, route, additional_headers=BEARER) as connection:
        connection.send(json.dumps(message))
        request_id = None
        while True:
            frame = connection.recv(PATIENCE_SECONDS)
            match json.loads(frame) if isinstance(frame, str) else None:
                case {"type": "started", "id": request_id}:
                    pass
                case {"type": "done"} as done:
                    return Outcome(done.get("request_id", request_id), None)
                case {"isFinal": True, "request_id": request_id}:
                    return Outcome(request_id, None)
                case {"type": "response.done", "response": response}:
                    return Outcome(response["id"], response.get("status_details", {}).get("error", {}).get("code"))
                case (
                    {"id": request_id, "code": code}
                    | {"request_id": request_id, "error_code": code}
                    | {"request_id": request_id, "error": str(code)}
                    | {"error": {"request_id": request_id, "code": code}}
                ):
                    return Outcome(request_id, code)


def _ask_wyoming(server, text, voice):
    with open_wyoming(server) as file:
        write_event(Event("synthesize", {"text": text, "voice": voice}), file)
        while (event := read_event(file)).type not in ("error", "audio-stop"):
            pass
    return Outcome(event.data["request_id"], event.data.get("code"))


HTTP_ROUTES = ["/v1/audio/speech", "/tts/bytes", "/v1/tts", ELEVENLABS_POST, "/v1/speak"]
SOCKET_ROUTES = ["/v1/stream", "/tts/websocket", "/v1/realtime"]
SPEAKING_ROUTES = [*HTTP_ROUTES, *SOCKET_ROUTES, ELEVENLABS_SOCKET, "wyoming"]
