"""The lean protocols, fed with bytes cut at every size."""

import asyncio
import base64
import json

import numpy as np
import pytest
from websockets.frames import Frame, Opcode

from evenvox.bench.load.apis import Api
from evenvox.bench.load.caller import Caller
from evenvox.bench.load.target import Target
from evenvox.bench.load.trace import FINISHED, REFUSED, Trace
from evenvox.bench.wire import CONNECTION_LOST, wire_for
from evenvox.bench.wire.meters import meter_for
from evenvox.server.formats.compressed import Compressor

UPGRADE = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"


class Transport(asyncio.Transport):
    def __init__(self):
        self.written = []

    def write(self, data):
        self.written.append(data)

    def is_closing(self):
        return False

    def abort(self):
        pass

    close = abort


def feed(wire, data, read_bytes):
    for start in range(0, len(data), read_bytes):
        piece = data[start : start + read_bytes]
        wire.get_buffer(-1)[: len(piece)] = piece
        wire.buffer_updated(len(piece))


def exchange(api, response, read_bytes=1000):
    """The trace of a request that is answered with `response` and then a closed socket, and what was written."""

    async def main():
        wire, transport, trace = wire_for(Target("http://127.0.0.1:1", api, wyoming_port=1)), Transport(), Trace(0.0)
        wire.connection_made(transport)
        if api in (Api.WEBSOCKET, Api.CARTESIA, Api.ELEVENLABS, Api.DEEPGRAM, Api.REALTIME):
            feed(wire, UPGRADE, read_bytes)
        outcome = wire.request("Hello.", {}, trace)
        feed(wire, response, read_bytes)
        wire.eof_received()
        wire.connection_lost(None)
        trace.outcome = await outcome
        return trace, transport.written

    return asyncio.run(main())


def frame(opcode, payload, fin=True):
    return Frame(opcode, payload, fin).serialize(mask=False)


def event(**fields):
    return frame(Opcode.TEXT, json.dumps(fields).encode())


@pytest.mark.parametrize("read_bytes", [1, 2, 3, 7, 1000, 100_000])
def test_audio_is_counted_exactly_wherever_reads_are_cut(read_bytes):
    frames = [
        event(type="started", sample_rate=1000, id="x" * 200),
        frame(Opcode.BINARY, b"\x01" * 100),
        frame(Opcode.BINARY, b""),
        frame(Opcode.BINARY, b"\x01" * 1900, fin=False),
        frame(Opcode.PING, b"ping"),
        frame(Opcode.CONT, b"\x01" * 66_000),
        frame(Opcode.TEXT, b'{"type": "done",', fin=False),
        frame(Opcode.CONT, b'"reason": "finished"}'),
    ]
    trace, written = exchange(Api.WEBSOCKET, b"".join(frames), read_bytes)
    assert (trace.outcome, trace.audio_seconds) == (FINISHED, pytest.approx(34))
    assert written[-1][0] & 0x0F == Opcode.PONG


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (event(type="error", code="overloaded", message="Busy"), REFUSED),
        (event(type="done", reason="cancelled"), "cancelled"),
        (event(type="started", sample_rate=1000) + frame(Opcode.BINARY, b"\x01" * 100), CONNECTION_LOST),
        (frame(Opcode.TEXT, b"not JSON"), "bad_response"),
    ],
)
def test_only_a_finished_utterance_counts_as_finished(response, outcome):
    assert exchange(Api.WEBSOCKET, response)[0].outcome == outcome


@pytest.mark.parametrize(
    ("response", "outcome", "audio_bytes"),
    [
        (b"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\naaaa\r\n2\r\naa\r\n0\r\n\r\n", FINISHED, 6),
        (b"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\naaaa\r\n", CONNECTION_LOST, 4),
        (b"200 OK\r\nContent-Length: 8\r\n\r\naaaa", CONNECTION_LOST, 4),
        (b"200 OK\r\nConnection: close\r\n\r\naaaa", FINISHED, 4),
        (b"200 OK\r\nContent-Length: 48\r\n\r\nRIFF" + b"a" * 44, FINISHED, 4),
        (b"429 Busy\r\nContent-Length: 2\r\n\r\n{}", REFUSED, 0),
        (b"500 Oops\r\nContent-Length: 2\r\n\r\n{}", "http_500", 0),
    ],
)
def test_only_the_samples_of_a_complete_http_response_count(response, outcome, audio_bytes):
    trace, _ = exchange(Api.OPENAI, b"HTTP/1.1 " + response)
    assert (trace.outcome, trace.audio_seconds) == (outcome, pytest.approx(audio_bytes / 48_000))


