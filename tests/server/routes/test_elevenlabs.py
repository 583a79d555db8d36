"""ElevenLabs' protocol, message by message. Its real clients are in tests/compat."""

import base64
import io
import json
import wave
from itertools import pairwise

import av
import pytest
from websockets.exceptions import ConnectionClosedError

from evenvox.engine.speech import TimedWord
from evenvox.server.routes.elevenlabs.alignment import TextAligner, WordAligner
from support.guarded import STOCK_VOICE
from support.json_socket import json_socket
from support.served import ENDLESS_TEXT, post_speech, sound_alike, wait_until_idle
from support.voices import JOHN, MEDIUM

RATE = 22050
PCM = f"output_format=pcm_{RATE}"
END = {"flush": True, "close_context": True}


def path(ending="", query=PCM, voice=STOCK_VOICE):
    return f"/v1/text-to-speech/{voice}{ending}?{query}"


def until_final(socket):
    messages = [socket.receive()]
    while not messages[-1].get("isFinal"):
        messages.append(socket.receive())
    return messages


def audio_of(messages, field="audio"):
    return b"".join(base64.b64decode(message.get(field) or "") for message in messages)


def alignments(messages):
    return [message["alignment"] for message in messages if message.get("alignment")]


def text_of(messages):
    return "".join(char for alignment in alignments(messages) for char in alignment["chars"])


@pytest.fixture
def multi(server):
    with json_socket(server, path("/multi-stream-input")) as opened:
        yield opened


@pytest.mark.parametrize(("ending", "voice", "ours"), [("", STOCK_VOICE, None), ("/stream", JOHN, JOHN)])
def test_rest_speaks_as_the_other_interfaces_do(server, client, ending, voice, ours):
    body = {"text": "Her car.", "model_id": "eleven_v3", "seed": 1, "voice_settings": {"speed": 1.2, "stability": 1}}
    expected = post_speech(server, "Her car.", voice=ours, seed=1, speed=1.2, sample_rate=RATE).content
    assert sound_alike(client.post(path(ending, voice=voice), json=body).content, expected)


@pytest.mark.parametrize("name", ["", "mp3_22050_32", "mp3_24000_48", "mp3_44100_192"])
def test_mp3_has_the_rates_in_its_name(client, name):
    _, rate, kilobits = (name or "mp3_44100_128").split("_")
    reply = client.post(path(query=f"output_format={name}"), json={"text": "[pause:2s]"})
    with av.open(io.BytesIO(reply.content)) as file:
        assert file.streams.audio[0].sample_rate == int(rate)
    assert 8 * len(reply.content) / 2 == pytest.approx(1000 * int(kilobits), rel=0.06)


def test_opus_grows_with_its_bit_rate_and_a_wav_knows_its_length(client):
    def speak(name):
        return client.post(path(query=f"output_format={name}"), json={"text": "Good morning.", "seed": 1}).content

    assert len(speak("opus_48000_128")) > 2 * len(speak("opus_48000_32"))
    with wave.open(io.BytesIO(speak("wav_8000"))) as file:
        assert (file.getframerate(), file.getnframes()) == (8000, len(speak("ulaw_8000")))


def test_timestamps_cover_the_text_as_sent_and_are_the_same_whole_or_in_lines(client):
    body = {"text": " It is **very**  late.\n[pause:3s] Pay $4. ", "seed": 1}
    whole = client.post(path("/with-timestamps"), json=body).json()
    lines = client.post(path("/stream/with-timestamps"), json=body).text.splitlines()
    parts = [json.loads(line) for line in lines]
    assert max(map(len, lines)) < 2**17
    assert sound_alike(audio_of([whole], "audio_base64"), audio_of(parts, "audio_base64"))
    assert sound_alike(audio_of([whole], "audio_base64"), client.post(path(), json=body).content)
    chars, starts, ends = whole["alignment"].values()
    assert "".join(chars) == body["text"]
    assert "".join(whole["normalized_alignment"]["characters"]) == "It is very late. Pay $4. "
    assert [time for each in alignments(parts) for time in each["character_start_times_seconds"]] == starts
    assert all(early <= late for early, late in pairwise(t for pair in zip(starts, ends, strict=True) for t in pair))
    assert starts[body["text"].index("Pay")] >= ends[body["text"].index(".")] + 3


@pytest.mark.parametrize(
    ("text", "words", "places"),
    [
        ('<break time="1s"/> the **end**, end,', ["the", "end,", "end,"], [19, 25, 32]),
        ("谢谢你，谢", ["谢", "谢", "你，", "谢"], [0, 1, 2, 4]),
        ("A ﬁn of it", ["A", "fin", "of", "it"], [0, None, 5, 8]),
    ],
)
def test_each_word_is_placed_in_the_text_despite_markup_repeats_and_words_that_are_not_there(text, words, places):
    found = TextAligner(text).align(TimedWord(word, 2 * n + 1, 2 * n + 2) for n, word in enumerate(words))
    assert "".join(found.chars) == text
    assert all(found.starts[place] == 2000 * n + 1000 for n, place in enumerate(places) if place is not None)


def test_chinese_is_spaced_only_for_clients_that_need_it():
    words = [TimedWord("你", 0, 1), TimedWord("好", 1, 2)]
    assert ["".join(WordAligner(spaced).align(words).chars) for spaced in (False, True)] == ["你好", "你 好 "]


