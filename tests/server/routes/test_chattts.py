"""ChatTTS through the server. Random weights make noise, so most of these check lengths and times."""

import os

import pytest
from huggingface_hub import try_to_load_from_cache

from evenvox.bench.load.launch import launch
from evenvox.engine.models.chattts.details import SAMPLE_RATE, SAMPLES_PER_CODE
from evenvox.engine.models.chattts.layout import REPOSITORY
from evenvox.engine.models.chattts.store import HUB_FILES
from support.chattts import checkpoint
from support.served import Socket, events_of, http, post_speech, sound_alike, wait_until_idle
from support.voices import MEDIUM
from support.whisper import transcribe, word_error_rate

CODES = 24
FIXED_LENGTH = {"model": "chattts", "min_tokens": CODES, "max_tokens": CODES, "seed": 1}
SENTENCE_SECONDS = CODES * SAMPLES_PER_CODE / SAMPLE_RATE
TEXT = "Hello world. Good morning."


@pytest.fixture(scope="module")
def both():
    with launch(["--device=cpu", f"--model=piper:{MEDIUM}", f"--model=chattts:{checkpoint()}"]) as running:
        yield running


def test_both_families_are_listed_and_speak_at_once(both):
    with http(both) as client:
        assert [model["id"] for model in client.get("/v1/models").json()["data"]] == [MEDIUM, "chattts"]
    with Socket(both) as chat, Socket(both) as piper:
        chat.send("start", text=TEXT, end=True, **FIXED_LENGTH)
        heard = [piper.say(TEXT), chat.hear()]
    assert [(each.frames[0]["sample_rate"], each.last["reason"]) for each in heard] == [
        (22050, "finished"),
        (24000, "finished"),
    ]


def test_both_interfaces_give_the_same_audio_of_max_tokens_a_sentence_with_sentence_times(both):
    with Socket(both) as socket:
        heard = socket.say(TEXT, timestamps=True, **FIXED_LENGTH)
    assert heard.seconds == pytest.approx(2 * SENTENCE_SECONDS + 0.15, abs=0.03)
    assert heard.texts == ["Hello world.", "Good morning."]
    times = [word[edge] for word in heard.words for edge in ("start", "end")]
    assert times == pytest.approx([0, SENTENCE_SECONDS, SENTENCE_SECONDS + 0.15, heard.seconds], abs=0.02)
    assert sound_alike(post_speech(both, TEXT, **FIXED_LENGTH).content, heard.pcm)
    events = events_of(post_speech(both, TEXT, stream_format="sse", timestamps=True, **FIXED_LENGTH))
    assert [word for event in events for word in event.get("words", ())] == heard.words


def test_cancel_frees_a_sentence_in_mid_generation(both):
    with Socket(both) as socket:
        socket.send("start", text=TEXT, end=True, model="chattts", min_tokens=1000, max_tokens=1000)
        heard = socket.hear(until="audio")
        socket.send("cancel")
        assert socket.hear(heard=heard).last["reason"] == "cancelled"
    wait_until_idle(both)


def test_an_option_that_chattts_cannot_honour_is_named(both):
    refusal = post_speech(both, TEXT, model="chattts", language="de")
    assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, "language")


def published_spec():
    if folder := os.environ.get("EVENVOX_TEST_CHATTTS"):
        return f"chattts:{folder}"
    if all(isinstance(try_to_load_from_cache(REPOSITORY, file), str) for file in HUB_FILES):
        return "chattts"
    pytest.skip("needs ChatTTS's published weights in the Hugging Face cache, or their folder in EVENVOX_TEST_CHATTTS")


@pytest.mark.timeout(900)
def test_whisper_understands_the_published_weights():
    text = "The train leaves in the morning, so bring a warm coat. Would you like me to turn off the kitchen lights?"
    with launch([f"--model={published_spec()}"], {"HF_HUB_OFFLINE": "1"}) as running:
        pcm = post_speech(running, text, seed=1).content
    transcript = transcribe(pcm, SAMPLE_RATE)
    assert word_error_rate(text, transcript) <= 0.25, transcript
