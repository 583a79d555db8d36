import base64
import io
import json
import struct
import wave

import httpx
import numpy as np
import openai
import pytest
import soundfile

from evenvox.engine.frontend.resampling import resampler
from support.served import events_of, post_speech, sound_alike
from support.signals import samples
from support.voices import JOHN, MEDIUM
from support.whisper import transcribe, word_error_rate

TEXT = "Hello there. Come in."
LATE_FAULT = "Yes. No. Maybe. Well. [pause:31s] Never."


@pytest.fixture(scope="module")
def native(server):
    return post_speech(server, TEXT, seed=1, sample_rate=22050).content


@pytest.fixture
def sdk(server):
    with httpx.Client(trust_env=False) as transport:
        yield openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0, http_client=transport)


def test_a_seed_gives_the_same_audio_on_both_interfaces_and_another_seed_does_not(server, socket, native):
    assert sound_alike(socket.say(TEXT, seed=1).pcm, native)
    assert not sound_alike(socket.say(TEXT, seed=2).pcm, native)
    assert sound_alike(socket.say(TEXT, seed=1, sample_rate=24000).pcm, post_speech(server, TEXT, seed=1).content)


@pytest.mark.parametrize(("asked", "rate"), [(None, 24000), (8000, 8000), (44100, 44100)])
def test_streamed_pcm_equals_the_whole_audio_resampled_so_it_has_no_clicks(server, native, asked, rate):
    response = post_speech(server, TEXT, seed=1, sample_rate=asked)
    assert (response.headers["content-type"], response.headers["x-sample-rate"]) == ("audio/pcm", str(rate))
    whole = resampler(22050, rate).convert(native, last=True)
    assert np.abs(samples(response.content) - samples(whole)).max() < 1e-3


def test_streamed_wav_has_the_models_rate_and_an_open_ended_header(server, native):
    response = post_speech(server, TEXT, seed=1, response_format="wav")
    assert (response.headers["content-type"], response.headers["transfer-encoding"]) == ("audio/wav", "chunked")
    audio, rate = soundfile.read(io.BytesIO(response.content), dtype="int16")
    assert rate == 22050
    assert sound_alike(audio.tobytes(), native)


