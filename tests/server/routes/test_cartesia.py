"""Cartesia's protocol, message by message. Its real clients are in tests/compat."""

import io
import wave
from unittest.mock import ANY

import pytest

from evenvox.server.web.connections.limits import MAX_OPEN
from support.json_socket import audio_in, json_socket
from support.served import ENDLESS_TEXT, metric, post_speech, sound_alike, wait_until, wait_until_idle
from support.voices import JOHN

RATE = 22050
CARTESIAS_VOICE = "f786b574-daa5-4673-aa0c-cbe3e8534c02"
DONE = {"type": "done", "request_id": ANY, "done": True, "status_code": 200}


def raw(rate=RATE, encoding="pcm_s16le"):
    return {"container": "raw", "encoding": encoding, "sample_rate": rate}


def request(text, context="a", more=False, **fields):
    voice = {"mode": "id", "id": CARTESIAS_VOICE}
    usual = {"model_id": "sonic-3", "voice": voice, "language": "en", "output_format": raw(), "seed": 1}
    return {"context_id": context, "transcript": text, "continue": more} | usual | fields


def words_in(messages):
    return [
        word for message in messages if "word_timestamps" in message for word in message["word_timestamps"]["words"]
    ]


@pytest.fixture
def cartesia(server):
    with json_socket(server, "/tts/websocket") as opened:
        yield opened


@pytest.mark.parametrize(("voice", "ours"), [(CARTESIAS_VOICE, None), ({"id": JOHN}, JOHN)])
def test_a_clients_usual_model_and_language_leave_the_voice_as_it_is(server, cartesia, voice, ours):
    cartesia.send(request("Her car.", voice=voice))  # "en" alone would drop each r
    messages = cartesia.until("done")
    assert messages[-1] == DONE | {"context_id": "a"}
    expected = post_speech(server, "Her car.", voice=ours, seed=1, sample_rate=RATE).content
    assert sound_alike(audio_in(messages, "data"), expected)


def test_contexts_continue_side_by_side_and_each_is_done_once(cartesia):
    for context, text, more in [
        ("a", "Good mor", True),
        ("b", "Go", True),
        ("a", "ning.", False),
        ("b", " on.", False),
    ]:
        cartesia.send(request(text, context, more, add_timestamps=True))
    messages = cartesia.until("done") + cartesia.until("done")
    for context, words in [("a", ["Good", "morning."]), ("b", ["Go", "on."])]:
        own = [message for message in messages if message["context_id"] == context]
        assert words_in(own) == words
        assert [message["done"] for message in own] == [False] * (len(own) - 1) + [True]


def test_flush_done_follows_all_the_audio_of_the_text_before_it_and_no_more(server, cartesia):
    for text in ("One", "", "two"):
        cartesia.send(request(text, more=True, flush=True, add_timestamps=True, output_format=raw(8000)))
    cartesia.send(request("three"))
    parts = [cartesia.until("flush_done", "done") for _ in range(4)]
    assert [words_in(part) for part in parts] == [["One"], [], ["two"], ["three"]]
    assert [{each["flush_id"] for each in part if "flush_id" in each} for part in parts] == [{1}, {2}, {3}, {4}]
    assert sound_alike(audio_in(parts[0], "data"), post_speech(server, "One", seed=1, sample_rate=8000).content)
    assert len(parts[1]) == 1
    seconds_before = len(audio_in(parts[0], "data")) / 2 / 8000
    assert (
        next(each for each in parts[2] if each["type"] == "timestamps")["word_timestamps"]["start"][0] > seconds_before
    )


def test_a_flush_in_the_last_message_is_answered_before_done(cartesia):
    cartesia.send(request("Yes", flush=True))
    assert [message["type"] for message in cartesia.until("done")[-3:]] == ["chunk", "flush_done", "done"]


@pytest.mark.parametrize("delay_ms", [0, 50])
def test_unfinished_text_is_spoken_after_the_buffer_delay(cartesia, delay_ms):
    cartesia.send(request("and so", more=True, max_buffer_delay_ms=delay_ms, add_timestamps=True))
    assert words_in(cartesia.until("chunk")) == ["and", "so"]


def test_cancel_frees_its_context_without_a_done_and_spares_the_others(server, cartesia):
    wait_until_idle(server)
    cartesia.send(request(ENDLESS_TEXT, "long"))
    cartesia.send(request("Ye", "short", more=True))
    cartesia.until("chunk")
    for context in ("long", "never opened"):
        cartesia.send({"context_id": context, "cancel": True})
    cartesia.send(request("s.", "short"))
    assert cartesia.until("done")[-1] == DONE | {"context_id": "short"}
    wait_until_idle(server)


def test_a_context_id_can_be_used_again_at_once(cartesia):
    cartesia.send(request("Never", more=True))
    cartesia.send({"context_id": "a", "cancel": True})
    for word in ("Yes.", "No."):
        cartesia.send(request(word, add_timestamps=True))
        assert words_in(cartesia.until("done")) == [word]


