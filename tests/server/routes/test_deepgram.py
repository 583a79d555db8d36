"""Deepgram's protocol, message by message. Its real clients are in tests/compat."""

import io
import json

import av
import pytest
from websockets.exceptions import InvalidStatus

from evenvox.engine.frontend.catalog import Catalog
from evenvox.server.routes.deepgram.fields import Query
from evenvox.server.routes.deepgram.pronunciations import split_unfinished, with_phoneme_tags
from support.guarded import open_socket
from support.polyglot import Polyglot
from support.served import ENDLESS_TEXT, Socket, metric, post_speech, sound_alike, wait_until_idle
from support.voices import JOHN

RATE = 22050
PATH = f"/v1/speak?model=aura-2-thalia-en&sample_rate={RATE}&seed=1"


@pytest.fixture
def deepgram(server):
    with Socket(server, PATH) as opened:
        assert opened.receive()["type"] == "Metadata"
        yield opened


@pytest.mark.parametrize(
    ("model", "voice", "language"),
    [
        (None, None, None),
        ("aura", None, None),
        ("aura-2-thalia-en", "amy", None),
        ("aura-2-julius-de", "eva", None),
        ("aura-2-agathe-fr", None, "fr"),
        ("aura-my-de", "aura-my-de", None),
        ("eva", "eva", None),
    ],
)
def test_a_model_names_a_voice_or_ends_in_a_language_that_picks_one(model, voice, language):
    catalog = Catalog([Polyglot("many", amy="en-us", eva="de", **{"aura-my-de": "en-us"})])
    options = Query(model=model).options(catalog, RATE)
    assert (options.voice, options.language) == (voice, language)


@pytest.mark.parametrize(
    ("query", "container", "codec", "rate", "bit_rate"),
    [
        ("", "mp3", "mp3", 22050, 48_000),
        ("encoding=mp3&bit_rate=32000.0", "mp3", "mp3", 22050, 32_000),
        ("encoding=linear16", "wav", "pcm_s16le", 24000, 384_000),
        ("encoding=mulaw", "wav", "pcm_mulaw", 8000, 64_000),
        ("encoding=alaw&sample_rate=16000", "wav", "pcm_alaw", 16000, 128_000),
        ("encoding=opus", "ogg", "opus", 48000, None),
        ("encoding=flac", "flac", "flac", 48000, None),
        ("encoding=aac", "aac", "aac", 22050, None),
    ],
)
def test_each_encoding_has_deepgrams_container_and_rates(client, query, container, codec, rate, bit_rate):
    reply = client.post(f"/v1/speak?{query}", json={"text": "[pause:2s]"})
    with av.open(io.BytesIO(reply.content)) as file:
        stream = file.streams.audio[0]
        assert (file.format.name, stream.codec.canonical_name, stream.sample_rate) == (container, codec, rate)
        assert sum(frame.samples for frame in file.decode(stream)) / rate == pytest.approx(2, abs=0.12)
    assert not bit_rate or 8 * len(reply.content) / 2 == pytest.approx(bit_rate, rel=0.06)
    assert reply.headers["dg-request-id"] == reply.headers["x-request-id"]


@pytest.mark.parametrize(
    ("query", "code", "named"),
    [
        ("model=en_US-jon-médium", "unknown_voice", JOHN),
        ("encoding=speex", "invalid_request", "encoding"),
        ("encoding=mp3&container=wav", "invalid_request", "container"),
        ("bit_rate=50000", "invalid_request", "bit_rate"),
        ("sample_rate=0", "invalid_request", "sample_rate"),
        ("speed=nan", "invalid_request", "speed"),
        ("callback=later", "invalid_request", "callback"),
    ],
)
def test_a_bad_setting_gets_deepgrams_error_and_no_socket(server, client, query, code, named):
    reply = client.post(f"/v1/speak?{query}", json={"text": "Hi."})
    assert reply.json()["err_code"] == code
    assert named in reply.json()["err_msg"]
    with pytest.raises(InvalidStatus) as refused:
        open_socket(server, f"/v1/speak?{query}").__enter__()
    response = refused.value.response
    assert (response.status_code, json.loads(response.body)["err_code"]) == (reply.status_code, code)
    assert named in response.headers["dg-error"]


