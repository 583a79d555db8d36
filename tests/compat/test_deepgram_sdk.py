"""Deepgram's own SDK."""

import io
import wave

import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core import ApiError
from deepgram.speak.v1.types import SpeakV1Text

MODEL = "aura-2-thalia-en"


@pytest.fixture
def speak(server):
    ours = DeepgramClientEnvironment(
        base=server.url, production=server.ws_url, agent=server.ws_url, agent_rest=server.url
    )
    return DeepgramClient(api_key=server.key, environment=ours).speak.v1


def audio_before(socket, kind):
    audio = b""
    while isinstance(message := socket.recv(), bytes):
        audio += message
    assert (message.type, message.sequence_id) == (kind, 0)
    return audio


def test_generate_gives_mp3_by_default_and_linear16_as_wav(speak):
    assert b"".join(speak.audio.generate(text="Hello.", model=MODEL)).startswith(b"\xff\xf3\x60")  # 48 kbit/s, 22 kHz
    wav = b"".join(speak.audio.generate(text="Hello.", model=MODEL, encoding="linear16", sample_rate=16000.0))
    with wave.open(io.BytesIO(wav)) as file:
        assert file.getframerate() == 16000
        assert any(file.readframes(16000))


def test_a_socket_clears_flushes_and_closes(speak):
    with speak.connect(model=MODEL, encoding="linear16", sample_rate="24000") as socket:
        assert socket.recv().model_name == "en_US-ljspeech-medium"
        socket.send_text(SpeakV1Text(text="This goes on for a long time. " * 500))
        assert isinstance(socket.recv(), bytes)
        socket.send_clear()
        audio_before(socket, "Cleared")
        socket.send_text(SpeakV1Text(text="Come in."))
        socket.send_flush()
        assert 0.2 < len(audio_before(socket, "Flushed")) / 2 / 24000 < 2
        socket.send_close()
        assert list(socket) == []


def test_a_mistyped_voice_raises(speak):
    with pytest.raises(ApiError, match="unknown_voice"):
        list(speak.audio.generate(text="Hi.", model="en_US-ljspech-medium"))