def wyoming(kind, payload=b"", **fields):
    data = json.dumps(fields).encode()
    header = {"type": kind, "data_length": len(data), "payload_length": len(payload)}
    return json.dumps(header).encode() + b"\n" + data + payload


def sse(*events):
    body = "".join(f"data: {json.dumps(fields)}\n\n" for fields in events).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


CHUNKS = [bytes(60), b"\x01" * 200, b"\x01" * 202, b"\x01" * 204]  # every length of base64's padding
BASE64 = [base64.b64encode(chunk).decode() for chunk in CHUNKS]
BUSY = {"code": "overloaded", "message": "Busy"}


@pytest.mark.parametrize("read_bytes", [1, 7, 100_000])
@pytest.mark.parametrize(
    ("api", "frames"),
    [
        (Api.SSE, [sse(*({"type": "speech.audio.delta", "audio": text} for text in BASE64))]),
        (Api.CARTESIA, [*(event(type="chunk", data=text) for text in BASE64), event(type="done", context_id="1")]),
        (Api.ELEVENLABS, [*(event(contextId="1", audio=text) for text in [*BASE64, None]), event(isFinal=True)]),
        (Api.DEEPGRAM, [event(type="Metadata"), *(frame(Opcode.BINARY, c) for c in CHUNKS), event(type="Flushed")]),
        (
            Api.REALTIME,
            [
                *(event(type="response.output_audio.delta", delta=text) for text in BASE64),
                event(type="response.done", response={"status": "completed"}),
            ],
        ),
        (
            Api.WYOMING,
            [wyoming("audio-start", rate=24_000), *(wyoming("audio-chunk", c) for c in CHUNKS), wyoming("audio-stop")],
        ),
    ],
)
def test_every_protocol_counts_its_audio_exactly(api, frames, read_bytes):
    trace, _ = exchange(api, b"".join(frames), read_bytes)
    assert (trace.outcome, trace.audio_seconds) == (FINISHED, pytest.approx(sum(map(len, CHUNKS)) / 48_000))
    assert trace.first_audio_at


@pytest.mark.parametrize(
    ("api", "response"),
    [
        (Api.SSE, sse({"type": "speech.audio.error", "error": BUSY})),
        (Api.CARTESIA, event(type="error", context_id="0") + event(type="error", error_code="overloaded")),
        (Api.ELEVENLABS, event(contextId="0", isFinal=True) + event(contextId="1", error="overloaded")),
        (Api.DEEPGRAM, event(type="Error", code="overloaded", description="Busy") + event(type="Flushed")),
        (Api.REALTIME, event(type="error", error=BUSY)),
        (Api.REALTIME, event(type="response.done", response={"status": "failed", "status_details": {"error": BUSY}})),
        (Api.WYOMING, wyoming("error", code="overloaded", text="Busy") + wyoming("audio-stop")),
    ],
)
def test_every_protocol_tells_a_refusal(api, response):
    assert exchange(api, response)[0].outcome == REFUSED


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("audio_format", ["mp3", "opus", "aac", "flac"])
def test_compressed_audio_is_measured_without_decoding_it(audio_format, rate):
    compressor, noise = Compressor(audio_format, rate), np.random.default_rng(0).integers(-999, 999, 3 * rate, np.int16)
    data = compressor.encode(noise.tobytes()) + compressor.finish()
    meter = meter_for(audio_format, rate)
    seconds = sum(meter.seconds(data[start : start + 7]) for start in range(0, len(data), 7))
    assert seconds == pytest.approx(3, abs=0.12)


def test_a_request_that_crosses_the_close_of_an_idle_http_socket_is_sent_again():
    async def answer_only_once(reader, writer):
        await reader.readuntil(b"}")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\naaaa")
        await reader.read(1)
        writer.close()

    async def main():
        async with await asyncio.start_server(answer_only_once, "127.0.0.1", 0) as server:
            caller = Caller(Target(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", Api.OPENAI))
            outcomes = [(await caller.speak("Hello.")).outcome for _ in range(2)]
            caller.close()
            return outcomes

    assert asyncio.run(main()) == [FINISHED, FINISHED]