def test_a_plain_body_is_the_text_unless_it_is_json(client):
    def post(body):
        return client.post(
            "/v1/speak?encoding=alaw&container=none", content=body, headers={"Content-Type": "text/plain"}
        )

    assert [len(post(body).content) for body in ("\ufeff[pause:1s]\r\n", '{"text": "[pause:1s]"}')] == [8000] * 2
    assert "UTF-8" in post(b"caf\xe9").json()["err_msg"]


def test_each_flushed_turn_is_one_finished_utterance_and_sounds_as_over_rest(server, client, deepgram):
    expected = post_speech(server, "Her car.", seed=1, sample_rate=RATE).content
    assert sound_alike(
        client.post(f"{PATH}&encoding=linear16&container=none", json={"text": "Her car."}).content, expected
    )
    finished = metric(server, "utterances_total", outcome="finished")
    for number in range(2):
        deepgram.send("Speak", text="Her c")
        deepgram.send("Speak", text="ar.")
        deepgram.send("Flush")
        heard = deepgram.hear("Flushed")
        assert heard.last["sequence_id"] == number
        assert sound_alike(heard.pcm, expected)
    assert metric(server, "utterances_total", outcome="finished") == finished + 2


def test_flushes_are_answered_in_order_after_their_audio_and_close_speaks_the_rest(deepgram):
    for seconds in (0, 1, 0, 2):
        deepgram.send("Speak", text=f"[pause:{seconds}s]" if seconds else "")
        deepgram.send("Flush")
    deepgram.send("Speak", text="[pause:3s]")
    deepgram.send("Close")
    assert [len(deepgram.hear("Flushed").pcm) / 2 / RATE for _ in range(4)] == [0, 1, 0, 2]
    assert len(b"".join(deepgram.connection)) / 2 / RATE == 3
    assert deepgram.connection.close_code == 1000


def test_nothing_of_a_turn_follows_cleared(server, deepgram):
    deepgram.send("Speak", text=ENDLESS_TEXT)
    deepgram.send("Flush")
    deepgram.hear("audio")
    deepgram.send("Clear")
    assert set(deepgram.hear("Cleared").kinds) <= {"audio", "Cleared"}
    deepgram.send("Flush")
    assert deepgram.receive() == {"type": "Flushed", "sequence_id": 0}
    wait_until_idle(server)


def test_a_turn_that_failed_does_not_speak_its_end_and_is_still_flushed(deepgram):
    deepgram.send("Speak", text="[pause:99s] Do not ")
    assert "pause" in deepgram.receive()["description"]
    deepgram.send("Speak", text="take the pills.")
    deepgram.send("Flush")
    assert deepgram.hear("Flushed").kinds == ["Flushed"]
    deepgram.send("Speak", text="[pause:1s]")
    deepgram.send("Sing")
    deepgram.send("Flush")
    heard = deepgram.hear("Flushed")
    assert (heard.kinds.count("Error"), len(heard.pcm)) == (1, 2 * RATE)


def test_an_inline_pronunciation_becomes_a_tag_wherever_it_is_cut():
    text = r'A \{"word": "R&D", "pronounce": "ɑɹ ən di"\} lab, \{x\}.'
    for cut in range(len(text)):
        ready, held = split_unfinished(text[:cut])
        assert with_phoneme_tags(ready) + with_phoneme_tags(held + text[cut:]) == (
            r'A <phoneme alphabet="ipa" ph="ɑɹ ən di">R&amp;D</phoneme> lab, \{x\}.'
        )
