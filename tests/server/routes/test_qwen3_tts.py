"""Qwen3-TTS through the server. Random weights make noise, so most of these check lengths and what changes it."""

import os
import shutil

import pytest
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file, save_file

from evenvox.bench.load.launch import launch
from evenvox.engine.models.qwen3_tts.checkpoint import Folder
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, SAMPLE_RATE
from evenvox.engine.models.qwen3_tts.layout import FILES, MODEL_FILE
from evenvox.engine.models.qwen3_tts.published import REPOSITORIES
from support.json_socket import audio_in, json_socket
from support.qwen3_tts import checkpoint, write_recording
from support.served import Socket, events_of, http, post_speech, sound_alike, wait_until_idle
from support.voices import MEDIUM, SENTENCES
from support.whisper import transcribe, word_error_rate

BASE, PRESETS, DESIGN = "tiny-1.7b-base", "tiny-1.7b-customvoice", "tiny-1.7b-voicedesign"
FRAMES = 6
FIXED_LENGTH = {"min_tokens": FRAMES, "max_tokens": FRAMES, "seed": 1}
TEXT = "Hello world. Good morning."


def quick_to_end(folder):
    """The end code now wins about every other frame, once `min_tokens` allows it."""
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / MODEL_FILE).items()}
    tensors["talker.codec_head.weight"][Folder(folder).config.talker.codec_eos_token_id] *= 100
    save_file(tensors, folder / MODEL_FILE)
    return folder


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    voices = tmp_path_factory.mktemp("voices")
    write_recording(voices / "bare.wav")
    write_recording(voices / "told.wav", 1)
    (voices / "told.txt").write_text("This is me.")
    design = quick_to_end(shutil.copytree(checkpoint("voice_design"), tmp_path_factory.mktemp("models") / DESIGN))
    models = [f"--model=qwen3-tts:{folder}" for folder in (checkpoint("base"), checkpoint(), design)]
    with launch(["--device=cpu", f"--model=piper:{MEDIUM}", *models, f"--voices={voices}"]) as running:
        yield running


def said(server, text="Hello.", **options):
    reply = post_speech(server, text, **FIXED_LENGTH | options)
    assert reply.status_code == 200, reply.text
    return reply.content


def test_each_kind_of_checkpoint_is_listed_and_speaks_beside_another_family(served):
    with http(served) as client:
        assert [model["id"] for model in client.get("/v1/models").json()["data"]] == [MEDIUM, BASE, PRESETS, DESIGN]
    with Socket(served) as cloned, Socket(served) as preset, Socket(served) as piper:
        cloned.send("start", text=TEXT, end=True, voice="told", **FIXED_LENGTH)
        preset.send("start", text=TEXT, end=True, voice="Vivian", **FIXED_LENGTH)
        heard = [piper.say(TEXT), cloned.hear(), preset.hear()]
    assert [each.last["reason"] for each in heard] == ["finished"] * 3
    assert sound_alike(heard[1].pcm, said(served, TEXT, voice="told"))
    assert sound_alike(heard[2].pcm, said(served, TEXT, voice="vivian"))


@pytest.mark.parametrize(("voice", "frames"), [("ryan", FRAMES - 1), ("bare", FRAMES), ("default", FRAMES)])
def test_streams_and_whole_files_give_the_same_audio_with_sentence_times(served, voice, frames):
    with Socket(served) as socket:
        heard = socket.say(TEXT, voice=voice, timestamps=True, **FIXED_LENGTH)
    seconds = frames * FRAME_SECONDS
    assert heard.texts == ["Hello world.", "Good morning."]
    times = [word[edge] for word in heard.words for edge in ("start", "end")]
    assert times == pytest.approx([0, seconds, seconds + 0.15, 2 * seconds + 0.15], abs=0.002)
    assert sound_alike(said(served, TEXT, voice=voice, stream=False), heard.pcm)
    events = events_of(post_speech(served, TEXT, voice=voice, stream_format="sse", timestamps=True, **FIXED_LENGTH))
    assert [word for event in events for word in event.get("words", ())] == heard.words


