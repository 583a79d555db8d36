"""Where the server is, how to connect to it and what a failure to do so means."""

import contextlib
import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.frames import CloseCode

from evenvox.clients.errors import EvenvoxError

DEFAULT_URL = "http://127.0.0.1:8000"
CANCEL_SECONDS = 2.0
"""How long to wait for the server to confirm a cancellation before giving up the socket instead."""
CHANGE_SECONDS = 400.0  # the server encodes a recording before it answers

Recording = bytes | str | PathLike[str]


class Endpoint:
    def __init__(self, url: str, api_key: str | None) -> None:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"The URL must look like {DEFAULT_URL}, not {url!r}")
        self.url = url.rstrip("/").removesuffix("/v1")
        self.stream_url = f"{address.scheme.replace('http', 'ws')}{self.url[len(address.scheme) :]}/v1/stream"
        self.voices_url = f"{self.url}/v1/audio/voices"
        self.headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.socket_settings: dict[str, Any] = {
            "additional_headers": self.headers,
            "compression": None,
            "max_size": None,
            # A pong queues behind the audio that a listener has yet to play, so a late one means nothing.
            # Pings are still sent: they make TCP notice a peer that has vanished.
            "ping_timeout": None,
            "close_timeout": 1.0,
        }

    def upload(self, name: str, recording: Recording, transcript: str | None) -> dict[str, Any]:
        """The arguments of the request that adds a voice."""
        audio = recording if isinstance(recording, bytes) else Path(recording).read_bytes()
        form = {"data": {"name": name, "transcript": transcript or ""}, "files": {"audio_sample": ("sample", audio)}}
        return {"method": "POST", "url": self.voices_url, "headers": self.headers, "timeout": CHANGE_SECONDS, **form}

    def deletion(self, voice: str) -> dict[str, Any]:
        url = f"{self.voices_url}/{quote(voice, safe='').replace('.', '%2E')}"
        return {"method": "DELETE", "url": url, "headers": self.headers, "timeout": CHANGE_SECONDS}

    @contextlib.contextmanager
    def connecting(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:
            answer = error.response
            raise _refusal(answer.status_code, answer.headers.get_all("Retry-After"), bytes(answer.body)) from None
        except (OSError, InvalidHandshake, ConnectionClosed, httpx.TransportError) as error:
            raise EvenvoxError("connection_failed", f"Cannot connect to {self.url}: {error}") from error

    @contextlib.contextmanager
    def speaking(self) -> Iterator[None]:
        try:
            yield
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
                raise EvenvoxError("too_large", "The text is more than the server accepts") from error
            raise EvenvoxError("connection_lost", f"Lost {self.url} before the utterance ended: {error}") from error


def voice_ids(response: httpx.Response) -> list[str]:
    with _reading(response, "a list of voices"):
        return [voice["id"] for voice in response.json()["voices"]]


def voice_id(response: httpx.Response) -> str:
    with _reading(response, "a voice"):
        return str(response.json()["id"])


@contextlib.contextmanager
def _reading(response: httpx.Response, expected: str) -> Iterator[None]:
    if not response.is_success:
        raise _refusal(response.status_code, response.headers.get_list("Retry-After"), response.content)
    try:
        yield
    except (ValueError, LookupError, TypeError):
        raise EvenvoxError("bad_response", f"{response.url} is not {expected}") from None


def _refusal(status: int, retry_headers: list[str], body: bytes) -> EvenvoxError:
    retry_after = next((int(text) for text in retry_headers if text.isdecimal()), None)  # a proxy may send a date
    try:
        error = json.loads(body)["error"]
        return EvenvoxError(error["code"], error["message"], retry_after)
    except (ValueError, LookupError, TypeError):
        code = {401: "unauthorized", 403: "unauthorized", 429: "overloaded", 503: "overloaded"}.get(status)
        return EvenvoxError(code or "bad_response", f"The server answered with HTTP status {status}", retry_after)
