"""ElevenLabs' own SDK, with the voice and model of its examples."""

import base64
import io
import wave

import pytest
from elevenlabs import ElevenLabs, VoiceSettings
from elevenlabs.core import ApiError

VOICE = "JBFqnCBsd6RMkjVDRZzb"
TEXT = "It costs $4. Is that fine?"


@pytest.fixture
def eleven(server):
    client = ElevenLabs(api_key=server.key, base_url=server.url)
    client.text_to_speech._ws_base_url = server.ws_url  # it insists on TLS, and has no setting for that
    return client


def test_convert_gives_mp3_by_default_and_a_wav_at_the_speed_asked_for(eleven):
    def convert(**options):
        return b"".join(eleven.text_to_speech.convert(VOICE, text=TEXT, model_id="eleven_multilingual_v2", **options))

    def frames(speed):
        with wave.open(
            io.BytesIO(convert(output_format="wav_16000", voice_settings=VoiceSettings(speed=speed)))
        ) as file:
            return file.getnframes()

    assert convert().startswith(b"\xff\xfb\x90")  # 128 kbit/s at 44.1 kHz
    assert frames(0.7) > 1.2 * frames(1.2)


def test_timestamps_give_each_character_of_the_text_whole_or_streamed(eleven):
    request = {"text": TEXT, "output_format": "ulaw_8000", "seed": 1}
    audio = b"".join(eleven.text_to_speech.stream(VOICE, **request))
    whole = eleven.text_to_speech.convert_with_timestamps(VOICE, **request)
    for parts in ([whole], list(eleven.text_to_speech.stream_with_timestamps(VOICE, **request))):
        alignments = [part.alignment for part in parts if part.alignment]
        assert "".join(char for each in alignments for char in each.characters) == TEXT
        assert sum(len(base64.b64decode(part.audio_base_64)) for part in parts) == len(audio)
        assert alignments[-1].character_end_times_seconds[-1] == pytest.approx(len(audio) / 8000, abs=0.3)


def test_convert_realtime_speaks_text_as_it_comes(eleven):
    tokens = iter(["Good ", "morning. ", "Come ", "in."])
    audio = b"".join(eleven.text_to_speech.convert_realtime(VOICE, text=tokens, output_format="pcm_16000"))
    assert 0.8 < len(audio) / 2 / 16000 < 4


def test_the_listings_name_a_voice_and_a_model_that_speak(eleven):
    (voice,), (model,) = eleven.voices.get_all().voices, eleven.models.list()
    assert eleven.voices.search().voices == [voice] == [eleven.voices.get(voice.voice_id)]
    assert (model.can_do_text_to_speech, model.languages[0].language_id) == (True, "en")
    assert any(eleven.text_to_speech.stream(voice.voice_id, text="Hi.", model_id=model.model_id))


def test_a_mistyped_voice_raises(eleven):
    with pytest.raises(ApiError, match="unknown_voice"):
        list(eleven.text_to_speech.convert("en_US-ljspech-medium", text="Hi."))
    with pytest.raises(ApiError, match="en_US-ljspeech-medium"):
        list(eleven.text_to_speech.convert_realtime("en_US-ljspech-medium", text=iter(["Hi."])))