def test_a_socket_has_a_limit_of_contexts_and_a_disconnect_frees_them_all(server):
    wait_until_idle(server)
    with json_socket(server, "/tts/websocket") as cartesia:
        for number in range(MAX_OPEN + 1):
            cartesia.send(request("", str(number), more=True))
        refusal = cartesia.receive()
        assert (refusal["context_id"], refusal["error_code"]) == (str(MAX_OPEN), "too_large")
        assert metric(server, "active_streams") == MAX_OPEN
        cartesia.send(request(ENDLESS_TEXT, "0"))
        assert cartesia.receive()["type"] == "chunk"
    wait_until_idle(server)


def test_a_reader_that_stalls_holds_up_only_itself_and_can_still_cancel(server, cartesia, socket):
    wait_until_idle(server)
    before = metric(server, "segments_total")
    cartesia.send(request("Hi. [pause:30s] " * 100, output_format=raw(48000, "pcm_f32le")))
    wait_until(lambda: metric(server, "segments_total") > before + 1)
    assert socket.say("Hi.").last["reason"] == "finished"
    assert metric(server, "segments_total") < before + 10
    cartesia.send({"context_id": "a", "cancel": True})
    wait_until_idle(server)


@pytest.mark.parametrize(("encoding", "width"), [("pcm_s16le", 2), ("pcm_f32le", 4), ("pcm_mulaw", 1), ("pcm_alaw", 1)])
def test_each_encoding_comes_at_the_rate_asked_for(cartesia, client, encoding, width):
    message = request("[pause:1s]", output_format=raw(44100, encoding))
    cartesia.send(message)
    audio = audio_in(cartesia.until("done"), "data")
    assert len(audio) == 44100 * width
    assert client.post("/tts/bytes", json=message).content == audio


BAD_FIELDS = [
    ({"voice": {"id": "en_US-jon-medium"}}, "unknown_voice", JOHN),
    ({"model_id": "pipr"}, "unknown_model", JOHN),
    ({"voice": {"mode": "embedding", "embedding": [0.1]}}, "invalid_request", "voice"),
    ({"output_format": raw(encoding="pcm_s24le")}, "invalid_request", "encoding"),
    ({"output_format": raw(100)}, "invalid_request", "sample_rate"),
    ({"generation_config": {"speed": 0}}, "invalid_request", "speed"),
    ({"language": "klingon"}, "invalid_request", "language"),
    ({"transcript": 5}, "invalid_request", "transcript"),
    ({"transcript": "[pause:99s] Hi."}, "invalid_request", "pause"),
    ({"transcript": "a" * 1_000_001}, "too_large", "1,000,000"),
]


@pytest.mark.parametrize(("fields", "code", "named"), BAD_FIELDS, ids=[named for *_, named in BAD_FIELDS])
def test_a_bad_request_gets_cartesias_error_and_leaves_the_socket_usable(cartesia, client, fields, code, named):
    cartesia.send(request("Hi.") | fields)
    error = cartesia.receive()
    assert (error["type"], error["context_id"], error["done"], error["error_code"]) == ("error", "a", False, code)
    assert named in error["message"]
    reply = client.post("/tts/bytes", json=request("Hi.") | fields)
    assert (reply.status_code, reply.json()["error_code"]) == (error["status_code"], code)
    cartesia.send(request(""))
    assert cartesia.receive()["type"] == "done"


@pytest.mark.parametrize("frame", ["{", "[]", b"{}", '{"transcript": "Hi."}'])
def test_a_message_for_no_context_is_an_error_that_ends_none(cartesia, frame):
    cartesia.send(request("", more=True))
    cartesia.connection.send(frame)
    assert cartesia.receive().items() >= {"type": "error", "context_id": None}.items()
    cartesia.send(request(""))
    assert cartesia.receive()["type"] == "done"


def test_text_after_a_contexts_end_is_an_error(cartesia):
    cartesia.send(request(ENDLESS_TEXT))
    cartesia.send(request("And more."))
    assert "after the utterance's end" in cartesia.until()[-1]["message"]


def test_bytes_gives_a_wav_file_at_the_speed_asked_for(client):
    def frames(speed):
        wav = {"container": "wav", "encoding": "pcm_f32le", "sample_rate": 16000}
        reply = client.post("/tts/bytes", json=request("Hello.", output_format=wav, generation_config={"speed": speed}))
        with wave.open(io.BytesIO(reply.content)) as file:
            assert (file.getframerate(), file.getsampwidth()) == (16000, 2)
            return len(file.readframes(10**6))

    assert frames(0.6) > 1.5 * frames(1.5)


def test_a_context_that_failed_does_not_speak_the_rest_of_its_text(cartesia):
    cartesia.send(request("Do not ", more=True, output_format=raw(rate=1)))
    cartesia.send(request("take the ", more=True))
    cartesia.send(request("pills."))
    assert [cartesia.receive()["type"] for _ in range(3)] == ["error"] * 3
    cartesia.send(request("Hi."))
    assert cartesia.until("done")[-1] == DONE | {"context_id": "a"}