@pytest.mark.parametrize(
    "option", [{"instructions": "Whisper."}, {"language": "en"}, {"subtalker_top_k": 2}, {"whole_text": False}]
)
def test_an_option_reaches_the_model(served, option):
    assert not sound_alike(said(served, model=PRESETS, **option), said(served, model=PRESETS))


def test_a_designed_voices_later_sentences_follow_from_its_first(served):
    def ending(first, **options):
        return said(served, f"{first} Good morning.", model=DESIGN, instructions="An old sailor.", **options)[-8000:]

    assert not sound_alike(ending("Hello world.", max_tokens=50), ending("Well now.", max_tokens=50))
    assert sound_alike(ending("Hello world.", max_tokens=50), ending("Hello world.", max_tokens=50, stream=False))
    assert sound_alike(ending("Hello world."), ending("Well now."))  # unless that was cut short


def test_where_a_model_takes_no_instructions_rest_ignores_them_and_the_socket_refuses(served):
    assert sound_alike(said(served, voice="told", instructions="Be calm. " * 500), said(served, voice="told"))
    with Socket(served) as socket:
        refusal = socket.say("Hello.", voice="told", instructions="Be calm.").last
    assert refusal["message"] == f"instructions is an option of qwen3-tts, not of {BASE}"


def test_cartesias_clients_choose_a_voice_and_its_language(served):
    output = {"container": "raw", "encoding": "pcm_s16le", "sample_rate": SAMPLE_RATE}
    request = {"context_id": "a", "model_id": "sonic-3", "voice": {"id": "ryan"}, "output_format": output, "seed": 3}
    with json_socket(served, "/tts/websocket") as cartesia:
        cartesia.send(request | {"transcript": "Ja.", "language": "de"})
        heard = audio_in([cartesia.receive()], "data")
        cartesia.send({"context_id": "a", "cancel": True})
    expected = said(served, "Ja.", voice="ryan", language="de", seed=3, min_tokens=None, max_tokens=2)
    assert sound_alike(heard[: len(expected)], expected)
    wait_until_idle(served)


def published():
    """The repository or folder in EVENVOX_TEST_QWEN3_TTS, or else every checkpoint in the Hugging Face cache."""
    if name := os.environ.get("EVENVOX_TEST_QWEN3_TTS"):
        return [name]
    return [name for name in REPOSITORIES if all(isinstance(try_to_load_from_cache(name, f), str) for f in FILES)]


ABSENT = pytest.mark.skip(reason="needs Qwen3-TTS's published weights: see docs/qwen3-tts.md")


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", published() or [pytest.param("absent", marks=ABSENT)])
def test_whisper_understands_the_published_weights(name, server, tmp_path):
    """Base clones a recording of Piper, with its transcript and without."""
    recording = post_speech(server, SENTENCES[3], response_format="wav", stream=False).content
    for voice in "bare", "told":
        (tmp_path / f"{voice}.wav").write_bytes(recording)
    (tmp_path / "told.txt").write_text(SENTENCES[3])
    text = "The train leaves in the morning, so bring a warm coat. Would you like me to turn off the kitchen lights?"
    options = {"seed": 1, "language": "en", "max_tokens": 150, "instructions": "A calm woman who speaks clearly."}
    with launch([f"--model=qwen3-tts:{name}", f"--voices={tmp_path}"], timeout_seconds=3000) as running:
        with http(running) as client:
            voices = [voice["id"] for voice in client.get("/v1/audio/voices").json()["voices"][:2]]
        heard = {voice: post_speech(running, text, voice=voice, **options).raise_for_status() for voice in voices}
    transcripts = {voice: transcribe(reply.content, SAMPLE_RATE) for voice, reply in heard.items()}
    assert max(word_error_rate(text, each) for each in transcripts.values()) <= 0.15, transcripts
