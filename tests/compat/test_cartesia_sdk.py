"""Cartesia's own SDK."""

import io
import wave

import pytest
from cartesia import Cartesia, NotFoundError

VOICE = {"mode": "id", "id": "f786b574-daa5-4673-aa0c-cbe3e8534c02"}
RAW = {"container": "raw", "encoding": "pcm_s16le", "sample_rate": 16000}


@pytest.fixture
def cartesia(server):
    with Cartesia(api_key=server.key, base_url=server.url, websocket_base_url=server.ws_url, max_retries=0) as client:
        yield client


@pytest.fixture
def new_context(cartesia):
    with cartesia.tts.websocket_connect() as connection:
        yield lambda: connection.context(
            model_id="sonic-3", voice=VOICE, output_format=RAW, language="en", add_timestamps=True, timeout=60
        )


def test_a_context_continues_flushes_and_ends(new_context):
    context = new_context()
    context.push("Good mor")
    context.push("ning", flush=True)
    context.push("Bye.")
    context.no_more_inputs()
    events = list(context.receive())
    told = [event.word_timestamps.words if event.type == "timestamps" else event.type for event in events]
    assert [each for each in told if each != "chunk"] == [["Good", "morning"], "flush_done", ["Bye."], "done"]
    last_word = [event for event in events if event.type == "timestamps"][-1].word_timestamps
    assert sum(len(event.audio) for event in events if event.type == "chunk") / 2 / 16000 > last_word.start[-1] > 0


def test_cancelling_one_context_does_not_end_another(new_context):
    cancelled, kept = new_context(), new_context()
    cancelled.push("Never")
    cancelled.cancel()
    kept.push("Yes.", continue_=False)
    events = list(kept.receive())
    assert [event.type for event in events[-2:]] == ["chunk", "done"]


def test_generate_returns_a_file(cartesia):
    wav = RAW | {"container": "wav"}
    reply = cartesia.tts.generate(model_id="sonic-3", transcript="Hello.", voice=VOICE, output_format=wav)
    with wave.open(io.BytesIO(reply.read())) as file:
        assert file.getframerate() == 16000
        assert any(file.readframes(16000))


def test_generate_returns_mp3(cartesia):
    mp3 = {"container": "mp3", "sample_rate": 44100, "bit_rate": 128000}
    reply = cartesia.tts.generate(model_id="sonic-3", transcript="Hello.", voice=VOICE, output_format=mp3)
    assert reply.read().startswith(b"\xff\xfb\x90")  # 128 kbit/s at 44.1 kHz


def test_a_mistyped_voice_raises(cartesia):
    with pytest.raises(NotFoundError, match="unknown_voice"):
        cartesia.tts.generate(model_id="sonic-3", transcript="Hello.", voice="en_US-ljspech-medium", output_format=RAW)
