"""A family that the source knows nothing of, registered as any installed distribution would register it."""

from pathlib import Path

import numpy as np
import pytest

from evenvox.bench.load.launch import launch
from support.served import Socket, http, post_speech

TOY = Path(__file__).parents[2] / "support/toy"


@pytest.fixture(scope="module")
def tones():
    with launch(["--device=cpu", "--model=tones"], {"PYTHONPATH": str(TOY)}) as running:
        yield running


def hertz(pcm):
    samples = np.frombuffer(pcm, np.int16)
    return np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)


@pytest.mark.parametrize(("options", "pitch"), [({}, 440), ({"pitch": 1000}, 1000)])
def test_its_own_option_is_honoured_over_rest_and_the_socket(tones, options, pitch):
    with Socket(tones) as socket:
        heard = socket.say("Hello.", **options)
    posted = post_speech(tones, "Hello.", sample_rate=16_000, instructions="ignored", **options)
    assert [hertz(heard.pcm), hertz(posted.content)] == pytest.approx([pitch, pitch], abs=4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pitch": 5}, "pitch must be an integer from 100 to 2000, in hertz"),
        ({"pitch": "440"}, "pitch must be an integer from 100 to 2000, in hertz"),
        ({"temperature": 0.5}, "temperature is an option of chattts and qwen3-tts, not of tones"),
    ],
)
def test_a_bad_value_or_another_familys_option_is_refused_by_name(tones, options, message):
    error = post_speech(tones, "Hello.", **options).json()["error"]
    with Socket(tones) as socket:
        assert socket.say("Hello.", **options).last["message"] == error["message"] == message
    assert error["param"] in options


def test_its_phonemes_cannot_be_asked_for(tones):
    with http(tones) as client:
        error = client.post("/v1/text", json={"input": "Hello.", "phonemes": True}).json()["error"]
    assert (error["param"], error["message"]) == ("phonemes", "phonemes cannot be shown for tones, which reads none")


def test_the_socket_lists_its_option_when_refusing_an_unknown_one(tones):
    with Socket(tones) as socket:
        message = socket.say("Hello.", pich=440).last["message"]
    assert message.startswith("'pich' is not a field")
    assert message.endswith("end, pitch")


def test_the_reference_has_the_options_of_the_served_models_alone(tones):
    with http(tones) as client:
        document, page = client.get("/openapi.json").text, client.get("/docs").text
    assert document.count("for tones: an integer from 100 to 2000") == 2  # /v1/audio/speech and /v1/text
    common, own = page.split("<h3>For tones</h3>")
    assert ("from 100 to 2000" in common, "from 100 to 2000" in own) == (False, True)
    assert "repetition_penalty" not in document + page