def test_a_whole_wav_states_its_true_size(server, native):
    response = post_speech(server, TEXT, seed=1, response_format="wav", stream=False)
    assert int(response.headers["content-length"]) == len(response.content)
    assert struct.unpack_from("<I", response.content, 4) == (len(response.content) - 8,)
    with wave.open(io.BytesIO(response.content)) as file:
        assert (file.getnchannels(), file.getframerate(), file.getnframes()) == (1, 22050, len(native) // 2)
        assert sound_alike(file.readframes(file.getnframes()), native)


def test_a_whole_file_is_not_paced_and_may_outgrow_memory(server):
    response = post_speech(server, "[pause:30s] Hi. " * 4, stream=False, max_lead_seconds=0.1)
    assert int(response.headers["content-length"]) == len(response.content) > 120 * 48000


@pytest.mark.parametrize("stream", [True, False])
def test_nothing_to_say_is_an_empty_reply(server, stream):
    response = post_speech(server, "...", stream=stream)
    assert (response.status_code, response.content) == (200, b"")
    with wave.open(io.BytesIO(post_speech(server, "🙂", stream=stream, response_format="wav").content)) as file:
        assert file.getnframes() == 0


def test_events_carry_the_words_and_the_audio_then_done(server, native):
    response = post_speech(server, TEXT, seed=1, sample_rate=22050, stream_format="sse", timestamps=True)
    events = events_of(response)
    assert response.headers["content-type"] == "text/event-stream"
    assert [word["text"] for event in events for word in event.get("words", ())] == TEXT.split()
    assert sound_alike(b"".join(base64.b64decode(event.get("audio", "")) for event in events), native)
    assert [event["type"] for event in (*events[:2], events[-1])] == [
        f"speech.audio.{kind}" for kind in ("words", "delta", "done")
    ]
    assert events[-1]["usage"]["input_tokens"] == len(TEXT)


@pytest.mark.parametrize("audio_format", ["pcm", "mp3"])
def test_a_failure_after_the_first_audio_never_looks_like_a_shorter_reply(server, socket, audio_format):
    with pytest.raises(httpx.RemoteProtocolError):
        post_speech(server, LATE_FAULT, response_format=audio_format)
    assert post_speech(server, LATE_FAULT, response_format=audio_format, stream=False).status_code == 400
    assert socket.say(LATE_FAULT, format=audio_format).kinds[-2:] == ["audio", "error"]


def test_a_late_failure_is_an_error_event_and_then_a_broken_connection(client):
    lines = []
    with (
        client.stream("POST", "/v1/audio/speech", json={"input": LATE_FAULT, "stream_format": "sse"}) as response,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        lines.extend(filter(None, response.iter_lines()))
    last = json.loads(lines[-1].removeprefix("data: "))
    assert (last["type"], last["error"]["param"]) == ("speech.audio.error", "input")


def test_openais_sdk_speaks_lists_and_raises(sdk, server):
    request = {"model": JOHN, "input": "Yes.", "response_format": "pcm", "extra_body": {"seed": 1}}
    expected = post_speech(server, "Yes.", seed=1, voice=JOHN).content
    assert sdk.audio.speech.create(voice={"id": JOHN}, instructions="Be calm.", **request).content == expected
    with sdk.audio.speech.with_streaming_response.create(voice=JOHN, **request) as response:
        assert b"".join(response.iter_bytes()) == expected
    assert [model.id for model in sdk.models.list()] == [MEDIUM, JOHN]
    with pytest.raises(openai.BadRequestError) as raised:
        sdk.audio.speech.create(voice=JOHN, speed=5, **request)
    assert (raised.value.param, raised.value.code) == ("speed", "invalid_request")


def test_openais_sdk_works_with_openais_names_and_gets_mp3_by_default(sdk, server):
    response = sdk.audio.speech.create(model="tts-1", voice="shimmer", input="Yes.", extra_body={"seed": 1}).response
    assert response.headers["content-type"] == "audio/mpeg"
    assert response.content == post_speech(server, "Yes.", seed=1, voice=MEDIUM, response_format="mp3").content


def test_every_reply_and_refusal_has_its_own_request_id(sdk):
    with sdk.audio.speech.with_streaming_response.create(model="tts-1", voice="ash", input="Yes.") as response:
        ids = {response.request_id}
    for _ in range(2):
        with pytest.raises(openai.NotFoundError) as raised:
            sdk.audio.speech.create(model="tts-1", voice="nobody", input="Yes.")
        ids.add(raised.value.request_id)
    assert len(ids - {None}) == 3


@pytest.mark.parametrize("voice", [MEDIUM, JOHN])
def test_whisper_understands_the_served_audio(server, voice):
    text = "The train leaves in the morning, so bring a warm coat. Would you like me to turn off the kitchen lights?"
    transcript = transcribe(post_speech(server, text, voice=voice, seed=1).content, 24000)
    assert word_error_rate(text, transcript) <= 0.1, transcript


def test_text_shows_what_the_same_request_would_speak(client):
    def sentences(**fields):
        body = {"input": "Dr. Li paid $4.50. **Use** nginx.", "response_format": "pcm", **fields}
        return client.post("/v1/text", json=body).json()["sentences"]

    assert sentences(lexicon={"nginx": "engine x"}) == ["Doctor Li paid four dollars and fifty cents.", "Use engine x."]
    assert " ".join(sentences(normalize=False)) == "Dr. Li paid $4.50. **Use** nginx."
    assert sentences(input="...") == []


def test_text_shows_each_words_phonemes_if_asked(client):
    answer = client.post("/v1/text", json={"input": "Close it. Pay $4!", "phonemes": True}).json()
    assert answer["sentences"] == ["Close it.", "Pay four dollars!"]
    assert [(word["text"], word["phonemes"]) for word in answer["words"]] == [
        ("Close", "klˈəʊz"), ("it.", "ɪt"), ("Pay", "pˈeɪ"), ("$4!", "fˈɔː dˈɒləz"),
    ]  # fmt: skip
    assert "words" not in client.post("/v1/text", json={"input": "Close it."}).json()
    assert client.post("/v1/text", json={"input": "Hi.", "phonemes": "ipa"}).json()["error"]["param"] == "phonemes"


def test_phonemes_are_those_of_each_words_voice_and_can_be_sent_back(client):
    def phonemes(text):
        answer = client.post("/v1/text", json={"input": text, "phonemes": True}).json()
        return [word["phonemes"] for word in answer["words"]]

    assert phonemes('Night. <lang xml:lang="de">Nacht.</lang>') == ["nˈaɪt", "nˈaxt"]
    own = phonemes("The car is near the old harbor.")
    assert phonemes(" ".join(f'<phoneme ph="{each}">it</phoneme>' for each in own)) == own
    assert phonemes(f"[[{' '.join(own)}]]") == own
    assert phonemes("Ask [Sam](/niːv/) or [[ˈiː.fə]].")[1::2] == ["nˈiːv", "ˈiːfə"]
    assert phonemes("[go](/'gou/) [[/ˈnaɪt/]] [Nguyen](/ŋwiːn˧˥/)") == ["ɡˈəʊ", "nˈaɪt", "ŋwˈiːn"]


def test_the_listings_name_every_voice_and_model(client):
    assert client.get("/health").json() == {"status": "ok"}
    common = {"language": "en-us", "sample_rate": 22050, "installed": True, "removable": False}
    assert client.get("/v1/audio/voices").json()["voices"] == [
        {"id": MEDIUM, "name": "Ljspeech (en_US, medium)", "model": MEDIUM, **common},
        {"id": JOHN, "name": "John (en_US, medium)", "model": JOHN, **common},
    ]
    assert [model["id"] for model in client.get("/v1/audio/models").json()["models"]] == [MEDIUM, JOHN]


def test_openapi_describes_the_request_and_the_replies_that_are_really_sent(client):
    document = client.get("/openapi.json").json()
    operation = document["paths"]["/v1/audio/speech"]["post"]
    body = operation["requestBody"]["content"]["application/json"]["schema"]
    assert body["required"] == ["input"]
    for audio_format in body["properties"]["response_format"]["enum"]:
        response = client.post("/v1/audio/speech", json={"input": "...", "response_format": audio_format})
        assert response.headers["content-type"] in operation["responses"][str(response.status_code)]["content"]
    refusal = client.post("/v1/audio/speech", json={})
    assert str(refusal.status_code) in operation["responses"]
    assert list(refusal.json()["error"]) == document["components"]["schemas"]["Error"]["required"]


def test_openapi_describes_cartesias_request_and_errors(client):
    document = client.get("/openapi.json").json()
    body = document["paths"]["/tts/bytes"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(body["required"]) == {"transcript", "output_format"}
    assert "$ref" not in str(body)
    assert (
        list(client.post("/tts/bytes", json={}).json())
        == document["components"]["schemas"]["CartesiaError"]["required"]
    )
    assert "<td>output_format.sample_rate</td>" in client.get("/docs").text


def assert_refused(response, status, code, param, mention):
    error = response.json()["error"]
    assert response.status_code == status
    assert error == {"message": error["message"], "type": "invalid_request_error", "param": param, "code": code}
    assert mention in error["message"]


@pytest.mark.parametrize("route", ["/v1/audio/speech", "/v1/text"])
@pytest.mark.parametrize(
    ("param", "value", "status", "code", "mention"),
    [
        ("input", None, 400, "invalid_request", "input is required"),
        ("input", "", 400, "invalid_request", "blank"),
        ("input", " \n", 400, "invalid_request", "blank"),
        ("input", ["Hi."], 400, "invalid_request", "a string"),
        ("input", "[pause:1m] Hi.", 400, "invalid_request", "30 seconds"),
        ("input", "Hi [you](/ˈj§/).", 400, "invalid_request", "SECTION SIGN"),
        ("input", 'Hi <lang xml:lang="xx">you</lang>.', 400, "invalid_request", "xx"),
        ("input", "Hi. [voice:nobody] You.", 404, "unknown_voice", "nobody"),
        pytest.param("input", "a" * 1_000_001, 413, "too_large", "input is limited to 1,000,000", id="long"),
        ("voice", "nobody", 404, "unknown_voice", JOHN),
        ("voice", {"name": JOHN}, 400, "invalid_request", "/v1/audio/voices"),
        ("model", "nothing", 404, "unknown_model", JOHN),
        ("speed", 0.1, 400, "invalid_request", "0.25 to 4"),
        ("speed", True, 400, "invalid_request", "0.25 to 4"),
        ("seed", 2**64, 400, "invalid_request", "64-bit"),
        ("sample_rate", 96000, 400, "invalid_request", "8000 to 48000"),
        ("language", "English please", 400, "invalid_request", "en-us"),
        ("lexicon", {"": "x"}, 400, "invalid_request", "no word"),
        ("top_k", 5, 400, "invalid_request", "an option of chattts"),
    ],
)
def test_a_bad_field_is_named_in_openais_error_shape(client, route, param, value, status, code, mention):
    assert_refused(client.post(route, json={"input": "Hi.", param: value}), status, code, param, mention)


@pytest.mark.parametrize(
    ("param", "value", "mention"),
    [("response_format", "midi", "pcm"), ("stream_format", "json", "sse"), ("timestamps", True, "stream_format")],
)
def test_a_reply_that_cannot_be_given_is_refused(server, param, value, mention):
    assert_refused(post_speech(server, "Hi.", **{param: value}), 400, "invalid_request", param, mention)


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"input=Hi", b'{"input":"caf\xe9"}', b'{"speed":NaN}'])
def test_a_body_that_is_no_json_object_is_refused(client, body):
    assert_refused(client.post("/v1/audio/speech", content=body), 400, "invalid_request", None, "JSON object")


def test_an_oversized_body_is_refused(client):
    assert_refused(client.post("/v1/audio/speech", content=b" " * (2**24 + 1)), 413, "too_large", None, "bytes")


def test_a_wrong_route_or_method_has_the_same_error_shape(client):
    assert_refused(client.get("/v1/speech"), 404, "invalid_request", None, "/v1/speech")
    assert_refused(client.get("/v1/audio/speech"), 405, "invalid_request", None, "GET")