@pytest.mark.parametrize(
    ("address", "fields", "status", "named"),
    [
        (path(voice="en_US-jon-medium"), {}, "unknown_voice", JOHN),
        (path(voice="enusljspeechmediumxx"), {}, "unknown_voice", JOHN),
        (path(), {"model_id": "pipr"}, "unknown_model", JOHN),
        (path(query="output_format=mp3_1"), {}, "invalid_request", "mp3_22050_32"),
        (path(), {"voice_settings": {"speed": 9}}, "invalid_request", "speed"),
        (path(), {"pronunciation_dictionary_locators": [{}]}, "invalid_request", "--lexicon"),
        (path(), {"text": " "}, "invalid_request", "text"),
        (path("/with-timestamps"), {"text": "[pause:99s] Hi."}, "invalid_request", "pause"),
    ],
)
def test_a_bad_request_gets_elevenlabs_error(client, address, fields, status, named):
    detail = client.post(address, json={"text": "Hi."} | fields).json()["detail"]
    assert detail["status"] == status
    assert named in detail["message"]


def test_the_listings_have_elevenlabs_shape_and_models_keep_openais_for_others(client):
    assert [voice["voice_id"] for voice in client.get("/v1/voices").json()["voices"]] == [MEDIUM, JOHN]
    first = client.get("/v2/voices?page_size=1").json()
    second = client.get("/v2/voices", params={"next_page_token": first["next_page_token"]}).json()
    assert [(page["voices"][0]["name"], page["has_more"]) for page in (first, second)] == [
        (MEDIUM, True),
        (JOHN, False),
    ]
    assert client.get("/v2/voices?search=JOHN").json()["total_count"] == 1
    assert client.get(f"/v1/voices/{STOCK_VOICE}").json()["voice_id"] == MEDIUM
    assert client.get("/v1/voices/nobody").json()["detail"]["status"] == "unknown_voice"
    assert [model["model_id"] for model in client.get("/v1/models", headers={"xi-api-key": "x"}).json()] == [
        MEDIUM,
        JOHN,
    ]
    assert client.get("/v1/models").json()["object"] == "list"


def test_empty_text_ends_the_single_socket_after_all_of_its_audio(server):
    with json_socket(server, path("/stream-input", f"{PCM}&seed=1")) as socket:
        for text in (" ", "Her c", "ar.", "", " "):
            socket.send({"text": text})
        messages = [json.loads(frame) for frame in socket.connection]
        assert socket.connection.close_code == 1000
    assert (messages[-1]["isFinal"], messages[-1]["audio"], text_of(messages)) == (True, None, "Her car. ")
    assert sound_alike(audio_of(messages), post_speech(server, "Her car.", seed=1, sample_rate=RATE).content)


@pytest.mark.parametrize(("voice", "text", "named"), [("nobody", None, JOHN), (JOHN, "[pause:99s] Hi. ", "pause")])
def test_an_error_closes_the_single_socket(server, voice, text, named):
    with json_socket(server, path("/stream-input", voice=voice)) as socket:
        if text:
            socket.send({"text": text})
        assert named in socket.receive()["message"]
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.receive()


def test_times_run_on_from_the_last_message_or_with_sync_alignment_from_the_start(server):
    def starts(synced):
        with json_socket(server, path("/multi-stream-input", f"{PCM}&seed=1&sync_alignment={synced}")) as socket:
            socket.send({"context_id": "a", "text": "One. [pause:2s] Two. Six.", **END})
            times, origin = [], 0
            for each in alignments(until_final(socket)):
                times += [origin + start for start in each["charStartTimesMs"]]
                origin = 0 if synced else times[-1] + each["charDurationsMs"][-1]
            return times

    times = starts(synced=True)
    assert times == starts(synced=False)
    assert times[len("One. ")] > 2000


def test_in_auto_mode_each_message_is_spoken_at_once_and_apart_and_close_socket_loses_none(server):
    with json_socket(server, path("/multi-stream-input", f"{PCM}&auto_mode=True")) as socket:
        socket.send({"context_id": "a", "text": "and so"})
        messages = [socket.receive()]
        socket.send({"context_id": "a", "text": "on"})
        socket.send({"close_socket": True})
        assert text_of(messages + until_final(socket)) == "and so on "


@pytest.mark.parametrize("before", [{}, END], ids=["unflushed", "closed"])
def test_closing_interrupts_a_context_that_was_not_flushed_or_is_closed_and_spares_others(server, multi, before):
    multi.send({"context_id": "long", "text": ENDLESS_TEXT, **before})
    multi.send({"context_id": "short", "text": "Ye"})
    multi.receive()
    multi.send({"text": ""})  # Pipecat's keep-alive
    multi.send({"context_id": "long", "close_context": True})
    assert until_final(multi)[-1]["contextId"] == "long"
    multi.send({"context_id": "short", "text": "s.", **END})
    assert text_of(until_final(multi)) == "Yes. "
    wait_until_idle(server)


def test_an_id_can_be_used_again_at_once_and_close_socket_waits_for_what_was_flushed(multi):
    for text in ("One. Two.", "Six."):
        multi.send({"context_id": "a", "text": text, **END})
    multi.send({"close_socket": True})
    assert [text_of(until_final(multi)) for _ in range(2)] == ["One. Two. ", "Six. "]
    assert (list(multi.connection), multi.connection.close_code) == ([], 1000)


def test_a_disconnect_frees_a_socket_that_was_finishing(server):
    with json_socket(server, path("/stream-input", "")) as socket:
        for text in (ENDLESS_TEXT, ""):
            socket.send({"text": text})
        socket.receive()
    wait_until_idle(server)


def test_a_context_that_failed_does_not_speak_the_rest_of_its_text(multi):
    multi.send({"context_id": "a", "text": "Do not ", "voice_settings": {"speed": 0}})
    multi.send({"context_id": "a", "text": "take the pills.", **END})
    assert [multi.receive()["error"] for _ in range(2)] == ["invalid_request"] * 2
    multi.send({"context_id": "a", "text": "Hi.", **END})
    assert text_of(until_final(multi)) == "Hi. "
