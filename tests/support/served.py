"""Talks to a running server frame by frame, without our own client in between."""

import json
import time
from dataclasses import dataclass, field

import httpx
from websockets.sync.client import connect

from evenvox.bench.report.scrape import parse
from support.signals import samples, snr_db

PATIENCE_SECONDS = 60
ENDLESS_TEXT = "The ferry leaves at dawn, so bring a warm coat. " * 2000


@dataclass
class Heard:
    """An utterance's frames, up to its `done` or `error`."""

    frames: list = field(default_factory=list)

    @property
    def kinds(self):
        return ["audio" if isinstance(frame, bytes) else frame["type"] for frame in self.frames]

    @property
    def last(self):
        return self.frames[-1]

    @property
    def pcm(self):
        return b"".join(frame for frame in self.frames if isinstance(frame, bytes))

    @property
    def seconds(self):
        return len(self.pcm) / 2 / self.frames[0]["sample_rate"]

    @property
    def words(self):
        return [word for frame in self.frames if isinstance(frame, dict) for word in frame.get("words", ())]

    @property
    def texts(self):
        return [word["text"] for word in self.words]


class Socket:
    def __init__(self, server, path="/v1/stream"):
        url = server.url.replace("http", "ws", 1) + path
        self._opening = connect(url, proxy=None, max_size=None, close_timeout=0.2, open_timeout=PATIENCE_SECONDS)

    def __enter__(self):
        self.connection = self._opening.__enter__()
        return self

    def __exit__(self, *_):
        self.connection.close()

    def send(self, kind, **fields):
        self.connection.send(json.dumps({"type": kind, **fields}))

    def receive(self, seconds=PATIENCE_SECONDS):
        frame = self.connection.recv(seconds)
        return frame if isinstance(frame, bytes) else json.loads(frame)

    def hear(self, until=None, heard=None):
        """Read to the utterance's end, or to the first frame of the kind `until`."""
        heard = heard or Heard()
        while True:
            heard.frames.append(self.receive())
            if heard.kinds[-1] in (until, "done", "error"):
                return heard

    def say(self, text, **options):
        self.send("start", text=text, end=True, **options)
        return self.hear()


def sound_alike(pcm, expected):
    """Equal but for rounding, which depends on where the chunks were cut, and so on timing."""
    return len(pcm) == len(expected) and snr_db(samples(pcm), samples(expected)) > 55


def http(server):
    """Our servers have no TLS, and loading certificates would take 25 ms each time."""
    return httpx.Client(base_url=server.url, timeout=PATIENCE_SECONDS, trust_env=False, verify=False)


def health(server):
    with http(server) as client:
        reply = client.get("/health")
    status = reply.json()["status"]
    assert reply.status_code == (200 if status == "ok" else 503)
    return status


def post_speech(server, text, **fields):
    with http(server) as client:
        return client.post("/v1/audio/speech", json={"input": text, "response_format": "pcm", **fields})


def events_of(response):
    return [json.loads(block.removeprefix("data: ")) for block in response.text.split("\n\n") if block]


def metric(server, name, **labels):
    """The sum of the samples of `evenvox_<name>` that have these labels."""
    with http(server) as client:
        samples = parse(client.get("/metrics").text).items()
    return sum(value for (found, has), value in samples if found == f"evenvox_{name}" and has >= set(labels.items()))


def wait_until(condition):
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < give_up_at, "it never happened"
        time.sleep(0.05)


def wait_until_idle(server):
    wait_until(lambda: metric(server, "active_streams") == metric(server, "active_segments") == 0)
