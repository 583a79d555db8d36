import asyncio
import base64
import ctypes
import gc
import io
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import correlate

from evenvox.clients.files import sections, writers
from evenvox.clients.files.compressed import CodecWriter
from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import Speech
from evenvox.server.formats import KINDS, encoded, files, write_file
from evenvox.server.formats.compressed import Compressor
from evenvox.server.formats.plain import CONVERTERS
from evenvox.server.formats.threads import FIRST_AUDIO, CodecThreads, _run
from support.served import ENDLESS_TEXT, events_of, post_speech
from support.signals import samples, snr_db
from support.simulation import SMALL_GPU, Simulation

TEXT = "Hello there. Come in."
RATE = 24000
COMPRESSED = ["mp3", "opus", "aac", "flac"]
RAW_DEMUXERS = {"pcm": "s16le", "pcm_f32le": "f32le", "mulaw": "mulaw", "alaw": "alaw"}
# The silence that a codec puts first. Only a whole mp3 has a header that tells decoders to drop it.
LEAD_SAMPLES = {"mp3": 1105, "aac": 1024}


def decode(data, audio_format, rate):
    """What FFmpeg hears, at `rate`."""
    raw = RAW_DEMUXERS.get(audio_format)
    with av.open(io.BytesIO(data), format=raw, options={"sample_rate": str(rate)} if raw else {}) as file:
        frames = list(file.decode(audio=0))
    audio = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return soxr.resample(audio / (32767 if audio.dtype == np.int16 else 1), frames[0].sample_rate, rate)


def assert_holds_all_of(data, audio_format, rate, expected, least_snr_db):
    audio = decode(data, audio_format, rate)
    lead = correlate(audio, expected)[len(expected) - 1 :][:2000].argmax()
    assert lead in (0, LEAD_SAMPLES.get(audio_format))
    assert -1 <= len(audio) - lead - len(expected) <= (1152 if lead else 1)
    heard = np.pad(audio[lead:], (0, 1))[: len(expected)]
    assert snr_db(heard, expected) > least_snr_db
    return heard


def sweep(rate, seconds=1.0):
    """Loud to its last sample, so that a gap, a click or a lost tail shows."""
    times = np.arange(int(seconds * rate)) / rate
    return (8000 * np.sin(2 * np.pi * (200 + 150 * times) * times)).astype(np.int16).tobytes()


def utterance_of(pieces, rate=RATE):
    async def chunks(finishes=True):
        for piece in pieces:
            yield Speech(piece, rate)

    state = {"sample_rate": rate, "audio_seconds": 1, "is_open": True, "cancelled": False}
    return SimpleNamespace(chunks=chunks, fail=lambda _: None, finish=lambda: None, **state)


def encode(pieces, audio_format, rate=RATE):
    async def run():
        return b"".join([audio async for audio, _ in encoded(utterance_of(pieces, rate), audio_format)])

    return asyncio.run(run())


def heap_bytes():
    """What the C library has handed out, where FFmpeg's memory is."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = type("Totals", (ctypes.Structure,), {"_fields_": [("each", ctypes.c_size_t * 10)]})
    totals = mallinfo2().each
    return totals[4] + totals[7]  # mapped, and in use


@pytest.fixture(scope="module")
def spoken(server):
    return samples(post_speech(server, TEXT, seed=1).content)


@pytest.mark.parametrize("audio_format", KINDS)
def test_pieces_of_any_size_join_with_no_gap_click_or_lost_tail_at_every_rate(audio_format):
    for rate in KINDS[audio_format].rates or (8000, 22050, 47999):
        pcm, cuts = sweep(rate), [0, 2, 700, 702, 5000, None]
        data = encode([pcm[start:end] for start, end in pairwise(cuts)], audio_format, rate)
        assert data == encode([pcm], audio_format, rate)
        heard = assert_holds_all_of(data, audio_format, rate, samples(pcm), least_snr_db=15)
        tail = slice(-rate // 100, None)
        assert snr_db(heard[tail], samples(pcm)[tail]) > 10


@pytest.mark.parametrize("audio_format", KINDS)
def test_every_format_carries_the_same_speech_over_rest(server, spoken, audio_format):
    response = post_speech(server, TEXT, seed=1, response_format=audio_format, sample_rate=RATE)
    assert response.headers["content-type"] == KINDS[audio_format].media_type
    assert_holds_all_of(response.content, audio_format, RATE, spoken, least_snr_db=10)


@pytest.mark.parametrize("audio_format", ["mp3", "opus"])
def test_the_socket_and_events_carry_one_encoded_stream_with_its_words(server, socket, spoken, audio_format):
    options = {"seed": 1, "sample_rate": RATE, "timestamps": True}
    heard = socket.say(TEXT, format=audio_format, **options)
    assert (heard.frames[0]["format"], heard.texts) == (audio_format, TEXT.split())
    assert_holds_all_of(heard.pcm, audio_format, RATE, spoken, least_snr_db=10)
    events = events_of(post_speech(server, TEXT, response_format=audio_format, stream_format="sse", **options))
    data = b"".join(base64.b64decode(event.get("audio", "")) for event in events)
    assert_holds_all_of(data, audio_format, RATE, spoken, least_snr_db=10)


@pytest.mark.parametrize("audio_format", COMPRESSED)
def test_a_whole_file_states_its_true_length(server, spoken, audio_format):
    response = post_speech(server, TEXT, seed=1, response_format=audio_format, sample_rate=RATE, stream=False)
    assert int(response.headers["content-length"]) == len(response.content)
    assert_holds_all_of(response.content, audio_format, RATE, spoken, least_snr_db=10)
    if audio_format != "aac":  # ADTS has nowhere to state one
        assert soundfile.info(io.BytesIO(response.content)).frames == len(spoken)


@pytest.mark.parametrize("audio_format", COMPRESSED)
def test_nothing_to_say_is_a_silent_file_over_rest_and_no_frame_on_the_socket(server, socket, audio_format):
    data = post_speech(server, "...", response_format=audio_format).content
    assert np.abs(decode(data, audio_format, RATE)).max() < 1e-3
    assert socket.say("...", format=audio_format).kinds == ["started", "done"]


@pytest.mark.parametrize(
    ("audio_format", "asked", "rate"),
    [("mp3", None, 22050), ("opus", None, 24000), ("mp3", 20000, 22050), ("opus", 44100, 48000), ("alaw", None, 8000)],
)
def test_the_rate_is_the_nearest_that_the_format_carries_without_loss(server, socket, audio_format, asked, rate):
    response = post_speech(server, "...", response_format=audio_format, sample_rate=asked)
    assert response.headers["x-sample-rate"] == str(rate)
    assert socket.say("", format=audio_format, sample_rate=asked).frames[0]["sample_rate"] == rate


def test_a_cancelled_compressed_stream_leaves_the_socket_ready_for_a_fresh_one(socket, spoken):
    socket.send("start", text=ENDLESS_TEXT[:500], format="mp3")
    socket.hear(until="audio")
    socket.send("cancel")
    assert socket.hear().last["reason"] == "cancelled"
    assert_holds_all_of(socket.say(TEXT, format="mp3", seed=1, sample_rate=RATE).pcm, "mp3", RATE, spoken, 10)


@pytest.mark.parametrize(("audio_format", "most_ms"), [("mp3", 100), ("opus", 100), ("flac", 100), ("aac", 128)])
def test_a_codec_holds_little_audio_back(audio_format, most_ms):
    compressor, pcm, step = Compressor(audio_format, RATE), sweep(RATE, 0.6), RATE // 100
    data = compressor.encode(pcm[:RATE])
    for end in range(RATE // 2 + step, len(pcm) // 2, step):
        data += compressor.encode(pcm[2 * (end - step) : 2 * end])
        heard = len(decode(data, audio_format, RATE)) - LEAD_SAMPLES.get(audio_format, 0)
        assert end - heard <= most_ms * RATE / 1000


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_g711_gives_back_every_code_that_ffmpeg_decodes(law):
    codes = bytes(code for code in range(256) if (law, code) != ("mulaw", 0x7F))  # that one is a second zero
    pcm = (decode(codes, law, 8000) * 32767).round().astype(np.int16)
    assert CONVERTERS[law](pcm.tobytes()) == codes


def test_codecs_run_off_the_event_loop_and_their_failure_is_an_error(monkeypatch):
    threads = []

    def fail(*_):
        threads.append(threading.current_thread())
        raise OSError

    monkeypatch.setattr(Compressor, "encode", fail)
    with pytest.raises(SpeechError, match="encoding failed with OSError"):
        encode([sweep(RATE)], "mp3")
    assert threads[0] is not threading.main_thread()


def test_a_whole_file_that_cannot_be_completed_is_not_counted_as_finished(monkeypatch):
    def fail(_):
        raise OSError

    async def write(it):
        with it.open(it.text(), stream=False) as utterance, pytest.raises(SpeechError, match="failed with OSError"):
            await write_file(utterance, "pcm", io.BytesIO())
        return utterance.outcome

    def at_once(work, *arguments):  # simulated time cannot wait for a thread
        _run(future := Future(), partial(work, *arguments))
        return future

    monkeypatch.setattr(writers.Writer, "finish", fail)
    monkeypatch.setattr(files._PLAIN_WRITERS, "submit", at_once)
    assert Simulation({"voice": SMALL_GPU}).run(write) == "failed"


def test_a_cancelled_reply_does_not_wait_for_its_codec_which_is_closed_afterwards(monkeypatch):
    encoding_began, may_end, closed = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr(Compressor, "encode", lambda *_: (encoding_began.set(), may_end.wait(60)))
    monkeypatch.setattr(Compressor, "close", lambda _: closed.set())

    async def cancel_while_encoding():
        reply = asyncio.ensure_future(anext(encoded(utterance_of([sweep(RATE)]), "mp3")))
        await asyncio.to_thread(encoding_began.wait, 60)
        reply.cancel()
        await asyncio.wait([reply])

    asyncio.run(cancel_while_encoding())
    assert not closed.is_set()
    may_end.set()
    assert closed.wait(60)


def test_codecs_serve_newcomers_at_once_then_the_earliest_deadline():
    threads, busy, may_end, served = CodecThreads(), threading.Event(), threading.Event(), []
    threads.share_cores(10_000)
    threads.submit(0, lambda: (busy.set(), may_end.wait(60)))
    busy.wait(60)
    futures = [threads.submit(at, partial(served.append, at)) for at in (3, 2, 1, FIRST_AUDIO)]
    futures[-1].result(60)
    may_end.set()
    futures[0].result(60)
    assert served == [FIRST_AUDIO, 1, 2, 3]


def test_a_whole_wav_reply_can_become_rf64(monkeypatch):
    monkeypatch.setattr(writers, "MAX_WAV_BYTES", RATE)
    with SpooledTemporaryFile(2**20) as file:
        asyncio.run(write_file(utterance_of([sweep(RATE)]), "wav", file))
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        with soundfile.SoundFile(io.BytesIO(file.read(size))) as written:
            assert (written.format, written.read(dtype="int16").tobytes()) == ("RF64", sweep(RATE))


@pytest.mark.parametrize("audio_format", ["mp3", "opus", "aac"])
def test_a_file_made_in_sections_is_as_long_and_as_true_as_one_encoders(monkeypatch, audio_format):
    monkeypatch.setattr(sections, "SHORTEST_SECTION_SECONDS", 1)
    monkeypatch.setattr(sections, "LONGEST_SECTION_SECONDS", 1.5)
    monkeypatch.setattr(files, "BLOCK_BYTES", 30_000)
    pcm, divided, whole = sweep(RATE, 6.01), io.BytesIO(), io.BytesIO()
    asyncio.run(write_file(utterance_of([pcm[:50_000], pcm[50_000:]]), audio_format, divided))
    writer = CodecWriter(whole, audio_format, RATE)
    writer.write(pcm)
    writer.finish()
    heard, expected = (decode(file.getvalue(), audio_format, RATE) for file in (divided, whole))
    assert len(heard) == len(expected)
    inner = slice(RATE // 2, 5 * RATE)  # holds every cut
    errors = [
        np.abs(audio[1024 * (audio_format == "aac") :][inner] - samples(pcm)[inner]).max()
        for audio in (heard, expected)
    ]
    assert errors[0] < max(2 * errors[1], 0.02)


@pytest.mark.parametrize("audio_format", COMPRESSED)
@pytest.mark.parametrize("is_file", [False, True])
def test_a_closed_codec_leaves_little_for_the_garbage_collector(tmp_path, audio_format, is_file):
    def use():
        if is_file:
            Speech(sweep(RATE, 2), RATE).save(tmp_path / f"a.{audio_format}")
        else:
            with closing(Compressor(audio_format, RATE)) as compressor:
                compressor.encode(sweep(RATE, 2))

    gc.collect()
    gc.disable()
    try:
        for _ in range(3):
            use()
        before = heap_bytes()
        gc.collect()
        assert before - heap_bytes() < 3 * 45_000
    finally:
        gc.enable()


def test_without_pyav_the_server_loads_and_only_compressed_formats_are_refused(monkeypatch):
    script = "import sys; sys.modules['av'] = None; import evenvox.server.web.app"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    monkeypatch.setitem(sys.modules, "av", None)
    assert encode([sweep(RATE)], "pcm") == sweep(RATE)
    with pytest.raises(SpeechError, match="mp3 needs PyAV"):
        encode([sweep(RATE)], "mp3")
    asyncio.run(write_file(utterance_of([sweep(RATE)]), "wav", file := io.BytesIO()))
    assert file.getvalue().endswith(sweep(RATE))
    with pytest.raises(SpeechError, match="mp3 needs PyAV"):
        asyncio.run(write_file(utterance_of([sweep(RATE)]), "mp3", io.BytesIO()))
